"""Neighbors and similarity: what, in which context, over which dimensions, among which words."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.fields.filters import Filter
from polyseme_server.methods.meanings import sense_vector
from polyseme_server.methods.metric import Metric
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import CANCELLED, LARGEST_UNSCALED, Projection
from polyseme_server.vectors.segments.plan import Cosmul, Goal, Nearest, NearestCode, Plan, Ranked
from polyseme_server.vectors.space.contexts import (
    DEFAULT,
    Method,
    Reading,
    at_length_of,
    plain_vector,
    read_optional_context,
)
from polyseme_server.vectors.space.dimensions import open_subset
from polyseme_server.vectors.space.queries import DEFAULT_K, ContextInput, Remarks, SubsetInput
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.unknown import Skipped, query_words

HITS_PER_KEPT = 4  # What a round of `paging` asks for, since a hit's group may be taken.

_MOST_COSMUL_WORDS = 100
_UNIT_TOLERANCE = 1e-5
_LARGEST_SUM = 1000 * LARGEST_UNSCALED  # A query with such values still has scores within float32.


@dataclass(slots=True)
class Query:
    """A request for neighbors."""

    positive: Sequence[tuple[str, float]] = ()
    negative: Sequence[tuple[str, float]] = ()
    vector: np.ndarray | None = None
    context: ContextInput | None = None
    method: Method = DEFAULT
    sense: int | None = None
    senses_version: str = ""  # as the caller was given it with the sense
    subset: SubsetInput | None = None
    k: int = DEFAULT_K
    max_rank: int | None = None
    allow: Sequence[str] | None = None
    exclude: Sequence[str] = ()
    min_score: float | None = None
    exact: bool = False
    cosmul: bool = False
    guess_unknown: bool = False
    filter: Filter | None = None
    with_fields: bool = False
    offset: int = 0
    group_by: str = ""  # a field's name

    @property
    def first_hits(self) -> int:
        """How many its plan asks for. `paging` goes on from there."""
        return self.k * HITS_PER_KEPT if self.group_by else self.k

    @property
    def most_hits(self) -> int:
        """About how many it reads in all, unless its groups are large."""
        return self.first_hits + self.offset * HITS_PER_KEPT


def plan(
    space: Space, query: Query, remarks: Remarks, checkpoint: Callable[[], None] = lambda: None
) -> Plan:
    """Check a query and resolve its words."""
    _check_combination(query)
    if query.min_score is not None:
        _check_min_score(query.min_score, space.model.metric)
    passing = None if query.filter is None else space.schema.resolve(query.filter)
    if query.group_by:
        space.schema.field(query.group_by, "group_by")  # A batch is checked before it is answered.
    projection = open_subset(space, query.subset, remarks)
    reading = read_optional_context(space, query.context, query.method, remarks)
    goal: Goal
    ranks: list[int] = []
    echoes: list[int] = []
    if query.vector is not None:
        goal = _nearest(given_vector(space, projection, query.vector), projection, query)
    else:
        ranks, vectors = _both_sides(space, query, remarks, checkpoint)
        if query.cosmul:
            goal = Cosmul(*np.split(unit(vectors), [len(query.positive)]))
        elif reading:
            goal, echoes = _goal_in_context(reading, query, ranks, vectors, projection, checkpoint)
        else:
            goal = _goal_of_words(space, query, ranks, vectors, projection)
    if query.exclude:
        ranks += space.resolve_known(query.exclude, remarks).tolist()
    allowed = None if query.allow is None else space.resolve_known(query.allow, remarks)
    if allowed is None:  # A caller who lists the candidates wants them all ranked.
        ranks += echoes
    excluded = sorted(set(ranks) - {MISSING}) if ranks else ranks
    made = Plan(goal, query.first_hits, query.max_rank, excluded, allowed, passing)
    made.with_fields = query.with_fields or bool(query.group_by)
    return made


def run(space: Space, plans: Sequence[Plan], checkpoint: Callable[[], None]) -> list[Ranked]:
    """Plans that can use an index, and have one filter, are searched together in one step."""
    answers: list[Any] = [None] * len(plans)
    steps: dict[object, list[int]] = defaultdict(list)
    for at, each in enumerate(plans):
        steps[id(each.filter) if each.may_use_index else (at,)].append(at)
    for step in steps.values():
        checkpoint()
        for at, ranked in zip(step, space.search([plans[at] for at in step])):
            answers[at] = ranked
    return answers


def similarity(
    space: Space,
    pairs: Sequence[tuple[str, str]],
    context: ContextInput | None,
    method: Method,
    subset: SubsetInput | None,
    remarks: Remarks,
    checkpoint: Callable[[], None],
) -> list[float]:
    """Only a pair's first word is read in the context: moving both would make any two alike."""
    _check_subset(method, subset)
    projection = open_subset(space, subset, remarks)
    reading = read_optional_context(space, context, method, remarks)

    def point(word: str, field: str, reading: Reading | None) -> np.ndarray:
        (rank,), (own,) = query_words(space, [word], field, remarks, checkpoint)
        if rank == MISSING:
            _check_guessable(field, word, method)
            reading = None
        if method.gives_code:
            return reading.vector(rank) if reading else plain_vector(space, rank, method)
        vector = projection.query(at_length_of(own, reading.vector(rank)) if reading else own)
        if vector is None:
            raise InvalidRequest(field, f"{quoted(word)} is zero in the subset's dimensions")
        return vector

    is_unit = method.gives_code or projection.metric is Metric.COSINE
    scores, metric = [], Metric.DOT if is_unit else projection.metric
    for number, (first, second) in enumerate(pairs):
        checkpoint()
        pair = f"pairs[{number}]"
        try:
            moved = point(first, f"{pair}.first", reading)
            other = point(second, f"{pair}.second", None)
            scores.append(float(metric.scores(moved, other)))
        except Skipped:
            scores.append(math.nan)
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
    if query.method.gives_code and not one_word:
        raise InvalidRequest(
            "method", f"{query.method.name} needs exactly one positive word and no negative one"
        )
    _check_subset(query.method, query.subset)
    if query.cosmul:
        _check_cosmul(query)


def _check_min_score(score: float, metric: Metric) -> None:
    if metric is Metric.COSINE and not -1 <= score <= 1:
        raise InvalidRequest("min_score", f"must be from -1 to 1, not {score:g}")
    if metric is Metric.EUCLIDEAN and score > 0:
        reason = (
            f"a score here is minus the distance; for entries within {score:g}, give {-score:g}"
        )
        raise InvalidRequest("min_score", reason)
    if math.isnan(score):
        raise InvalidRequest("min_score", "is not a number")


def _check_cosmul(query: Query) -> None:
    for name in ("vector", "context", "sense", "subset"):
        if getattr(query, name) is not None:
            raise InvalidRequest("cosmul", f"takes plain words, and no {name}")
    words = [*query.positive, *query.negative]
    if len(words) > _MOST_COSMUL_WORDS or any(weight != 1 for _, weight in words):
        raise InvalidRequest("cosmul", f"takes up to {_MOST_COSMUL_WORDS} words, without weights")


def _check_guessable(field: str, word: str, method: Method, sense: int | None = None) -> None:
    if method.gives_code or sense is not None:
        raise InvalidRequest(field, f"{quoted(word)} is only guessed, so it has no senses")


def _check_subset(method: Method, subset: SubsetInput | None) -> None:
    if method.gives_code and subset is not None:
        raise InvalidRequest(
            "subset", f"{method.name} compares sense codes, which have no dimensions"
        )


def _both_sides(
    space: Space, query: Query, remarks: Remarks, checkpoint: Callable[[], None]
) -> tuple[list[int], np.ndarray]:
    """The ranks and the (words, width) vectors of the positive words, and then the negative."""
    sides = [
        query_words(space, [word for word, _ in words], side, remarks, checkpoint)
        for side, words in (("positive", query.positive), ("negative", query.negative))
        if words
    ]
    if remarks.guessed:
        _check_guessable("positive", next(iter(remarks.guessed)), query.method, query.sense)
    if len(sides) == 1:
        return sides[0]
    (positive, wanted), (negative, unwanted) = sides
    return positive + negative, np.concatenate([wanted, unwanted])


def _goal_in_context(
    reading: Reading,
    query: Query,
    ranks: list[int],
    vectors: np.ndarray,
    projection: Projection,
    checkpoint: Callable[[], None],
) -> tuple[Goal, list[int]]:
    """And the ranks of the context's words that the method rules out as neighbors."""
    echoes = []
    for at, rank in enumerate(ranks):
        if at:
            checkpoint()
        if rank != MISSING and (result := reading.contextualize(rank)):
            if reading.method.gives_code:
                return NearestCode(result.vector), []
            vectors[at] = at_length_of(vectors[at], result.vector)
            echoes += reading.echoes(rank)
    return _nearest(_combined(projection, vectors, query), projection, query), echoes


def _goal_of_words(
    space: Space, query: Query, ranks: list[int], vectors: np.ndarray, projection: Projection
) -> Goal:
    own_rank = None
    if query.sense is not None:
        space.check_senses([query.sense], query.senses_version, "sense")
        meaning = sense_vector(space.require_senses(), space.target(ranks[0]), query.sense)
        vectors[0] = at_length_of(vectors[0], meaning)
    elif len(ranks) == len(query.positive) == 1 and ranks[0] != MISSING:
        own_rank = ranks[0]
    return _nearest(_combined(projection, vectors, query), projection, query, own_rank)


def _nearest(
    vector: np.ndarray, projection: Projection, query: Query, own_rank: int | None = None
) -> Nearest:
    subset = query.subset if isinstance(query.subset, str) else None
    return Nearest(vector, projection.dimensions, subset, query.exact, own_rank, projection.metric)


def given_vector(space: Space, projection: Projection, vector: np.ndarray) -> np.ndarray:
    if len(vector) != space.width:
        reason = f"has {len(vector)} values, but the space has {space.width} dimensions"
        raise InvalidRequest("vector", reason)
    vector = np.asarray(vector, np.float64)
    size = math.sqrt(vector.dot(vector))
    if not math.isfinite(size):
        raise InvalidRequest("vector", "holds NaN or an infinite value")
    if size > LARGEST_UNSCALED and projection.metric is not Metric.COSINE:
        raise InvalidRequest("vector", f"is longer than {LARGEST_UNSCALED:g}, the limit")
    if projection.is_standardized and abs(size - 1) < _UNIT_TOLERANCE:
        # A direction, as Contextualize and Embed give. Standardising needs the source's units.
        vector = vector * space.model.usual_length
    point = projection.query(vector) if size or not projection.is_standardized else None
    if point is None:
        raise InvalidRequest("vector", "is zero, so nothing is near")
    return point


def _combined(projection: Projection, vectors: np.ndarray, query: Query) -> np.ndarray:
    """The weighted mean. For cosines, as gensim does it, each word is at unit length."""
    is_one_word = len(vectors) == len(query.positive) == 1
    if is_one_word and (point := projection.query(vectors[0])) is not None:
        return point
    weights = [weight for _, weight in query.positive] + [-weight for _, weight in query.negative]
    points = projection.project(vectors)
    left, whole = np.linalg.norm(np.dot(weights, points)), np.abs(weights) @ np.abs(points).max(1)
    if left <= CANCELLED * whole and projection.metric is not Metric.EUCLIDEAN:
        if len(weights) == 1:
            raise InvalidRequest("subset", "the word is zero in these dimensions")
        raise InvalidRequest("negative" if query.negative else "positive", "the words cancel out")
    point = projection.combine(weights, points)
    if projection.metric is not Metric.COSINE and np.abs(point).max() > _LARGEST_SUM:
        raise InvalidRequest("negative", "with these weights, the scores would be too large")
    return point
