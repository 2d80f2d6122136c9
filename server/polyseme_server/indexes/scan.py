"""Exact search: a scan of the int8 columns, with the few promising rows scored in full."""

import math

import numpy as np

from polyseme_server.indexes import kernels
from polyseme_server.indexes.selection import NO_ROWS, Hits, Selection
from polyseme_server.indexes.walk import rank_linked_rows
from polyseme_server.primitives import read_only, storable
from polyseme_server.store.matrix import Matrix


class View:
    """What cosines are taken over: the source's values, or some dimensions of Z."""

    def __init__(self, matrix: Matrix, dimensions: np.ndarray | None = None) -> None:
        self.matrix = matrix
        self.dimensions = dimensions
        self.width = matrix.width if dimensions is None else len(dimensions)
        if dimensions is not None:
            self._mean, self._gain = matrix.mean[dimensions], matrix.gain[dimensions]
        self._geometry = (
            storable(matrix.vectors),
            read_only(matrix.norms),
            NO_ROWS if dimensions is None else dimensions,
            read_only(matrix.mean),
            matrix.gain,
        )

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Source vectors (..., matrix.width) as float64 unit vectors of this view, or zeros."""
        points = self._values(vectors)
        points /= np.sqrt(np.vecdot(points, points) + 1e-300)[..., None]
        return points

    def direction(self, vector: np.ndarray) -> np.ndarray | None:
        """As `project` for one vector, and quicker. None if it is zero here."""
        point = self._values(vector)
        square = float(point.dot(point))
        return point / math.sqrt(square) if square else None

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        """Words as float32 unit vectors of this view; zeros for those that are never neighbors."""
        points = self.project(self.matrix.vectors[rows]).astype(np.float32)
        points[self.matrix.norms[rows] == 0] = 0
        return points

    def rank(
        self, query: np.ndarray, candidates: np.ndarray, selection: Selection
    ) -> tuple[Hits, float]:
        """The best of some sorted rows for a float64 unit query, and their lowest cosine."""
        heap = selection.heap()
        found, lowest = kernels.rank_rows(
            self._geometry, query, candidates, selection.sieve(), heap.scores, heap.rows
        )
        return heap.first(found), lowest

    def walk(
        self, query: np.ndarray, candidates: np.ndarray, links: np.ndarray, selection: Selection
    ) -> tuple[Hits, float]:
        """As `rank`, among the candidates and the rows that `links` lead to from the best."""
        heap = selection.heap()
        found, lowest = rank_linked_rows(
            self._geometry, query, candidates, links, selection.sieve(), heap.scores, heap.rows
        )
        return heap.first(found), lowest

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The true nearest rows to a float64 unit query."""
        if selection.passing is not None:
            rows = np.flatnonzero(selection.passing[: selection.count])
            return self.rank(query, rows, selection)[0]
        matrix, heap = self.matrix, selection.heap()
        if self.dimensions is None:
            chosen, weights = np.arange(matrix.width), query * matrix.deviation
            offset = float(query @ matrix.mean)
        else:
            chosen, weights, offset = self.dimensions, query, 0.0
        found = kernels.scan_cosines(
            self._geometry,
            query,
            read_only(matrix.columns),
            read_only(matrix.steps),
            chosen,
            weights.astype(np.float32),
            offset,
            selection.count,
            selection.sieve(),
            heap.scores,
            heap.rows,
        )
        return heap.first(found)

    def _values(self, vectors: np.ndarray) -> np.ndarray:
        if self.dimensions is None:
            return vectors.astype(np.float64)
        return (vectors.take(self.dimensions, -1) - self._mean) * self._gain


def summarize(matrix: Matrix, rows: np.ndarray) -> np.ndarray:
    """(3, width): the mean, the variance and the share >= 0 of each dimension of Z[rows]."""
    summary = np.zeros((3, matrix.width))
    kernels.summarize_rows(storable(matrix.vectors), rows, matrix.mean, matrix.gain, summary)
    return summary
