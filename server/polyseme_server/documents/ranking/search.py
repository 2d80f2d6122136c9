"""The stages of a search, in order."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from tantivy import Query

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking import fields, fuse, retrieve
from polyseme_server.documents.ranking.question import Question, ask, ask_like
from polyseme_server.documents.ranking.rerank import Pool
from polyseme_server.documents.ranking.words import Word
from polyseme_server.documents.storage import engine
from polyseme_server.documents.storage.collection import Collection, vector_of
from polyseme_server.documents.storage.engine import Found
from polyseme_server.fields.filters import Filter
from polyseme_server.fields.values import Value
from polyseme_server.vectors.space.queries import ContextInput

DEPTH = 50  # The documents that are re-ranked. It is fixed, so that the order does not depend on k.
_DEPTH_IN_CONTEXT = 300  # The sense that is wanted may be a rare one.


class Weights(NamedTuple):
    """Beside 1 for the best BM25 score. The quality benchmark turns them off one by one."""

    closeness: float = 0.3
    order: float = 0.2
    subject: float = 0.7
    feedback: float = 12.0
    encoder: float = 4.5
    feedback_with_encoder: float = 1.5
    sense: float = 20.0


@dataclass
class Search:
    query: str = ""
    k: int = 10
    offset: int = 0
    context: ContextInput | None = None
    filter: Filter | None = None
    prefix: bool = False
    sort: str = ""
    facets: Sequence[str] = ()
    facet_size: int = 100
    like: str = ""
    weights: Weights = field(default_factory=Weights)


@dataclass
class Ranking:
    found: Found  # the page that was asked for
    facets: list[list[tuple[Value, int]]]
    words: list[Word] = field(default_factory=list)  # to explain the hits by
    cosines: dict[int, float] = field(default_factory=dict)  # the encoder's, by position
    context_applied: bool = False


def rank(
    collection: Collection,
    lexicon: Lexicon,
    search: Search,
    checkpoint: Callable[[], None] = lambda: None,
) -> Ranking:
    index, count = collection.engine, search.offset + search.k
    passing = None
    if search.filter is not None:
        passing = index.passing(collection.schema.resolve(search.filter))

    question, near, query = None, [], engine.all_of()
    if search.like:
        question, position = ask_like(collection, lexicon, search.like, search.context)
        passing = engine.within(engine.none_of(index.at([position])), passing)
    elif search.query.strip():
        question = ask(collection, lexicon, search.query, search.context, prefix=search.prefix)
    if question:
        query = retrieve.matching(collection, question)
        if question.vector is not None:
            near = fuse.nearest(collection, question.vector, passing, DEPTH)
            query = engine.any_of([query, engine.scoring(index.at(near), 0)])
    query = engine.within(query, passing)

    def first(some: Query, most: int) -> Found:
        checkpoint()
        return index.best(some, most) if question else index.earliest(some, most)

    if search.sort:
        found = fields.sorted_page(collection, query, search.sort, search.offset, search.k, first)
    else:
        if question:
            found = _best(collection, question, query, near, count, search.weights)
        else:
            found = first(query, count)
        page = slice(search.offset, count)
        found = Found(found.positions[page], found.scores[page], found.total)
    ranking = Ranking(found, [])
    for name in search.facets:
        checkpoint()
        ranking.facets.append(fields.facet(collection, query, name, search.facet_size))
    if question:
        ranking.words = question.words.main
        ranking.context_applied = question.sense is not None and not search.sort
        if question.vector is not None:
            positions = ranking.found.positions
            ranking.cosines = dict(
                zip(positions, _cosines(collection, question, positions).tolist())
            )
    return ranking


def _best(
    collection: Collection,
    question: Question,
    query: Query,
    near: list[int],
    count: int,
    weights: Weights,
) -> Found:
    """The pool in its new order, and then the other documents in the engine's."""
    index, depth = collection.engine, DEPTH if question.sense is None else _DEPTH_IN_CONTEXT
    found = index.best(query, max(count, depth))
    pool = dict(zip(found.positions[:depth], found.scores))
    if near:
        also = index.best(engine.within(query, index.at(near)), len(near))
        pool = dict(zip(also.positions, also.scores)) | pool
    rest = [pair for pair in zip(found.positions, found.scores) if pair[0] not in pool]
    if pool and (not question.is_look_up or near or question.sense is not None):
        scores = _rescored(collection, question, [*pool], np.array([*pool.values()]), weights)
        pool = dict(zip(pool, scores.tolist()))
    best = sorted(pool.items(), key=lambda pair: (-pair[1], pair[0])) + rest
    return Found([position for position, _ in best], [score for _, score in best], found.total)


def _rescored(
    collection: Collection,
    question: Question,
    positions: list[int],
    scores: np.ndarray,
    weights: Weights,
) -> np.ndarray:
    """Scores only rise, so the documents beyond the pool stay behind."""
    words, lexicon, best = question.words.main, question.lexicon, scores.max() or 1
    if question.vector is not None:
        cosines = np.maximum(_cosines(collection, question, positions), 0)
        scores = scores + best * weights.encoder * question.familiarity * cosines
    if question.is_look_up and question.sense is None:
        return scores
    pool = Pool(collection, list(map(collection.read, positions)))
    if question.sense is not None:
        cosines = pool.subjects(lexicon) @ question.sense
        return scores * np.exp(weights.sense * (cosines - cosines.min()))
    signals = weights.closeness * pool.closeness(words) + weights.order * pool.order(words)
    if question.is_spoken and question.vector is None:
        idfs = np.array([[word.weight * word.idf for word in words]])
        (subject,) = lexicon.subjects([word.text for word in words], idfs)
        signals += weights.subject * np.maximum(pool.subjects(lexicon) @ subject, 0)
    scores = scores + best * signals
    feedback = weights.feedback if question.vector is None else weights.feedback_with_encoder
    return scores + scores.max() * feedback * pool.feedback(scores)


def _cosines(collection: Collection, question: Question, positions: list[int]) -> np.ndarray:
    assert question.vector is not None
    vectors = [vector_of(collection.read(position)) for position in positions]
    return np.array(vectors, np.float32).reshape(-1, len(question.vector)) @ question.vector
