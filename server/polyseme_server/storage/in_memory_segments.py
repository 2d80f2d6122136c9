"""Recent writes in memory: a draft for laying them out as a build does, and when to merge them.

They are kept as a few segments of falling size. A write adds a small one, and those of like size
are merged, so a row is copied only a few times however many are written.
"""

import io
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.compute.primitives import read_only
from polyseme_server.storage.array_file import ArrayFile
from polyseme_server.storage.publish import Draft

_GROWTH = 8  # Each segment is this many times the size of the next, or more.
_SMALLEST = 64  # Copying fewer rows costs less than laying out a segment does.
MOST_ROWS = 32_768  # Merging stops here, since a reader waits for it: about 0.2 s at width 300.


def merged_count(sizes: Sequence[int], added: int) -> int:
    """How many of the newest segments to merge with added rows. `sizes` has the oldest first."""
    for count, size in enumerate(reversed(sizes)):
        if size >= max(_GROWTH * added, _SMALLEST) or size + added > MOST_ROWS:
            return count
        added += size
    return len(sizes)


class MemoryDraft(Draft):
    def __init__(self) -> None:
        super().__init__(Path())
        self._arrays: dict[str, np.ndarray] = {}

    def has(self, name: str) -> bool:
        return name in self._arrays

    def shard_count(self) -> int:
        return 0

    def array(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def save(self, name: str, array: np.ndarray) -> None:
        self._arrays[name] = read_only(np.ascontiguousarray(array))

    def stream(self, name: str, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> ArrayFile:
        return _ArrayBuffer(self, name, dtype, row_shape)


class _ArrayBuffer(ArrayFile):
    def __init__(
        self, draft: MemoryDraft, name: str, dtype: DTypeLike, row_shape: tuple[int, ...]
    ) -> None:
        self._draft, self._name = draft, name
        super().__init__(buffer := io.BytesIO(), dtype, row_shape)
        self._buffer = buffer

    def _write_header(self, length: int) -> None:
        pass

    def _finish(self) -> None:
        values = np.frombuffer(self._buffer.getvalue(), self._dtype)
        self._draft.save(self._name, values.reshape(-1, *self._row_shape))
