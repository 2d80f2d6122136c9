"""Text → terms. Unlike a space's words, terms cover every code and name that a text may hold."""

import unicodedata
from typing import NamedTuple

import regex
from bm25s.stopwords import STOPWORDS_EN_PLUS
from Stemmer import Stemmer

from polyseme_server.space.text import CLITIC, WORD

# The list's single letters are left from contractions, which we read whole; "vitamin D" needs them.
STOP_WORDS = frozenset(
    {word for word in STOPWORDS_EN_PLUS if len(word) > 1 and word not in ("don", "ma", "won")}
    | {"a", "i", "also", "can't", "cannot", "could", "might", "must", "shall", "would"}
)
LONGEST_WORD = 64  # Characters. Longer runs, such as checksums, are found but never related.

_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}"  # Each of these characters is a term.
_LETTER = rf"[^\W_{_UNSPACED}]"
_PART = regex.compile(
    rf"[{_UNSPACED}]\p{{M}}*|[vV](?=\d+\.\d)|\d+(?:\.\d+)+"  # A version is one part: v2.3.1.
    rf"|{_LETTER}+(?:['’\xad]{_LETTER}+)*(?:\+\+|#)?"
)
_HAS_UNSPACED = regex.compile(f"[{_UNSPACED}]")
_ORNAMENT = regex.compile(r"(?<=\p{Latin})\p{M}+|\xad")  # Accents, and soft hyphens.


class Piece(NamedTuple):
    """A term, and where its spelling stands in a word."""

    term: str
    start: int
    end: int


def split_words(text: str) -> list[str]:
    """Words at the odd places, and what lies around them at the even ones."""
    return WORD.split(text)


def pieces(word: str) -> list[Piece]:
    """A compound gives its parts. A code (XJ-9000, e-mail) is also a term with its joints gone."""
    if word.isascii() and word.isalnum():
        return [Piece(stem(word), 0, len(word))]
    word = CLITIC.sub("", word) or word
    parts = [Piece(stem(part[0]), *part.span()) for part in _PART.finditer(word)]
    spellings = [word[start:end] for _, start, end in parts]
    is_code = "_" in word or any(len(part) <= 2 or not part.isalpha() for part in spellings)
    if len(parts) < 2 or not is_code or _HAS_UNSPACED.search(word):
        return parts
    whole = Piece(stem("".join(spellings)), 0, len(word))
    return [whole, *(part for part in parts if part.end - part.start > 1)]


def stem(word: str) -> str:
    folded = _fold(word)
    # A stemmer is not to be shared between threads, and costs little to make.
    return folded if folded in STOP_WORDS else Stemmer("english", 0).stemWord(folded)


def content_words(words: list[str]) -> list[int]:
    """The places of the words that say something, or all if none does ("to be or not to be").

    Capitals make a name of a stop word (IT, WHO), unless the whole text is in capitals.
    """
    shouted = all(word == word.upper() for word in words)
    kept = [
        at
        for at, word in enumerate(words)
        if not is_stop_word(word) or (len(word) > 1 and word.isupper() and not shouted)
    ]
    return kept or list(range(len(words)))


def is_stop_word(word: str) -> bool:
    return _fold(word) in STOP_WORDS


def can_relate(word: str) -> bool:
    """Whether the word's neighbors could stand in for it. Those of a number or a code cannot."""
    return (
        1 < len(word) <= LONGEST_WORD
        and word[0].isalpha()
        and (word.isalpha() or not any(map(str.isdigit, word)))
        and not is_stop_word(word)
    )


def _fold(word: str) -> str:
    if word.isascii():
        return word.lower()
    return _ORNAMENT.sub("", unicodedata.normalize("NFKD", word).casefold()).replace("’", "'")
