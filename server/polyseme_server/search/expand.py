"""A query → related words for each of its words, in the sense that the others select."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from polyseme_server.errors import InvalidRequest
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.search.lexicon import Candidates, Lexicon
from polyseme_server.search.words import can_relate, content_words, split_words, stem
from polyseme_server.segments.plan import Nearest, Plan
from polyseme_server.space.contexts import Reading, read_context
from polyseme_server.space.queries import ContextInput, Method, Remarks
from polyseme_server.space.space import Space
from polyseme_server.space.text import tokenize
from polyseme_server.store.key_table import MISSING

DEFAULT_K = 5
MAX_K = 100
MAX_WORDS = 256
DEFAULT_MAX_RANK = 100_000  # Rarer words are mostly misspellings.

_SPARE_CANDIDATES = 20


class Expansion(NamedTuple):
    word: str  # as the query spells it
    known: bool
    related: list[tuple[str, float]]  # with weights below 1, best first


def expand(
    space: Space,
    lexicon: Lexicon,
    query: str,
    context: ContextInput | None,
    k: int,
    max_rank: int | None,
    checkpoint: Callable[[], None],
) -> list[Expansion]:
    words = _query_words(space, query)
    check_word_count(words)
    reading = read_around(space, words, context)
    max_rank = max_rank or space.frequent_ranks(DEFAULT_MAX_RANK)
    asked = set(map(stem, words))
    expansions = []
    for word, row in zip(words, lexicon.rows(words).tolist()):
        checkpoint()
        related = []
        if row != MISSING and can_relate(word):
            related = _related(space, lexicon, row, reading, max_rank, asked, k)
        expansions.append(Expansion(word, row != MISSING, related))
    return expansions


def check_word_count(words: Sequence[str]) -> None:
    if len(words) > MAX_WORDS:
        raise InvalidRequest("query", f"has {len(words)} different words; the limit is {MAX_WORDS}")


def read_around(space: Space, words: Sequence[str], context: ContextInput | None) -> Reading | None:
    """What selects the senses of a query's words: each other, and the context if there is one."""
    if context is None and (len(words) < 2 or space.model.senses is None):
        return None
    if isinstance(context, str):
        context = tokenize(context, space).words
    return read_context(space, [*words, *(context or ())], Method.DEFAULT, Remarks())


def _weights(lexicon: Lexicon, plain: np.ndarray, in_sense: np.ndarray) -> np.ndarray:
    """From candidates' cosines to a word alone and in its sense; 0 for those that do not suit.

    Too low in the sense, a candidate is of another meaning (python snake: perl). The plain cosine
    counts for more, since a word in its sense leans toward its context (cheap flights: airport).
    """
    weights = np.abs(plain) ** 0.75 * np.abs(in_sense) ** 0.25
    suits = np.minimum(plain, in_sense) >= 0.45 * lexicon.threshold
    return np.where(suits & (weights >= 0.6 * lexicon.threshold), weights, 0)


def _query_words(space: Space, query: str) -> list[str]:
    """Its different content words. A code such as XJ-9000 stays whole."""
    words = []
    for word in split_words(query)[1::2]:
        is_code = any(map(str.isdigit, word))
        words += [word] if is_code else tokenize(word, space).words
    spellings: dict[str, str] = {}
    for at in content_words(words):
        spellings.setdefault(words[at].casefold(), words[at])
    return list(spellings.values())


def _related(
    space: Space,
    lexicon: Lexicon,
    row: int,
    reading: Reading | None,
    max_rank: int | None,
    asked: set[str],
    k: int,
) -> list[tuple[str, float]]:
    vectors = [space.vectors([row])[0], *([reading.vector(row)] if reading else [])]
    queries = unit(np.array(vectors))  # the word alone and, last, in its sense
    goals = map(Nearest, queries.astype(np.float64))
    found = space.search([Plan(goal, k + _SPARE_CANDIDATES, max_rank) for goal in goals])
    rows = np.array(sorted({rank for each in found for rank in each.ranks}), np.int64)
    points, own = lexicon.points(rows), lexicon.centred(queries)
    weights = _weights(lexicon, points @ own[0], points @ own[-1])

    words, seen, places = space.keys(rows), set(asked), []
    for at in np.argsort(-weights, kind="stable")[: np.count_nonzero(weights)].tolist():
        if can_relate(words[at]) and (term := stem(words[at])) not in seen:
            seen.add(term)
            places.append(at)
    candidates = Candidates([words[at] for at in places], points[places])
    kept = lexicon.without_opposites(space.word(row), own[0], candidates, k)
    return [(words[places[n]], min(float(weights[places[n]]), 0.99)) for n in kept]
