"""Where a text's words start and end.

A chunk is what stands between spaces. It holds compounds (pre-order, XJ-9000, 64GB), which have
parts, and runs of scripts that have no spaces between words.
"""

import itertools
from collections.abc import Iterator, Sequence

import regex

from polyseme_server.language.unicode import normalize

LONGEST_WORD = 64  # Characters. Longer runs, such as checksums, are found only whole.

_WINDOW = 1 << 16  # Characters: few enough that no step holds the GIL for long.
_IDEOGRAPHIC = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}ーｰﾞﾟ"  # Korean joins its particles.
_SOUTHEAST_ASIAN = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
UNSPACED = _IDEOGRAPHIC + _SOUTHEAST_ASIAN
_LETTER = rf"[\p{{L}}\p{{Nl}}\p{{No}}--[{UNSPACED}\p{{dt=Fraction}}]]"
# ½ and 3/16, but not the date 1/2/2024 or the season 2023/24
_FRACTION = r"\p{dt=Fraction}|(?<![\d/])\d\d?[/⁄](?:1[026]|32|64|[2-9])(?![\d/]|\.\d)"
_NUMBER = _FRACTION + r"|\d{1,3}(?:,\d{3}){1,9}+(?!\d)(?:\.\d+)?|\d+(?:\.\d+)*"
_PART = rf"(?:{_LETTER}[{_LETTER}\p{{M}}\xad\u200c\u200d]*(?:\+\+|#(?!\p{{L}}))?|{_NUMBER})"

RUN = regex.compile(
    rf"(?<ideographic>[{_IDEOGRAPHIC}][{_IDEOGRAPHIC}\p{{M}}]*)"
    rf"|(?<southeast_asian>[[{_SOUTHEAST_ASIAN}]&&[\p{{L}}\p{{M}}]]+)"
    rf"|(?<compound>{_PART}(?:[-‐‑_.&'’]?{_PART})*+)",
    regex.V1,
)
PART = regex.compile(_PART, regex.V1)
_CHARACTER = regex.compile(r"\X")
_LAST_SPACE = regex.compile(r"(?r)\s")

Span = tuple[int, int]


def windows(text: str) -> list[tuple[int, str]]:
    """A long text in pieces that end at a space if they have one, each with its offset."""
    if len(text) <= _WINDOW:
        return [(0, text)]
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


def ideographic_spans(run: str) -> Iterator[Span]:
    """Of each character in its usual form, and then of each pair."""
    starts: Sequence[int] = range(len(run))
    if len(normalize("NFKC", run)) != len(run):  # A mark has joined its kana, or jamo a syllable.
        characters = _CHARACTER.finditer(run)
        starts = [each.start() for each in characters for _ in normalize("NFKC", each[0])]
    edges = [*starts, len(run)]
    yield from itertools.pairwise(edges)
    yield from zip(edges, edges[2:])
