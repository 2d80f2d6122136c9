"""Where a long text is cut into passages."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import regex

from polyseme_server.documents.text import segments
from polyseme_server.documents.text.segments import Span

PASSAGE_LENGTH = 1000  # characters, at most

_LEAST_SHARE = 4  # A passage fills a quarter of its room, or ends at a lesser edge.
_CLOSERS = r"""["'”’»)\]」』）]*"""
_ABBREVIATION = r"\b(?:\p{L}|Mrs?|Ms|Dr|St|Prof|vs|Fig|No|Nr|ca|bzw)"
# The best kind first. Each finds its last place, and ends where the next passage may start.
_EDGES = [
    regex.compile(f"(?r){edge}")
    for edge in (
        r"(?m)\n(?<!^#.*\n+)(?=#{1,6} )",  # before a Markdown heading that follows no other
        r"\n[^\S\n]*\n",
        rf"(?:(?<!{_ABBREVIATION})\.|[!?…؟۔।։።។။]){_CLOSERS}\s(?!\s*\p{{Ll}})|[。！？]+{_CLOSERS}",
        r"\n",
        r"[.!?,;:،]\s|[，；：、]",
        r"\s",
    )
]
_CHARACTER = regex.compile(r"\S")


class Place(NamedTuple):
    """Where a passage is. Offsets count code points."""

    field: int  # among the collection's text fields
    start: int
    end: int


def joined(texts: Sequence[str]) -> str:
    """A short document's texts as the one text that models read."""
    return "\n".join(filter(None, texts))


def cut_document(texts: Sequence[str], readable_length: Callable[[str], int] = len) -> list[Place]:
    """The passages of each text. A short document has none, as it is read whole."""
    whole = joined(texts)
    if len(whole) <= PASSAGE_LENGTH and readable_length(whole) == len(whole):
        return []
    return [
        Place(field, *span)
        for field, text in enumerate(texts)
        for span in cut(text, readable_length)
    ]


def cut(text: str, readable_length: Callable[[str], int] = len) -> Iterator[Span]:
    """Passages in order. They do not overlap, and only white space lies between them.

    `readable_length` tells how much of a text an encoder reads.
    """
    end = 0
    while first := _CHARACTER.search(text, end):
        start = first.start()
        room = max(readable_length(text[start : start + PASSAGE_LENGTH]), 1)
        window = text[start : start + room + 10]  # An edge is told by what follows it too.
        length = room if start + room >= len(text) else _last_edge(window, room)
        end = start + len(window[:length].rstrip())
        yield start, end


def _last_edge(window: str, room: int) -> int:
    least = room // _LEAST_SHARE
    for edge in _EDGES if "#" in window else _EDGES[1:]:  # The first is slow to miss.
        found = edge.search(window, least)
        while found and len(window[: found.end()].rstrip()) > room:
            found = edge.search(window, least, found.start())
        if found:
            return found.end()
    word_ends = [end for _, end in segments.dictionary_words(window) if least < end <= room]
    return word_ends[-1] if word_ends else room
