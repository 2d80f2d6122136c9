"""Nearest rows through FAISS: it proposes candidates, and their exact cosines rank them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import faiss
import numpy as np

from polyseme_server.indexes.ivf import Effort, Ivf
from polyseme_server.indexes.ready import ReadyRankings
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.store.folder import Data

_CALIBRATED_ROWS = 13  # Ten neighbors, and the three words of an analogy.
# What the index's steps cost, in bytes of the exact scan.
_CANDIDATE_COST = 3000
_LIST_BYTE_COST = 2


class Flat:
    """For spaces too small to cluster."""

    kind = "Flat"

    def __init__(self, data: Data) -> None:
        points = data.array("flat_points")  # (size, width) unit rows
        self._index = faiss.IndexFlatIP(points.shape[1])
        self._index.add(points)

    def candidates(self, queries: np.ndarray, effort: Effort) -> np.ndarray:
        return self._index.search(queries.astype(np.float32), effort.candidates)[1]


class Index:
    def __init__(self, data: Data, view: View, effort: Effort) -> None:
        self.view = view
        self.effort = effort
        self.structure = Ivf(data) if effort.probes else Flat(data)
        self.ready: ReadyRankings | None = None  # the neighbors of the frequent words, by row

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The rows nearest to a float64 unit query of the view."""
        effort = self._effort(selection)
        if effort is None:
            return self.view.search(query, selection)
        return self._rank(query, self.structure.candidates(query[None], effort)[0], selection)

    def search_many(self, queries: np.ndarray, selections: Sequence[Selection]) -> list[Hits]:
        """As `search`, for (n, width) queries. FAISS reads a list once for all that want it."""
        groups: dict[Effort | None, list[int]] = defaultdict(list)
        for number, selection in enumerate(selections):
            groups[self._effort(selection)].append(number)
        hits = {n: self.view.search(queries[n], selections[n]) for n in groups.pop(None, [])}
        for effort, numbers in groups.items():
            assert effort is not None
            for n, rows in zip(numbers, self.structure.candidates(queries[numbers], effort)):
                hits[n] = self._rank(queries[n], rows, selections[n])
        return [hits[number] for number in range(len(selections))]

    def _rank(self, query: np.ndarray, candidates: np.ndarray, selection: Selection) -> Hits:
        candidates.sort()
        hits, lowest = self.view.rank(query, candidates, selection)
        # If every candidate was needed, or ties with the last one kept, more may lie beyond them.
        if len(hits.rows) < selection.k or hits.scores[-1] <= lowest:
            return self.view.search(query, selection)
        return hits

    def _effort(self, selection: Selection) -> Effort | None:
        """The calibrated effort, scaled to the selection; None where exact search costs less."""
        size, count = self.view.matrix.size, selection.count
        wanted = selection.k + len(selection.excluded)
        if selection.allowed is not None or wanted >= count:
            return None
        depth = max(1.0, wanted / _CALIBRATED_ROWS)
        candidates = min(round(self.effort.candidates * depth), 2 * size)
        if isinstance(self.structure, Flat):
            return Effort(candidates) if count == size else None
        # Deeper results, and those among fewer words, lie in lists further from the query.
        factor = (depth * size / count) ** 0.5
        probes = min(self.effort.probes * factor / 2, self.structure.lists)  # for a usual query
        cost = probes * self.structure.bytes_per_list * _LIST_BYTE_COST
        cost += candidates * _CANDIDATE_COST
        if cost > count * self.view.width and (depth > 1 or count < size):
            return None
        below = count if count < size else 0
        spread = self.effort.spread * (size / count) ** 0.1
        return Effort(candidates, self.effort.probes, spread, self.effort.familiar, factor, below)


def open_index(data: Data, view: View, info: dict[str, Any]) -> Index:
    effort = Effort(info["candidates"], info["probes"], info["spread"], info["familiar"])
    index = Index(data, view, effort)
    if info["ready_words"]:
        index.ready = ReadyRankings(data, "neighbors")
    return index
