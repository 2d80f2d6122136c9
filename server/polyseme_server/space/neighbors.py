"""Neighbors and similarity: what, in which context, over which dimensions, among which words."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.indexes.index import Index
from polyseme_server.indexes.inverted import nearest_codes
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.methods.meanings import sense_vector
from polyseme_server.space.contexts import Reading, plain_vector, read_context
from polyseme_server.space.dimensions import open_subset
from polyseme_server.space.queries import ContextInput, Method, Notes, Query, Ranked, SubsetInput
from polyseme_server.space.space import Space, check_ids

_UNIT_TOLERANCE = 1e-5
_CANCELLED = 1e-6  # Below this share of their weight, what is left of some words is rounding.


@dataclass(slots=True)
class Plan:
    """A query that has been checked and turned into a search."""

    selection: Selection
    min_score: float | None
    notes: Notes
    ready: Hits | None = None  # an answer that needs no search; otherwise:
    vector: np.ndarray = field(init=False)  # unit, in the view
    view: View | None = None  # None: among the sense codes
    index: Index | None = None  # None: exactly


def plan(space: Space, query: Query, checkpoint: Callable[[], None] = lambda: None) -> Plan:
    _check_combination(query)
    notes = Notes()
    view, index = open_subset(space, query.subset, notes)
    reading = read_context(space, query.context, query.method, notes)
    rows: list[int] = []
    for side, words in (("positive", query.positive), ("negative", query.negative)):
        if words:
            rows += space.query_rows([word for word, _ in words], side, notes)
    planned = Plan(_selection(space, query, rows, notes), query.min_score, notes)
    index = None if query.exact else index

    if reading and query.method is Method.PRODUCT:
        if product := reading.contextualize(rows[0]):
            planned.vector = product.vector
            return planned
        reading = None
    is_one_plain_word = (
        len(rows) == len(query.positive) == 1 and query.sense is None and not reading
    )
    if index and is_one_plain_word:
        planned.ready = index.stored_neighbors(rows[0], planned.selection)
        if planned.ready:
            return planned
    if query.vector is not None:
        planned.vector = _given_vector(view, query.vector)
    else:
        planned.vector = _combined(
            view, _word_vectors(space, query, rows, reading, checkpoint), query
        )
    planned.view, planned.index = view, index
    return planned


def run(space: Space, plan: Plan) -> Ranked:
    if plan.ready:
        hits = plan.ready
    elif plan.view is None:
        hits = nearest_codes(space.require_senses().lists, plan.vector, plan.selection)
    else:
        hits = (plan.index or plan.view).search(plan.vector, plan.selection)
    return _ranked(space, plan, hits)


def run_many(space: Space, plans: Sequence[Plan], checkpoint: Callable[[], None]) -> list[Ranked]:
    """Plans that share an index are searched together."""
    answers: dict[int, Ranked] = {}
    by_index: dict[Index, list[int]] = defaultdict(list)
    for number, each in enumerate(plans):
        if each.index:
            by_index[each.index].append(number)
        else:
            checkpoint()
            answers[number] = run(space, each)
    for index, numbers in by_index.items():
        checkpoint()
        vectors = np.array([plans[number].vector for number in numbers])
        found = index.search_many(vectors, [plans[number].selection for number in numbers])
        for number, hits in zip(numbers, found):
            answers[number] = _ranked(space, plans[number], hits)
    return [answers[number] for number in range(len(plans))]


def similarity(
    space: Space,
    pairs: Sequence[tuple[str, str]],
    context: ContextInput | None,
    method: Method,
    subset: SubsetInput | None,
    notes: Notes,
    checkpoint: Callable[[], None],
) -> list[float]:
    """Only a pair's first word is read in the context: moving both would make any two alike."""
    _check_product_subset(method, subset)
    view, _ = open_subset(space, subset, notes)
    reading = read_context(space, context, method, notes)

    def point(word: str, field: str, reading: Reading | None) -> np.ndarray:
        (row,) = space.query_rows([word], field, notes)
        if method is Method.PRODUCT:
            return reading.vector(row) if reading else plain_vector(space, row, method)
        vector = view.direction(reading.source_vector(row) if reading else space.matrix.rows(row))
        if vector is None:
            raise InvalidRequest(field, f"{quoted(word)} is zero in the subset's dimensions")
        return vector

    scores = []
    for number, (first, second) in enumerate(pairs):
        checkpoint()
        pair = f"pairs[{number}]"
        moved = point(first, f"{pair}.first", reading)
        scores.append(float(moved @ point(second, f"{pair}.second", None)))
    return scores


def _check_combination(query: Query) -> None:
    words = len(query.positive) + len(query.negative)
    if query.vector is None and not words:
        raise InvalidRequest("positive", "give at least one word, or a vector")
    if query.vector is not None and words:
        raise InvalidRequest("vector", "give words or a vector, not both")
    if query.vector is not None and query.context is not None:
        raise InvalidRequest("context", "selects among a word's senses, and a vector has none")
    one_word = words == 1 and query.positive
    if query.sense is not None and not one_word:
        raise InvalidRequest("sense", "needs exactly one positive word and no negative one")
    if query.sense is not None and query.context is not None:
        raise InvalidRequest("sense", "give a sense or a context that selects one, not both")
    if query.method is Method.PRODUCT and not one_word:
        raise InvalidRequest(
            "method", "product needs exactly one positive word and no negative one"
        )
    _check_product_subset(query.method, query.subset)


def _check_product_subset(method: Method, subset: SubsetInput | None) -> None:
    if method is Method.PRODUCT and subset is not None:
        raise InvalidRequest("subset", "product compares sense codes, which have no dimensions")


def _selection(space: Space, query: Query, query_rows: list[int], notes: Notes) -> Selection:
    count = space.candidate_count(query.max_rank)
    excluded = set(query_rows)
    if query.exclude:
        excluded.update(space.known_rows(query.exclude, notes).tolist())
    selection = Selection(query.k, count, np.array(sorted(excluded), np.int64))
    if query.allow is not None:
        selection.passing = np.zeros(space.matrix.size, np.bool_)
        selection.passing[space.known_rows(query.allow, notes)] = True
    return selection


def _given_vector(view: View, vector: np.ndarray) -> np.ndarray:
    if len(vector) != view.matrix.width:
        reason = f"has {len(vector)} values, but the space has {view.matrix.width} dimensions"
        raise InvalidRequest("vector", reason)
    vector = vector.astype(np.float64)
    length = math.sqrt(vector.dot(vector))
    if not math.isfinite(length):
        raise InvalidRequest("vector", "holds NaN or an infinite value")
    if view.dimensions is not None and abs(length - 1) < _UNIT_TOLERANCE:
        # A direction, as Contextualize and Embed give. Standardising needs the source's units.
        vector = vector * view.matrix.usual_length
    if not length or (point := view.direction(vector)) is None:
        raise InvalidRequest("vector", "is zero, so nothing is near")
    return point


def _word_vectors(
    space: Space,
    query: Query,
    rows: list[int],
    reading: Reading | None,
    checkpoint: Callable[[], None],
) -> np.ndarray:
    """(words, width) in the source's units."""
    if reading:
        vectors = [reading.source_vector(rows[0])]
        for row in rows[1:]:
            checkpoint()
            vectors.append(reading.source_vector(row))
        return np.array(vectors)
    if query.sense is None:
        return space.matrix.vectors[rows]
    senses = space.require_senses()
    check_ids([query.sense], senses.count, "sense", "sense")
    vector = sense_vector(senses.model, space.target(rows[0]), query.sense)
    return vector[None] * space.matrix.norms[rows[0]]


def _combined(view: View, vectors: np.ndarray, query: Query) -> np.ndarray:
    """As gensim does it: each word at unit length, then the weighted mean."""
    is_one_word = len(vectors) == len(query.positive) == 1
    if is_one_word and (point := view.direction(vectors[0])) is not None:
        return point
    weights = [weight for _, weight in query.positive] + [-weight for _, weight in query.negative]
    total: np.ndarray = np.dot(weights, view.project(vectors))
    length = float(total @ total) ** 0.5
    if length < _CANCELLED * sum(map(abs, weights)):
        if len(weights) == 1:
            raise InvalidRequest("subset", "the word is zero in these dimensions")
        raise InvalidRequest("negative" if query.negative else "positive", "the words cancel out")
    return total / length


def _ranked(space: Space, plan: Plan, hits: Hits) -> Ranked:
    if plan.min_score is not None:
        hits = hits.first(int((hits.scores >= plan.min_score).sum()))
    return space.ranked(hits)
