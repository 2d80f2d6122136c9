"""Exact search: a scan of the int8 columns, with the few promising rows scored in full."""

import numpy as np

from polyseme_server.compute.primitives import read_only, storable
from polyseme_server.methods.metric import Metric
from polyseme_server.storage.matrix import Matrix, Projection
from polyseme_server.vectors.indexes import heap, kernels
from polyseme_server.vectors.indexes.selection import NO_ROWS, Hits, Selection


class View(Projection):
    """A matrix's rows, under a projection."""

    def __init__(
        self, matrix: Matrix, dimensions: np.ndarray | None = None, metric: Metric | None = None
    ) -> None:
        super().__init__(matrix, dimensions, metric)
        self.matrix = matrix
        self._chosen = chosen = np.arange(matrix.width) if dimensions is None else dimensions
        self.mean, self.deviation = matrix.mean[chosen], matrix.deviation[chosen]
        zeros = np.zeros(self.width)
        # Distances are the same from any origin, and an index is more precise around the mean.
        self.center = self.mean if self.metric is Metric.EUCLIDEAN else zeros
        self.geometry: kernels.Geometry = (
            storable(matrix.vectors),
            NO_ROWS if dimensions is None else dimensions,
            self._mean if self.is_standardized else zeros,
            self._gain if self.is_standardized else zeros + 1,
            int(self.metric),
        )

    def queries(self, rows: np.ndarray | slice) -> np.ndarray:
        """Rows as float64 queries of this view; zeros for those that have no cosine."""
        queries = self.project(self.matrix.vectors[rows])
        if self.is_standardized:
            queries[self.matrix.norms[rows] == 0] = 0
        return queries

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        """As `queries`, but float32 and less the `center`."""
        if self.metric is Metric.COSINE and self.dimensions is None:
            norms = self.matrix.norms[rows]
            return self.matrix.vectors[rows] / np.where(norms > 0, norms, 1)[:, None]
        return (self.queries(rows) - self.center).astype(np.float32)

    def rank(self, query: np.ndarray, candidates: np.ndarray, selection: Selection) -> Hits:
        """The best of some distinct rows for a projected query."""
        if self.is_standardized:  # A vector of zeros is none in Z.
            candidates = candidates[self.matrix.norms[candidates] > 0]
        best = selection.heap()
        kernels.offer_rows(
            self.geometry, query, candidates, selection.row_filter(), best.scores, best.rows
        )
        return best.first(heap.sort(best.scores, best.rows))

    def cost(self, count: int, passing: int) -> int:
        """The bytes that `search` reads: the columns of `count` rows, or the rows that pass."""
        return min(count * self.width, passing * self.matrix.vectors.strides[0])

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The true nearest rows to a projected query."""
        count, mask = selection.count, selection.passing
        if mask is not None and self.cost(count, selection.passing_count()) < count * self.width:
            return self.rank(query, np.flatnonzero(mask[:count]), selection)
        matrix, best = self.matrix, selection.heap()
        found = kernels.scan_rows(
            self.geometry,
            query,
            read_only(matrix.columns),
            read_only(matrix.steps),
            read_only(matrix.norms),
            self._chosen,
            self.mean,
            self.deviation,
            count,
            selection.row_filter(),
            best.scores,
            best.rows,
        )
        return best.first(found)
