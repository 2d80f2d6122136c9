"""Running text → words of the space."""

from typing import NamedTuple

import regex

from polyseme_server.store.key_table import MISSING
from polyseme_server.store.vocabulary import Vocabulary

# Letters and digits, joined by inner punctuation (don't, e-mail, u.s, at&t), as well as c++ and c#.
WORD = regex.compile(r"(\w+(?:['’.&\-‐‑\xad]\w+)*(?:(?:\+\+|#)(?!\w))?)")
_PART = regex.compile(r"[^\W_]+")
CLITIC = regex.compile(r"(?i)['’](?:s|re|ve|ll|d|m)$")
_NEGATED = regex.compile(r"(?i)(.+)n['’]t")
_IRREGULAR = {"ca": "can", "wo": "will", "ai": "is", "sha": "shall"}  # as they stand before n't


class Tokens(NamedTuple):
    """Aligned lists, in the text's order. Punctuation is left out."""

    words: list[str]
    rows: list[int]  # MISSING where the space lacks the word


def tokenize(text: str, vocabulary: Vocabulary) -> Tokens:
    """A compound that the space lacks is read as its parts; "apple's" is always read as "apple"."""
    words = WORD.findall(text)
    if "'" in text or "’" in text:
        words = [_uncontracted(word) for word in words]
    rows = vocabulary.find(words).tolist()
    if MISSING not in rows:
        return Tokens(words, rows)
    tokens = Tokens([], [])
    for word, row in zip(words, rows):
        parts = _PART.findall(word) if row == MISSING else [word]
        tokens.words.extend(parts)
        tokens.rows.extend([row] if parts == [word] else vocabulary.find(parts).tolist())
    return tokens


def _uncontracted(word: str) -> str:
    word = CLITIC.sub("", word) or word
    if not (negated := _NEGATED.fullmatch(word)):
        return word
    verb = _IRREGULAR.get(negated[1].lower(), negated[1])
    return verb.upper() if word.isupper() else verb


def word_parts(word: str) -> list[str]:
    """The pieces that a phrase such as ice_cream has in running text, without case."""
    return _PART.findall(word.casefold())
