"""What every index takes and gives."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

NO_ROWS = np.empty(0, np.int64)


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
    allowed: np.ndarray | None = None  # sorted int64, all below `count`

    def heap(self) -> Hits:
        """An empty heap for a kernel to fill."""
        size = min(self.k, self.count)
        rows, scores = np.empty(size, np.int64), np.empty(size, np.float32)
        rows.fill(-1)
        scores.fill(-np.inf)
        return Hits(rows, scores)
