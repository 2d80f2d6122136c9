"""One place in a sentence: finding it, and spelling other words to match the one that is there."""

import unicodedata
from typing import NamedTuple

import regex

from polyseme_server.language.accents import unaccented

# A word may begin or end anywhere in a script that puts no spaces between words.
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[[\w--_]--[{UNSPACED}]]"
_JOINED = regex.compile(rf"(?V1){_LETTER}{{2}}|[nN]['’][tT]\b")  # "won't" has no "won".
_WORD = regex.compile(r"\w+")
_AROUND = 300  # Characters on each side of a word. No model reads further.


class Slot(NamedTuple):
    """A word as a sentence spells it, with the text on either side."""

    before: str
    word: str
    after: str

    @classmethod
    def at(cls, sentence: str, span: tuple[int, int]) -> "Slot":
        start, end = span
        before, after = sentence[max(start - _AROUND, 0) : start], sentence[end : end + _AROUND]
        return cls(before, sentence[start:end], after)

    @property
    def plain(self) -> str:
        """The word as a dictionary has it."""
        return plain(self.word)

    @property
    def has_capitals(self) -> bool:
        return self.word != self.word.lower()

    @property
    def starts_sentence(self) -> bool:
        return self.before.rstrip(" \t\"'“‘([*_-")[-1:] in ("", ".", "!", "?", ":", "\n")

    def other_words(self) -> set[str]:
        return set(_WORD.findall(f"{self.before} {self.after}".lower()))

    def adjacent_words(self) -> list[str]:
        return _WORD.findall(plain(self.before))[-1:] + _WORD.findall(plain(self.after))[:1]

    def with_capitals(self, other: str) -> str:
        """Another word with this one's capitals. One that has its own, like iPhone, keeps them."""
        if self.word.isupper() and len(self.word) > 1:
            return other.upper()
        return capitalised(other) if self.word[0].isupper() else other


def capitalised(word: str) -> str:
    return word[0].title() + word[1:] if word.islower() else word


def plain(word: str) -> str:
    """In lower case and without accents. It is never empty."""
    return word.lower() if word.isascii() else unaccented(word.lower().replace("’", "'")) or word


def occurrences(word: str, sentence: str) -> list[tuple[int, int]]:
    """The spans at which the sentence has the whole word, in any case or Unicode form."""
    if word.isascii() and word.isalnum() and sentence.isascii():  # A pattern takes long to make.
        spans = _plain_spans(word.lower(), sentence.lower())
    else:
        forms = {unicodedata.normalize(form, word) for form in ("NFC", "NFD")}
        pattern = regex.compile(
            "|".join(map(_pattern, forms)), regex.IGNORECASE | regex.FULLCASE, cache_pattern=False
        )
        spans = [match.span() for match in pattern.finditer(sentence, overlapped=True)]
    return [
        span for span in spans if not any(at and _JOINED.match(sentence, at - 1) for at in span)
    ]


def _plain_spans(word: str, sentence: str) -> list[tuple[int, int]]:
    spans, start = [], sentence.find(word)
    while start >= 0:
        spans.append((start, start + len(word)))
        start = sentence.find(word, start + 1)
    return spans


def _pattern(word: str) -> str:
    """ice_cream stands for "ice cream" and "ice-cream" too, and either apostrophe for the other."""
    parts = [regex.escape(part) for part in regex.split(r"(?<=\w)[\s_-]+(?=\w)", word)]
    return regex.sub("['’]", "['’]", r"[\s_‐‑-]+".join(parts))
