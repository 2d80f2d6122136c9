"""A long document's passages, stored so that a search reads only those that it needs.

They derive from the document, and follow it in the log, as records without a key:

    passages   the text, with the space that follows it; and its `Place`
    pages      each use of a term, in the order of the terms' hashes: those, then the places
    outline    the id and the other fields; where the passages and pages are; the first page

The engine knows where a document's outline is. A short document has none of these.
"""

import json
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np

from polyseme_server.documents.hashes import HASH
from polyseme_server.documents.passages import Place
from polyseme_server.storage.log import Batch, Log, Record, compact_json

OFFSET_BITS = 11  # of a use's place. They count the terms of a passage, and the others number it.

_PLACE = struct.Struct("<III")
_COUNTS = struct.Struct("<II")  # of passages, and of the pages after the first
_POSITION = np.dtype("<i8")
_PAGE_TERMS = 2048
_LONGEST_GAP = 100  # characters of space that are kept after a passage


class Outline:
    """What a search reads in place of a long document."""

    def __init__(self, log: Log, position: int) -> None:
        self._log, self._record = log, log.read(position)
        data = self._record.vector
        self.passage_count, pages = _COUNTS.unpack_from(data)
        table = np.frombuffer(data, _POSITION, self.passage_count + 1 + 2 * pages, _COUNTS.size)
        self.positions = table[: self.passage_count + 1]  # of the passages, and their end
        self._pages = table[self.passage_count + 1 :]  # their positions, then their first hashes
        self._first_page = data[_COUNTS.size + table.nbytes :]
        self._position = position

    def id_and_fields(self) -> tuple[str, dict[str, Any]]:
        """The fields are those that a hit has."""
        id_, fields = json.loads(self._record.fields)
        return id_, fields

    def passage(self, number: int) -> tuple[Place, str]:
        """The text runs on past the place's end, to the next passage if that is near."""
        record = self._log.read(int(self.positions[number]))
        return Place(*_PLACE.unpack(record.vector)), record.fields

    def uses(self, hashes: np.ndarray) -> np.ndarray:
        """(2, n) hashes in rising order, over their places. It has all uses of those given."""
        first = _columns(self._first_page)
        if not len(self._pages):
            return first
        positions, firsts = self._pages.reshape(2, -1)
        lows, highs = firsts.searchsorted(hashes, "left"), firsts.searchsorted(hashes, "right")
        wanted = {page for low, high in zip(lows, highs) for page in range(max(low, 1) - 1, high)}
        others = [self._log.read(int(positions[page])).vector for page in sorted(wanted)]
        return np.concatenate([first, *map(_columns, others)], axis=1)

    def sampled_terms(self) -> bytes:
        """The hashes of all its terms or, if they are very many, of those with the lowest."""
        return self._first_page[: len(self._first_page) // 2]

    def size(self) -> int:
        """The bytes that all of the document's derived records take."""
        return self._position + self._log.size(self._position) - int(self.positions[0])


def passage_texts(texts: Sequence[str], places: Sequence[Place]) -> list[str]:
    """As they are stored, each with the space that follows it."""
    found = []
    for place, following in zip(places, [*places[1:], None]):
        stop = following.start if following and following.field == place.field else place.end
        found.append(texts[place.field][place.start : min(stop, place.end + _LONGEST_GAP)])
    return found


def write_outline(
    batch: Batch,
    id_: str,
    fields: dict[str, Any],
    places: Sequence[Place],
    passages: Sequence[str],
    hashes: list[bytes],
) -> int:
    """The last three are aligned. Gives the outline's position."""
    positions = [
        batch.add(Record("", text, _PLACE.pack(*place))) for place, text in zip(places, passages)
    ]
    positions.append(batch.position)
    first, *pages = _pages(hashes)
    positions += [batch.add(Record("", vector=page.tobytes())) for page in pages]
    table = np.array(positions + [page[0, 0] for page in pages], _POSITION)
    data = _COUNTS.pack(len(places), len(pages)) + table.tobytes() + first.tobytes()
    return batch.add(Record("", compact_json([id_, fields]), data))


def _pages(passages: list[bytes]) -> list[np.ndarray]:
    """Of each passage's hashes. There is at least one."""
    sizes = np.array([len(hashes) // HASH.itemsize for hashes in passages])
    uses = np.frombuffer(b"".join(passages), HASH).astype("<u8") << 32
    offsets = np.arange(len(uses)) - (sizes.cumsum() - sizes).repeat(sizes)
    numbers = (np.arange(len(passages)) << OFFSET_BITS).repeat(sizes)
    uses |= (numbers + np.minimum(offsets, 2**OFFSET_BITS - 1)).view(np.uint64)
    uses.sort()
    columns = uses.view(HASH).reshape(-1, 2).T[::-1]
    return [columns[:, at : at + _PAGE_TERMS] for at in range(0, len(uses) or 1, _PAGE_TERMS)]


def _columns(page: bytes) -> np.ndarray:
    return np.frombuffer(page, HASH).reshape(2, -1)
