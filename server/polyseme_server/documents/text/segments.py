"""Where a text's words start and end.

A chunk is what stands between spaces. It holds compounds (pre-order, XJ-9000, 64GB), which have
parts, and runs of scripts that have no spaces between words.
"""

import operator
from collections.abc import Iterator, Sequence

import regex

from polyseme_server.language.unicode import normalize

LONGEST_WORD = 64  # Characters. Longer runs, such as checksums, are found only whole.

_MOST_PARTS = 8  # of a compound whose joints may be left out
_WINDOW = 1 << 16  # Characters: few enough that no step holds the GIL for long.
_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ーｰﾞﾟ"  # Korean joins its particles.
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_LETTER = rf"[\p{{L}}\p{{Nl}}\p{{No}}--[{_IDEOGRAPHIC}{_SOUTHEAST_ASIAN}]]"
_NUMBER = r"\d{1,3}(?:,\d{3}){1,9}+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*"
_PART = rf"(?:{_LETTER}[{_LETTER}\p{{M}}\xad\u200c\u200d]*(?:\+\+|#(?!\p{{L}}))?|{_NUMBER})"

RUN = regex.compile(
    rf"(?<ideographic>[{_IDEOGRAPHIC}][{_IDEOGRAPHIC}\p{{M}}]*)"
    rf"|(?<southeast_asian>[[{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]+)"
    rf"|(?<compound>{_PART}(?:[-‐‑_.&'’]?{_PART})*+)",
    regex.V1,
)
_PARTS = regex.compile(_PART, regex.V1)
_CLITIC = regex.compile(r"(?i)(?<=.)['’](?:s|re|ve|ll|d|m)$")
_CHARACTER = regex.compile(r"\X")
_LAST_SPACE = regex.compile(r"(?r)\s")

Span = tuple[int, int]


def windows(text: str) -> list[tuple[int, str]]:
    """A long text in pieces that end at a space if they have one, each with its offset."""
    found, start = [], 0
    while len(text) - start > _WINDOW:
        space = _LAST_SPACE.search(text, start, start + _WINDOW)
        end = space.end() if space else start + _WINDOW
        found.append((start, text[start:end]))
        start = end
    return [*found, (start, text[start:])]


def next_chunk(text: str, chunk: str, at: int) -> int:
    """Where it next stands by itself."""
    while True:
        at = text.index(chunk, at)
        end = at + len(chunk)
        if (not at or text[at - 1].isspace()) and (end == len(text) or text[end].isspace()):
            return at
        at = end


def parts(compound: str) -> list[Span]:
    compound = _CLITIC.sub("", compound)
    spans = [part.span() for part in _PARTS.finditer(compound)]
    is_checksum = len(spans) > _MOST_PARTS and compound.isalnum()
    return [(0, len(compound))] if is_checksum else spans


def joined(compound: str, parts: list[Span]) -> str:
    """A compound without its joints, if it has a few. 1-2 is not 12, so digits keep theirs."""
    whole = ""
    for start, end in parts if 1 < len(parts) <= _MOST_PARTS else ():
        between_digits = whole[-1:].isdigit() and compound[start].isdigit()
        whole += "-" * between_digits + compound[start:end]
    return whole


def dictionary_words(run: str) -> list[Span]:
    """By ICU's dictionaries."""
    from icu4py.breakers import WordBreaker

    spans, start = [], 0
    for word in WordBreaker(run, "en"):
        spans.append((start, start := start + len(word)))
    return spans


def grams(run: str, size: int) -> list[str]:
    """Each `size` characters in a row."""
    return [run[at : at + size] for at in range(len(run) - size + 1)]


def ideographic_terms(run: str) -> list[str]:
    """Each character in its usual form, followed by the pair that it starts."""
    usual = normalize("NFKC", run)
    terms = [""] * (2 * len(usual) - 1)
    terms[::2], terms[1::2] = usual, map(operator.add, usual, usual[1:])
    return terms


def ideographic_spans(run: str) -> Iterator[Span]:
    """Of those terms."""
    starts: Sequence[int] = range(len(run))
    if len(normalize("NFKC", run)) != len(run):  # A mark has joined its kana, or jamo a syllable.
        characters = _CHARACTER.finditer(run)
        starts = [each.start() for each in characters for _ in normalize("NFKC", each[0])]
    edges = [*starts, len(run), len(run)]
    for at in range(len(starts)):
        yield from ((edges[at], edges[at + 1]), (edges[at], edges[at + 2]))


def southeast_asian_spans(run: str) -> list[Span]:
    """Of each word, and of each three characters in a row."""
    return sorted({*dictionary_words(run), *zip(range(len(run)), range(3, len(run) + 1))})
