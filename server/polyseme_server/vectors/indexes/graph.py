"""A quantized graph over mapped files. A large space has one where that beats its lists."""

import numpy as np

from polyseme_server.compute.primitives import read_only
from polyseme_server.storage.folder import Data
from polyseme_server.vectors.indexes.graph_queue import MOST_SCORED
from polyseme_server.vectors.indexes.graph_walk import Effort, walk
from polyseme_server.vectors.indexes.products import Products
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection

# A build takes the least of these that is enough. See `Effort`.
MARGINS = tuple(np.geomspace(0.005, 0.5, 41).round(4).tolist())
_FIRST_LISTS, _LISTS_A_STEP = 2, 0.45
_MOST_HITS = 300
_LEAST_SHARE = 0.5  # of rows that pass. The walk goes through the others too.
_QUERIES_AT_ONCE = 64  # Their cosines to the centroids then stay in the cache.


class Graph:
    def __init__(self, data: Data, view: View, margin: float = 0) -> None:
        self._view, self._lift = view, Products(data, view).lift
        lists = data.array("graph_lists")
        # A build starts with the lists alone.
        edges = data.array("graph_edges") if data.has("graph_edges") else lists[:0]
        names = "graph_rotation", "ivf_centroids", "ivf_steps", "graph_starts"
        self._arrays = (*map(data.array, names), lists, read_only(edges))
        self._effort: Effort = margin, _FIRST_LISTS, _LISTS_A_STEP, MOST_SCORED

    def mapped_arrays(self) -> list[np.ndarray]:
        return list(self._arrays[-2:])

    def suits(self, selection: Selection) -> bool:
        least = _LEAST_SHARE * self._view.matrix.size
        return selection.k <= _MOST_HITS and selection.passing_count() >= least

    def search(
        self, queries: np.ndarray, selection: Selection, excluded: np.ndarray
    ) -> list[Hits | None]:
        """As `Ivf.search`. None for a query that took too long."""
        # The margin holds on average over ten hits or more, not for the best alone.
        k = selection.k
        rows, scores, has_ended = self.walk(queries, max(k, 10), selection, excluded, self._effort)
        return [
            Hits(rows[number, :k], scores[number, :k]) if ended else None
            for number, ended in enumerate(has_ended)
        ]

    def walk(
        self, queries: np.ndarray, k: int, among: Selection, excluded: np.ndarray, effort: Effort
    ) -> tuple[np.ndarray, np.ndarray, list[bool]]:
        """(queries, k) rows and scores, and whether each search came to its end."""
        count, has_ended = len(queries), []
        rows, scores = np.empty((count, k), np.int64), np.empty((count, k), np.float32)
        for start in range(0, count, _QUERIES_AT_ONCE):
            part = slice(start, start + _QUERIES_AT_ONCE)
            has_ended += walk(
                self._arrays,
                self._view.geometry,
                self._lift,
                effort,
                queries[part],
                among.count,
                excluded[part],
                among.row_filter()[1],
                scores[part],
                rows[part],
            ).tolist()
        return rows, scores, has_ended
