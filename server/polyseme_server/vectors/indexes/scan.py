"""Exact search: a scan of the int8 columns, with the few promising rows scored in full."""

import numpy as np

from polyseme_server.compute.primitives import read_only, storable
from polyseme_server.storage.matrix import Matrix, Projection
from polyseme_server.vectors.indexes import kernels
from polyseme_server.vectors.indexes.selection import NO_ROWS, Hits, Selection


class View(Projection):
    """A matrix's rows, under a projection."""

    def __init__(self, matrix: Matrix, dimensions: np.ndarray | None = None) -> None:
        super().__init__(matrix, dimensions)
        self.matrix = matrix
        self.geometry = (
            storable(matrix.vectors),
            read_only(matrix.norms),
            NO_ROWS if dimensions is None else dimensions,
            read_only(matrix.mean),
            matrix.gain,
        )

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        """Words as float32 unit vectors of this view; zeros for those that are never neighbors."""
        vectors, norms = self.matrix.vectors[rows], self.matrix.norms[rows]
        if self.dimensions is None:
            points = vectors / np.where(norms > 0, norms, 1)[:, None]
        else:
            points = self.project(vectors).astype(np.float32)
        points[norms == 0] = 0
        return points

    def rank(self, query: np.ndarray, candidates: np.ndarray, selection: Selection) -> Hits:
        """The best of some distinct rows for a float64 unit query."""
        heap = selection.heap()
        found = kernels.rank_rows(
            self.geometry, query, candidates, selection.row_filter(), heap.scores, heap.rows
        )
        return heap.first(found)

    def cost(self, count: int, passing: int) -> int:
        """The bytes that `search` reads: the columns of `count` rows, or the rows that pass."""
        return min(count * self.width, passing * self.matrix.vectors.strides[0])

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The true nearest rows to a float64 unit query."""
        count, mask = selection.count, selection.passing
        if mask is not None and self.cost(count, selection.passing_count()) < count * self.width:
            return self.rank(query, np.flatnonzero(mask[:count]), selection)
        matrix, heap = self.matrix, selection.heap()
        if self.dimensions is None:
            chosen, weights = np.arange(matrix.width), query * matrix.deviation
            offset = float(query @ matrix.mean)
        else:
            chosen, weights, offset = self.dimensions, query, 0.0
        found = kernels.scan_cosines(
            self.geometry,
            query,
            read_only(matrix.columns),
            read_only(matrix.steps),
            chosen,
            weights.astype(np.float32),
            offset,
            selection.count,
            selection.row_filter(),
            heap.scores,
            heap.rows,
        )
        return heap.first(found)
