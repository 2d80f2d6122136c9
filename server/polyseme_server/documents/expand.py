"""A query → related words for each of its words, in the sense that the others select."""

from collections.abc import Callable
from typing import NamedTuple

from polyseme_server.documents.lexicon import Lexicon
from polyseme_server.documents.words import check_word_count, content_words
from polyseme_server.vectors.space.contexts import SENSES, Method
from polyseme_server.vectors.space.queries import ContextInput
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.text import WORD, tokenize

DEFAULT_K = 5
MAX_K = 100
DEFAULT_MAX_RANK = 100_000  # Rarer words are mostly misspellings.


class Expansion(NamedTuple):
    word: str  # as the query spells it
    known: bool
    related: list[tuple[str, float]]  # with weights below 1, best first


def expand(
    space: Space,
    query: str,
    context: ContextInput | None = None,
    method: Method = SENSES,
    k: int = DEFAULT_K,
    max_rank: int | None = None,
    checkpoint: Callable[[], None] = lambda: None,
) -> list[Expansion]:
    lexicon, words = Lexicon(space), _query_words(space, query)
    check_word_count(words)
    reading = lexicon.reading(words, context, method)
    if reading:  # A language model reads the words as they were written.
        reading.text = f"{query}. {context}" if isinstance(context, str) else query
    max_rank = max_rank or space.frequent_ranks(DEFAULT_MAX_RANK)
    expansions = []
    for word in words:
        checkpoint()
        related = lexicon.expansion(word, words, reading, k, max_rank)
        expansions.append(Expansion(word, lexicon.knows(word), related))
    return expansions


def _query_words(space: Space, query: str) -> list[str]:
    """Its different content words. A code such as XJ-9000 stays whole."""
    words: list[str] = []
    for word in WORD.findall(query):
        is_code = any(map(str.isdigit, word))
        words += [word] if is_code else tokenize(word, space).words
    spellings: dict[str, str] = {}
    for word in content_words(words):
        spellings.setdefault(word.casefold(), word)
    return list(spellings.values())
