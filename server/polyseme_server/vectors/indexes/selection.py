"""What every index takes and gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from polyseme_server.compute.primitives import read_only

NO_ROWS = np.empty(0, np.int64)
_NO_MASK = read_only(np.empty(0, np.bool_))

# Which rows may be hits, as kernels take it: `excluded`, and `passing` or an empty array.
RowFilter = tuple[np.ndarray, np.ndarray]


class Hits(NamedTuple):
    """Best first."""

    rows: np.ndarray  # (found,) integers
    scores: np.ndarray  # (found,) float32

    def first(self, count: int) -> "Hits":
        return Hits(self.rows[:count], self.scores[:count])


@dataclass(slots=True)
class Selection:
    """How many rows are wanted, and which may be among them."""

    k: int
    count: int  # only rows below this
    excluded: np.ndarray = field(default_factory=lambda: NO_ROWS)  # sorted int64
    passing: np.ndarray | None = None  # (rows,) bool: only rows where it is true
    floor: float = -np.inf  # A scan gives only scores above this.
    is_for_entry: bool = False  # The query is a built entry's vector, here or in another shard.

    def row_filter(self) -> RowFilter:
        return self.excluded, _NO_MASK if self.passing is None else read_only(self.passing)

    def passing_count(self) -> int:
        """The rows below `count` that the mask lets through."""
        if self.passing is None:
            return self.count
        return int(np.count_nonzero(self.passing[: self.count]))

    def heap(self) -> Hits:
        """An empty heap for a kernel to fill."""
        size = min(self.k, self.count)
        rows, scores = np.empty(size, np.int64), np.empty(size, np.float32)
        rows.fill(-1)
        scores.fill(self.floor)
        return Hits(rows, scores)
