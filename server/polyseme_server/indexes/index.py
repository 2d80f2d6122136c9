"""Nearest rows through FAISS: it proposes candidates, and their exact cosines rank them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import faiss
import numpy as np

from polyseme_server.indexes.ivf import Effort, Ivf
from polyseme_server.indexes.ready import ReadyRankings
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import NO_ROWS, Hits, Selection
from polyseme_server.store.folder import Data

_CALIBRATED_ROWS = 13  # Ten neighbors, and the three words of an analogy.
_WALKED_ROWS = 14  # The best so far, whose stored neighbors are tried.
# What the index's steps cost, in bytes of the exact scan.
_CANDIDATE_COST = 3000
_LIST_BYTE_COST = 2
_NO_HITS = Hits(NO_ROWS, NO_ROWS)


class Flat:
    """For spaces too small to cluster."""

    kind = "Flat"

    def __init__(self, data: Data) -> None:
        points = data.array("flat_points")  # (size, width) unit rows
        self._index = faiss.IndexFlatIP(points.shape[1])
        self._index.add(points)

    def candidates(self, queries: np.ndarray, effort: Effort) -> np.ndarray:
        return self._index.search(queries.astype(np.float32), effort.candidates)[1]


class Glance(NamedTuple):
    """A first search of a few lists. Where its neighbors are close, a full one would add little."""

    candidates: int
    probes: int
    margin: float  # the least that it must reach: see `Index.glance_at`


class Index:
    def __init__(self, data: Data, view: View, effort: Effort) -> None:
        self.view = view
        self.effort = effort
        self.structure = Ivf(data) if effort.probes else Flat(data)
        self.ready: ReadyRankings | None = None  # the neighbors of single words, by row
        self.glance: Glance | None = None  # It needs `ready`.

    def stored_neighbors(self, row: int, selection: Selection) -> Hits | None:
        """A row's neighbors, without itself, if enough of those stored pass the selection."""
        return self.ready.get(row, selection) if self.ready else None

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The rows nearest to a float64 unit query of the view."""
        effort = self._effort(selection)
        hits = effort and self._search_alike(query[None], [selection], effort)[0]
        return hits or self.view.search(query, selection)

    def search_many(
        self, queries: np.ndarray, selections: Sequence[Selection], *, may_scan: bool = True
    ) -> list[Hits]:
        """As `search`, for (n, width) queries. FAISS reads a list once for all that want it.

        Without `may_scan`, a query that needs the scan gets no hits.
        """
        groups: dict[Effort | None, list[int]] = defaultdict(list)
        for number, selection in enumerate(selections):
            groups[self._effort(selection)].append(number)
        hits: dict[int, Hits | None] = {}
        for effort, numbers in groups.items():
            if effort:
                alike = [selections[number] for number in numbers]
                hits.update(zip(numbers, self._search_alike(queries[numbers], alike, effort)))
        return [
            hits.get(n) or (self.view.search(queries[n], selection) if may_scan else _NO_HITS)
            for n, selection in enumerate(selections)
        ]

    def glance_at(
        self, queries: np.ndarray, selections: Sequence[Selection], glance: Glance
    ) -> list[tuple[Hits | None, float]]:
        """Each query's hits and margin: how close its tenth is, beside the lists left unread."""
        assert isinstance(self.structure, Ivf)
        effort = Effort(glance.candidates, glance.probes, familiar=self.effort.familiar)
        candidates, edges = self.structure.search(queries, effort)
        results = []
        for at, edge in enumerate(edges.tolist()):
            hits, tenth = self._walk(queries[at], candidates[at], selections[at])
            results.append((hits, tenth - edge / 2))
        return results

    def cost(self, effort: Effort) -> float:
        """Of a usual query, in bytes of the exact scan."""
        cost = float(effort.candidates * _CANDIDATE_COST)
        if isinstance(self.structure, Ivf):
            probes = min(effort.probes * effort.factor / 2, self.structure.lists)
            cost += probes * self.structure.bytes_per_list * _LIST_BYTE_COST
        return cost

    def _search_alike(
        self, queries: np.ndarray, selections: Sequence[Selection], effort: Effort
    ) -> list[Hits | None]:
        """None for a query that needs the scan."""
        is_usual = effort == self.effort
        found: list[Hits | None] = [None] * len(selections)
        if is_usual and (glance := self.glance):
            glances = self.glance_at(queries, selections, glance)
            found = [hits if margin >= glance.margin else None for hits, margin in glances]
        if left := [at for at, hits in enumerate(found) if not hits]:
            for at, rows in zip(left, self.structure.candidates(queries[left], effort)):
                if is_usual and self.ready:
                    found[at] = self._walk(queries[at], rows, selections[at])[0]
                else:
                    found[at] = self._rank(queries[at], rows, selections[at])
        return found

    def _walk(
        self, query: np.ndarray, candidates: np.ndarray, selection: Selection
    ) -> tuple[Hits | None, float]:
        """As `_rank`, with the stored neighbors of the best rows. Also gives the tenth's cosine."""
        assert self.ready
        wider = Selection(max(selection.k, _WALKED_ROWS), selection.count, selection.excluded)
        hits, lowest = self.view.walk(query, candidates, self.ready.rows, wider)
        scores, last = hits.scores.tolist(), selection.k - 1
        if len(scores) < wider.k or scores[last] <= lowest:
            return None, -np.inf
        return hits.first(selection.k), scores[max(last, 9)]

    def _rank(self, query: np.ndarray, candidates: np.ndarray, selection: Selection) -> Hits | None:
        """None if all candidates were needed or tie with the last one kept: more may lie beyond."""
        candidates.sort()
        hits, lowest = self.view.rank(query, candidates, selection)
        return hits if len(hits.rows) == selection.k and hits.scores[-1] > lowest else None

    def _effort(self, selection: Selection) -> Effort | None:
        """The calibrated effort, scaled to the selection; None where the scan serves better."""
        size, count, base = self.view.matrix.size, selection.count, self.effort
        wanted = selection.k + len(selection.excluded)
        if selection.passing is not None or wanted >= count:
            return None
        if isinstance(self.structure, Ivf) and base.candidates >= size:
            return None
        if wanted <= _CALIBRATED_ROWS and count == size:
            return base
        depth = max(1.0, wanted / _CALIBRATED_ROWS)
        candidates = min(round(base.candidates * depth), 2 * size)
        if isinstance(self.structure, Flat):
            return Effort(candidates) if count == size else None
        # Deeper results, and those among fewer words, lie in lists further from the query.
        effort = base._replace(
            candidates=candidates,
            spread=base.spread * (size / count) ** 0.1,
            factor=(depth * size / count) ** 0.5,
            below=count if count < size else 0,
        )
        return effort if self.cost(effort) < count * self.view.width else None


def open_index(data: Data, view: View, info: dict[str, Any]) -> Index:
    effort = Effort(info["candidates"], info["probes"], info["spread"], info["familiar"])
    index = Index(data, view, effort)
    if info["ready_words"]:
        index.ready = ReadyRankings(data, "neighbors")
    index.glance = info["glance"] and Glance(**info["glance"])
    return index
