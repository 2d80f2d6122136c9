"""The words inside a compound such as pre-order, XJ-9000, 64GB or getUserName."""

import itertools

import regex

from polyseme_server.documents.text.segments import LONGEST_WORD, PART, Span
from polyseme_server.language.unicode import normalize

_MOST_PARTS = 8  # More that touch are a checksum, and more words with hyphens are a sentence.
_MOST_CODE_PARTS = 32  # A UUID has up to so many.
_MOST_HUMPS = 3  # in a row that are found inside a longer name
_CLITIC = regex.compile(r"(?i)(?<=.)['’](?:s|re|ve|ll|d|m)$")
# get|User and HTTP|Server, but not the plural of URLs
_HUMP = regex.compile(r"(?<=\p{Ll})(?=\p{Lu})|(?<=\p{Lu})(?=\p{Lu}\p{Ll}{2})")


def parts(compound: str) -> list[Span]:
    """Its runs of letters and its numbers. A checksum among them stays whole."""
    if compound.isalpha():
        return [(0, len(compound))]
    if "'" in compound or "’" in compound:
        compound = _CLITIC.sub("", compound)
    spans = [part.span() for part in PART.finditer(compound)]
    if len(spans) <= _MOST_PARTS:
        return spans
    touching: list[list[Span]] = []
    for span in spans:
        if touching and touching[-1][-1][1] == span[0]:
            touching[-1].append(span)
        else:
            touching.append([span])
    kept = ([(run[0][0], run[-1][1])] if len(run) > _MOST_PARTS else run for run in touching)
    return list(itertools.chain.from_iterable(kept))


def has_number(text: str) -> bool:
    """Fractions such as ½ count."""
    return not text.isalpha() and any(map(str.isnumeric, text))


def joined(compound: str, spans: list[Span]) -> str:
    """Parts without their joints, or nothing for one or very many. 1-2 is not 12, so stays."""
    most = _MOST_CODE_PARTS if has_number(compound) else _MOST_PARTS
    whole = ""
    for start, end in spans if 1 < len(spans) <= most else ():
        between_numbers = whole[-1:].isnumeric() and compound[start].isnumeric()
        whole += "-" * between_numbers + compound[start:end]
    return whole


def joinings(compound: str, spans: list[Span]) -> list[tuple[str, Span]]:
    """The whole, joined. Of a code also each ending, so that KT550 starts a word of 71-KT550214."""
    whole, end = joined(compound, spans), spans[-1][1]
    if not whole:
        return []
    found = [(whole, (0, end))]
    for at in range(1, len(spans) - 1) if has_number(compound) else ():
        start = spans[at][0]
        follows_joint = start > spans[at - 1][1]
        starts_word = compound[start].isalpha() and len(spans) <= _MOST_PARTS
        if (follows_joint or starts_word) and end - start <= LONGEST_WORD:
            found.append((joined(compound, spans[at:]), (start, end)))
    return found


def humps(part: str) -> list[Span]:
    """The words of a name in camel case. Any other part is its only one."""
    if part[1:].islower() or part.isupper() or not part.isalpha() or len(part) > LONGEST_WORD:
        return [(0, len(part))]
    edges = [0, *(hump.start() for hump in _HUMP.finditer(part)), len(part)]
    return list(itertools.pairwise(edges))


def inner_words(part: str) -> list[tuple[str, Span]]:
    """What may be a word of its own, or not: Java in JavaScript, and the 7 and 8 of 7/8."""
    if part.isdigit():
        return []
    if part[0].isnumeric():
        numbers = normalize("NFKC", part).replace("⁄", "/").split("/")
        return [(number, (0, len(part))) for number in numbers if number and len(numbers) == 2]
    spans = humps(part)
    if len(spans) == 1:
        return []
    rows = [
        (spans[at][0], spans[at + size - 1][1])
        for size in range(1, min(_MOST_HUMPS + 1, len(spans)))
        for at in range(len(spans) - size + 1)
    ]
    return [(part[start:end], (start, end)) for start, end in rows if end - start > 1]


def is_dotted(text: str, start: int, end: int) -> bool:
    """Whether a word stands after one dot, as in .NET, ASP.NET and report.pdf."""
    before = text[max(start - 2, 0) : start]
    return before[-1:] == "." and before != ".." and end - start > 1 and text[start:end].isalpha()
