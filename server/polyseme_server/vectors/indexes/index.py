"""Nearest rows by the cheapest way to find them: a stored ranking, a graph, lists, or the scan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polyseme_server.storage.folder import Data
from polyseme_server.vectors.indexes.graph import Graph
from polyseme_server.vectors.indexes.ivf import Ivf
from polyseme_server.vectors.indexes.rankings import StoredRankings
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection

FLAT = "Flat"  # The kind of an index that has no lists: every search is a scan.


@dataclass(frozen=True, eq=False)
class Index:
    view: View
    lists: Ivf | None = None
    neighbors: StoredRankings | None = None  # of single rows
    effort: float | None = 0.0  # The higher, the more lists a search reads. None for no lists.
    graph: Graph | None = None

    def mapped_arrays(self) -> list[np.ndarray]:
        """What searches jump about in, beside the matrix. Valid while this index lives."""
        of_graph = self.graph.mapped_arrays() if self.graph else []
        return [self.lists.mapped_bytes(), *of_graph] if self.lists else []

    def stored_neighbors(self, row: int, selection: Selection) -> Hits | None:
        """A row's neighbors, without itself, if enough of those stored pass the selection."""
        return self.neighbors.get(row, selection) if self.neighbors else None

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The rows nearest to a projected query."""
        (hits,) = self.search_alike(query[None], selection, selection.excluded[None])
        return hits or self.view.search(query, selection)

    def search_many(self, queries: np.ndarray, selections: Sequence[Selection]) -> list[Hits]:
        """As `search`, for (n, width) queries. They share the reading of centroids and lists."""
        found: dict[int, Hits | None] = {}
        for numbers in _batches(selections):
            excluded = np.array([selections[number].excluded for number in numbers])
            hits = self.search_alike(queries[numbers], selections[numbers[0]], excluded)
            found.update(zip(numbers, hits))
        return [
            found[number] or self.view.search(queries[number], selection)
            for number, selection in enumerate(selections)
        ]

    def search_alike(
        self,
        queries: np.ndarray,
        selection: Selection,
        excluded: np.ndarray,
        most_bytes: float = np.inf,
    ) -> list[Hits | None]:
        """As `Ivf.search`. None for those that are left to the scan."""
        found: list[Hits | None] = [None] * len(queries)
        if self.graph and self.graph.suits(selection):
            found = self.graph.search(queries, selection, excluded)
        left = [number for number, hits in enumerate(found) if hits is None]
        if left and self.lists and self.effort is not None:
            if len(left) < len(queries):
                queries, excluded = queries[left], excluded[left]
            others = self.lists.search(queries, selection, excluded, self.effort, most_bytes)
            for number, hits in zip(left, others):
                found[number] = hits
        return found


def open_index(data: Data, view: View, info: dict[str, Any]) -> Index:
    """`info` is what `write_index` gave."""
    if info["kind"] == FLAT:
        return Index(view)
    graph = Graph(data, view, info["margin"]) if "margin" in info else None
    return Index(view, Ivf(data, view), StoredRankings(data, "neighbors"), info["effort"], graph)


def _batches(selections: Sequence[Selection]) -> Iterable[list[int]]:
    """The numbers of selections that differ only in which rows they exclude."""
    alike = defaultdict(list)
    for number, each in enumerate(selections):
        rows = each.count, len(each.excluded), id(each.passing)
        alike[each.k, each.is_for_entry, rows].append(number)
    return alike.values()
