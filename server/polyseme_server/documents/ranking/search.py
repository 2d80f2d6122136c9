"""The stages of a search, in order."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.ranking import fields, groups, retrieve
from polyseme_server.documents.ranking.fuse import Direction
from polyseme_server.documents.ranking.pool import Pool
from polyseme_server.documents.ranking.question import Question, ask, ask_like
from polyseme_server.documents.ranking.rerank import Weights, cross_encoded, rescored
from polyseme_server.documents.ranking.words import Words
from polyseme_server.documents.storage import filtering
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.engine import Found
from polyseme_server.documents.storage.queries import (
    Query,
    all_of,
    any_of,
    none_of,
    scoring,
    within,
)
from polyseme_server.fields.filters import Filter
from polyseme_server.fields.values import Value
from polyseme_server.models.reranker import Reranker
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.vectors.space.queries import ContextInput

DEPTH = 40  # The documents that are read closely. It is fixed, so that k does not change the order.
_DEPTH_IN_CONTEXT = 300  # short documents. The sense that is wanted may be a rare one.
_LONG_COST = 3  # What reading a long document's passage takes, beside a short document.
_BOOKS = 10  # They join the pool however low their BM25 is,
_BOOK_LENGTH = 3  # with so many times the passages of the mean document.


@dataclass
class Search:
    """What a caller asks for."""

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
    group_by: str = ""
    operators: bool = True
    vector: np.ndarray | None = None  # of length 1
    rerank: bool = False
    weights: Weights = field(default_factory=Weights)


class Scored(NamedTuple):
    """A pool, with (passages,) values."""

    pool: Pool
    scores: np.ndarray
    cosines: np.ndarray | None  # to the query's vector


@dataclass
class Ranking:
    """A search's answer, before its hits are explained."""

    found: Found  # the page that was asked for
    facets: list[list[tuple[Value, int]]]
    words: Words
    passages: list[Scored]  # Each document of the page is in one of these.
    context_applied: bool = False


def rank(
    collection: Collection,
    lexicon: Lexicon,
    search: Search,
    checkpoint: Checkpoint = keep_going,
    before_slow_step: Callable[[], None] = keep_going,
) -> Ranking:
    """The page of documents that a search asks for."""
    matches = _Matches(collection, lexicon, search, checkpoint, before_slow_step)
    query, count = matches.query, search.offset + search.k
    if search.group_by:
        found = groups.grouped_page(
            collection, query, search.group_by, search.offset, search.k, matches.ranked
        )
    elif search.sort:
        found = fields.sorted_page(
            collection, query, search.sort, search.offset, search.k, matches.first
        )
    else:
        found, page = matches.ranked(None, count), slice(search.offset, count)
        found = Found(found.positions[page], found.scores[page], found.total)
    ranking = Ranking(found, [], matches.words, matches.passages(found.positions))
    for name in search.facets:
        checkpoint()
        ranking.facets.append(fields.facet(collection, query, name, search.facet_size))
    question = matches.question
    ranking.context_applied = bool(question and question.sense is not None and not search.sort)
    return ranking


class _Matches:
    """The documents that match one search."""

    def __init__(
        self,
        collection: Collection,
        lexicon: Lexicon,
        search: Search,
        checkpoint: Checkpoint,
        before_slow_step: Callable[[], None],
    ) -> None:
        self._collection, self._index, self._search = collection, collection.engine, search
        self._checkpoint, self._before_slow_step = checkpoint, before_slow_step
        self._scored: Scored | None = None
        self._outlines: Mapping[int, int | None] = {}
        self.question, vector, self._passing = _read(collection, lexicon, search, checkpoint)
        self.words = self.question.words if self.question else Words()
        self._direction = None if vector is None else Direction(collection, vector)
        self._near: list[int] = []
        query = retrieve.matching(collection, self.question) if self.question else all_of()
        if self.question and self._direction:
            near = self._direction.nearest(self._passing, DEPTH, checkpoint, only_similar=True)
            self._near = list(near)
            query = any_of([query, scoring(self._index.at(self._near), 0)])
        self.query = within(query, self._passing)

    def first(self, query: Query, count: int) -> Found:
        """In the engine's order."""
        self._checkpoint()
        return (self._index.best if self.question else self._index.earliest)(query, count)

    def ranked(self, among: Query | None, count: int) -> Found:
        """At least the first so many. Only the ranking of all matches has a pool in a new order."""
        query, sort = within(self.query, among), self._search.sort
        if sort:
            return fields.sorted_page(self._collection, query, sort, 0, count, self.first)
        if self.question and among is None:
            return self._best_answers(self.question, count)
        if self.question or not self._direction:
            return self.first(query, count)
        passing = self._passing if among is None else query
        near = self._direction.nearest(passing, count, self._checkpoint, only_similar=False)
        total = self._index.count(query) if len(near) == count else len(near)
        return Found(list(near), [max(cosine, 0) for cosine in near.values()], total)

    def passages(self, positions: list[int]) -> list[Scored]:
        """Of a page. Those that the ranking has not read are scored by their words and vectors."""
        known = [self._scored] if self._scored else []
        read = set(self._scored.pool.positions) if self._scored else set()
        if not (others := [position for position in positions if position not in read]):
            return known
        pool, cosines = self._pool(others)
        scores = np.array(pool.bm25)
        if self._direction and cosines is not None:
            scores += self._search.weights.vector * self._direction.similarities(cosines)
        return [*known, Scored(pool, scores, cosines)]

    def _best_answers(self, question: Question, count: int) -> Found:
        """The pool in its new order, and the other documents in the engine's."""
        info, depth = self._collection.info, DEPTH
        if question.sense is not None:
            long_share = info["long_documents"] / max(info["documents"], 1)
            depth = round(_DEPTH_IN_CONTEXT / (1 + (_LONG_COST - 1) * long_share))
        found = self._index.best(self.query, max(count, depth))
        self._outlines = found.outlines
        pool = dict(zip(found.positions[:depth], found.scores))
        reranker = self._collection.reranker if self._search.rerank else None
        if reranker and not reranker.can_read(question.text):
            reranker = None
        has_passages = info["long_documents"] and len(self.words.main) > 1
        is_described = not question.is_look_up or question.sense is not None
        if pool and (is_described or has_passages or self._direction or reranker):
            if found.total > depth:
                pool = self._outsiders() | pool
            pool = self._rescored(question, pool, depth, reranker)
        best = sorted(pool.items())
        best += [pair for pair in zip(found.positions, found.scores) if pair[0] not in pool]
        best.sort(key=lambda pair: -pair[1])
        return Found([position for position, _ in best], [score for _, score in best], found.total)

    def _rescored(
        self, question: Question, bm25: dict[int, float], depth: int, reranker: Reranker | None
    ) -> dict[int, float]:
        pool, cosines = self._pool(list(bm25))
        query, weights, similarities = question.text, self._search.weights, None
        if self._direction and cosines is not None:
            similarities = self._direction.similarities(cosines)
        scores = rescored(pool, question, np.array([*bm25.values()]), similarities, depth, weights)
        if reranker:
            scores = cross_encoded(pool, query, scores, reranker, self._before_slow_step)
        self._scored = Scored(pool, scores, cosines)
        return dict(zip(pool.positions, pool.maxima(scores).tolist()))

    def _outsiders(self) -> dict[int, float]:
        """Documents that belong in the pool whatever their BM25 is, with that."""
        info, index = self._collection.info, self._index
        wanted = [(index.at(self._near), len(self._near))] if self._near else []
        mean = 1 + (info["passages"] - info["long_documents"]) / info["documents"]
        if info["most_passages"] >= (least := round(_BOOK_LENGTH * mean)):
            wanted.append((index.with_passages(least), _BOOKS))
        found = [index.best(within(self.query, some), most) for some, most in wanted]
        return {at: score for each in found for at, score in zip(each.positions, each.scores)}

    def _pool(self, positions: list[int]) -> tuple[Pool, np.ndarray | None]:
        """With its passages' cosines, if there is a vector."""
        self._checkpoint()
        direction = self._direction
        near = direction.near if direction else {}
        pool = Pool(self._collection, positions, self.words, near, self._outlines)
        if not direction:
            return pool, None
        return pool, direction.cosines(np.array(positions)[pool.owners], np.array(pool.numbers))


def _read(
    collection: Collection, lexicon: Lexicon, search: Search, checkpoint: Checkpoint
) -> tuple[Question | None, np.ndarray | None, Query | None]:
    """The question, the vector, and what every hit must pass. Each may be missing."""
    question, vector, passing = None, search.vector, None
    if search.filter is not None:
        passing = filtering.passing(collection, search.filter, checkpoint)
    if search.like:
        question, position = ask_like(collection, lexicon, search.like, search.context)
        passing = within(none_of(collection.engine.at([position])), passing)
        vector = collection.vectors.mean(position) if collection.vectors else None
    elif search.query.strip():
        question = ask(
            collection,
            lexicon,
            search.query,
            search.context,
            prefix=search.prefix,
            operators=search.operators,
        )
        vector = question.vector if vector is None else vector
        if required := retrieve.required(collection, question):
            passing = within(required, passing)
        if question.excluded and not question.words.main:
            question = None  # It lists the other documents, as no query does.
    return question, vector, passing
