"""Ranking the documents that match a query, and saying why they do. docs/search.md has the formula.

Terms choose the candidates. The other signals only order them, so every hit has a word to show.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme_server.indexes.selection import Hits
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.search import kernels
from polyseme_server.search.collection import Collection, subject_points
from polyseme_server.search.lexicon import Lexicon
from polyseme_server.search.matching import Matching, match
from polyseme_server.search.words import LONGEST_WORD, can_relate, stem
from polyseme_server.space.queries import DEFAULT_K, ContextInput
from polyseme_server.space.space import Space
from polyseme_server.space.text import tokenize
from polyseme_server.store.key_table import MISSING

MAX_K = 1000
SNIPPET_LENGTH = 240  # characters

_DEPTH = 200
_DEPTH_IN_CONTEXT = 1000  # The sense that is wanted may be a rare one.
_FEEDBACK_DOCUMENTS = 5
_PHRASE_DOCUMENTS = 30
_EVERY_DOCUMENT = np.empty(0, np.bool_)


@dataclass(frozen=True)
class Signals:
    """The benchmark turns these off one by one."""

    related: bool = True
    topics: float = 2.0
    feedback: float = 2.0
    phrase: float = 1.0
    sense: float = 20.0


@dataclass(slots=True)
class Search:
    query: str
    k: int = DEFAULT_K
    context: ContextInput | None = None
    filters: Mapping[str, str] = field(default_factory=dict)
    signals: Signals = Signals()


class Ranking(NamedTuple):
    hits: Hits
    matching: Matching
    context_applied: bool


class Explanation(NamedTuple):
    snippet: str
    snippet_start: int  # in the text
    marks: list[int]  # starts and ends in turn, in the snippet
    matches: list[tuple[str, str, float]]  # a query word, the document's, and their similarity


def rank(space: Space, lexicon: Lexicon, collection: Collection, search: Search) -> Ranking:
    signals, documents = search.signals, collection.documents
    passing = documents.having(search.filters) if search.filters else _EVERY_DOCUMENT
    matching = match(
        space, lexicon, collection, search.query, search.context, related=signals.related
    )
    subject = _subject(space, lexicon, search.context, matching.words)
    numbers, scores = kernels.best_documents(
        collection.posting_starts,
        collection.posting_documents,
        collection.posting_weights,
        matching.terms,
        matching.owners,
        matching.factors,
        passing,
        documents.size,
        max(search.k, _DEPTH if subject is None else _DEPTH_IN_CONTEXT),
    )
    if subject is not None and collection.subjects and len(numbers):
        cosines = collection.subjects.cosines(numbers, subject)
        scores *= np.exp(signals.sense * (cosines - cosines.max()))
    elif collection.topics and len(numbers):
        scores += _topic_scores(collection, matching, numbers, scores, signals)
    if signals.phrase and len(matching.words) > 1:
        leading = (-scores).argsort(kind="stable")[:_PHRASE_DOCUMENTS]
        shares = kernels.phrase_shares(
            collection.token_starts, collection.token_terms, numbers[leading], matching.own_terms
        )
        scores[leading] *= 1 + signals.phrase * shares**2
    best = (-scores).argsort(kind="stable")[: search.k]
    return Ranking(Hits(numbers[best], scores[best]), matching, subject is not None)


def explain(collection: Collection, matching: Matching, number: int) -> Explanation:
    tokens = slice(*collection.token_starts.data[number : number + 2])
    start, end, marks, answers = kernels.explain(
        collection.token_terms[tokens],
        collection.token_spans[tokens],
        matching.terms,
        matching.owners,
        matching.values,
        SNIPPET_LENGTH,
    )
    text, words, owners = collection.documents.text(number), matching.words, matching.owners.data
    if len(text) - start <= SNIPPET_LENGTH:  # Keep the closing punctuation.
        end = max(end, len(text.rstrip()))
    matches = [
        (
            words[owners[at]][:LONGEST_WORD],
            text[left:right][:LONGEST_WORD],
            matching.similarities[at],
        )
        for at, left, right in zip(answers[::3], answers[1::3], answers[2::3])
    ]
    return Explanation(text[start:end], start, marks, matches)


def _subject(
    space: Space, lexicon: Lexicon, context: ContextInput | None, query_words: list[str]
) -> np.ndarray | None:
    """What the context tells beyond the query, as a unit vector; None if it adds no known word."""
    if context is None:
        return None
    model = space.require_senses()

    def direction(words: Iterable[str]) -> np.ndarray:
        rows = lexicon.rows(list(filter(can_relate, words)))
        return unit(subject_points(model, space.vectors(rows[rows != MISSING])).sum(axis=0))

    words = tokenize(context, space).words if isinstance(context, str) else context
    asked = set(map(stem, query_words))
    around, query = direction(w for w in words if stem(w) not in asked), direction(query_words)
    # Every candidate has the query's words, whatever its sense.
    return unit(around - (around @ query) * query) if around.any() else None


def _topic_scores(
    collection: Collection,
    matching: Matching,
    numbers: np.ndarray,
    term_scores: np.ndarray,
    signals: Signals,
) -> np.ndarray:
    """Nearness in topic to the query, and to the documents that answer it best so far."""
    topics = collection.topics
    assert topics
    # Related terms stay out: a common one would lift its topic over the query's own rare word.
    idf = matching.idf * (matching.own_terms != MISSING) / (matching.idf @ matching.idf) ** 0.5
    # Not made unit: topics count for as much of the query as they capture, so little for a code.
    query = idf.astype("f") @ collection.topic_basis[collection.topic_rows[matching.own_terms]]
    scores = signals.topics * np.maximum(topics.cosines(numbers, query), 0)
    totals = term_scores + scores
    best = (-totals).argsort(kind="stable")[:_FEEDBACK_DOCUMENTS]
    centre = topics.total(numbers[best], totals[best])
    centre *= (float(query @ query) / (float(centre @ centre) or 1)) ** 0.5
    return scores + signals.feedback * np.maximum(topics.cosines(numbers, centre), 0)
