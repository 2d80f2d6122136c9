"""Questions about dimensions: relations, subsets and top words."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from polyseme_server.errors import InvalidRequest, within
from polyseme_server.methods import relations
from polyseme_server.storage.matrix import Projection
from polyseme_server.vectors.segments.plan import (
    Goal,
    Nearest,
    Plan,
    Ranked,
    TopOfDimension,
    TopOfSense,
)
from polyseme_server.vectors.space.queries import Relation, Remarks, SubsetInput, TopDimensions
from polyseme_server.vectors.space.space import Space, check_ids


def score_relation(space: Space, relation: Relation, remarks: Remarks) -> np.ndarray:
    with within(relation.kind):
        return relation_scores(relation, _summaries(space, relation, remarks))


def relation_scores(relation: Relation, sets: list[relations.Summary]) -> np.ndarray:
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
    k: int,
    max_rank: int | None,
    remarks: Remarks,
) -> Ranked:
    count = -(-space.width // 3) if top_dimensions is None else top_dimensions
    if not 0 <= count <= space.width:
        raise InvalidRequest("top_dimensions", f"must be from 0 to {space.width}, not {count}")
    with within("relative"):
        concept, members = _summaries(space, relative, remarks)
    ranks, vectors = space.resolve_query([word], "word", remarks)
    start = space.model.scale.standardize(vectors[0])
    moved = relations.apply_relative(start, concept, members, count)
    if not moved.any():
        raise InvalidRequest("word", "it lands on the vocabulary's mean, so nothing is near")
    goal = Nearest(moved / np.linalg.norm(moved), np.arange(space.width))
    return space.search([Plan(goal, k, max_rank, ranks)])[0]


def open_subset(space: Space, subset: SubsetInput | None, remarks: Remarks) -> Projection:
    if subset is None:
        return space.model.whole
    if isinstance(subset, str):
        return Projection(
            space.model.scale, space.subsets.get(subset, "subset.name").view.dimensions
        )
    width = space.width
    if isinstance(subset, TopDimensions):
        if not 1 <= subset.amount <= width:
            reason = f"must be from 1 to {width}, not {subset.amount}"
            raise InvalidRequest("subset.top.count", reason)
        with within("subset.top.relation"):
            scores = score_relation(space, subset.relation, remarks)
        return Projection(space.model.scale, relations.top_dimensions(scores, subset.amount))
    field = "subset.listed.dimensions"
    if not subset:
        raise InvalidRequest(field, "at least one dimension is needed")
    check_ids(subset, width, field, "dimension")
    if len(set(subset)) < len(subset):
        raise InvalidRequest(field, f"dimension {Counter(subset).most_common(1)[0][0]} is repeated")
    return Projection(space.model.scale, np.array(subset, np.int64))


def top_word_goals(
    space: Space,
    dimensions: Sequence[int],
    senses: Sequence[int],
    senses_version: str,
    lowest: bool,
) -> list[Goal]:
    if bool(dimensions) == bool(senses):
        raise InvalidRequest("dimensions", "give either dimensions or senses")
    if dimensions:
        check_ids(dimensions, space.width, "dimensions", "dimension")
        return [TopOfDimension(dimension, lowest) for dimension in dimensions]
    space.check_senses(senses, senses_version, "senses")
    if lowest:
        raise InvalidRequest("lowest", "a sense has no low end: most words do not have it")
    return list(map(TopOfSense, senses))


def _summaries(space: Space, relation: Relation, remarks: Remarks) -> list[relations.Summary]:
    sets, scale = [], space.model.scale
    for field, words in relation.sets.items():
        if not words:
            raise InvalidRequest(field, "at least one word is needed")
        ranks = space.resolve(words, field, remarks).tolist()
        vectors = space.vectors(sorted(set(ranks)))  # Apple and apple may be one entry.
        sets.append(relations.summarize(vectors, scale.mean, scale.gain))
    return sets
