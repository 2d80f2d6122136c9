"""Questions about dimensions: relations, subsets and top words."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from polyseme_server.errors import InvalidRequest, within
from polyseme_server.indexes.index import Index
from polyseme_server.indexes.inverted import top_of_sense
from polyseme_server.indexes.scan import View, summarize
from polyseme_server.indexes.selection import Selection
from polyseme_server.methods import relations
from polyseme_server.space.queries import Notes, Ranked, Relation, SubsetInput, TopDimensions
from polyseme_server.space.space import Space, check_ids


def score_relation(space: Space, relation: Relation, notes: Notes) -> np.ndarray:
    with within(relation.kind):
        sets = _summaries(space, relation, notes)
    if relation.kind == "opposite":
        return relations.opposite(sets[0], sets[1], relation.two_sided)
    if relation.kind == "relative":
        return relations.relative(*sets)
    return relations.interchangeable(sets[0])


def apply_relation(
    space: Space,
    relative: Relation,
    word: str,
    top_dimensions: int | None,
    selection: Selection,
    notes: Notes,
) -> Ranked:
    matrix = space.matrix
    count = -(-matrix.width // 3) if top_dimensions is None else top_dimensions
    if not 0 <= count <= matrix.width:
        raise InvalidRequest("top_dimensions", f"must be from 0 to {matrix.width}, not {count}")
    with within("relative"):
        concept, members = _summaries(space, relative, notes)
    selection.excluded = np.array(space.query_rows([word], "word", notes))
    start = matrix.standardize(matrix.vectors[selection.excluded[0]])
    moved = relations.apply_relative(start, concept, members, count)
    if not moved.any():
        raise InvalidRequest("word", "it lands on the vocabulary's mean, so nothing is near")
    view = View(matrix, np.arange(matrix.width))
    return space.ranked(view.search(moved / np.linalg.norm(moved), selection))


def open_subset(
    space: Space, subset: SubsetInput | None, notes: Notes
) -> tuple[View, Index | None]:
    """What cosines are taken over, and its index if it has one."""
    if subset is None:
        return space.index.view, space.index
    if isinstance(subset, str):
        index = space.subsets.get(subset, "subset.name")
        return index.view, index
    width = space.matrix.width
    if isinstance(subset, TopDimensions):
        if not 1 <= subset.amount <= width:
            reason = f"must be from 1 to {width}, not {subset.amount}"
            raise InvalidRequest("subset.top.count", reason)
        with within("subset.top.relation"):
            scores = score_relation(space, subset.relation, notes)
        return View(space.matrix, relations.top_dimensions(scores, subset.amount)), None
    field = "subset.listed.dimensions"
    if not subset:
        raise InvalidRequest(field, "at least one dimension is needed")
    check_ids(subset, width, field, "dimension")
    if len(set(subset)) < len(subset):
        raise InvalidRequest(field, f"dimension {Counter(subset).most_common(1)[0][0]} is repeated")
    return View(space.matrix, np.array(subset, np.int64)), None


def top_words(
    space: Space,
    dimensions: Sequence[int],
    senses: Sequence[int],
    lowest: bool,
    selection: Selection,
    checkpoint: Callable[[], None],
) -> list[Ranked]:
    if bool(dimensions) == bool(senses):
        raise InvalidRequest("dimensions", "give either dimensions or senses")
    check_ids(dimensions, space.matrix.width, "dimensions", "dimension")
    if senses:
        check_ids(senses, space.require_senses().count, "senses", "sense")
        if lowest:
            raise InvalidRequest("lowest", "a sense has no low end: most words do not have it")
    rankings: list[Ranked] = []
    for number in dimensions or senses:
        if rankings:
            checkpoint()
        if dimensions:
            hits = space.extremes.top(number, lowest, selection)
        else:
            hits = top_of_sense(space.require_senses().lists, number, selection)
        rankings.append(space.ranked(hits))
    return rankings


def _summaries(space: Space, relation: Relation, notes: Notes) -> list[relations.Summary]:
    sets = []
    for field, words in relation.sets.items():
        if not words:
            raise InvalidRequest(field, "at least one word is needed")
        sets.append(relations.Summary(*summarize(space.matrix, space.rows(words, field, notes))))
    return sets
