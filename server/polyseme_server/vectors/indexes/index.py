"""Nearest rows by the cheapest way that finds them: a stored ranking, IVF lists, or the scan."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from polyseme_server.storage.folder import Data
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
    effort: float = 0.0  # The higher, the more lists a search reads.

    def mapped_arrays(self) -> list[np.ndarray]:
        """What searches jump about in, beside the matrix. Valid while this index lives."""
        return [self.lists.mapped_bytes()] if self.lists else []

    def stored_neighbors(self, row: int, selection: Selection) -> Hits | None:
        """A row's neighbors, without itself, if enough of those stored pass the selection."""
        return self.neighbors.get(row, selection) if self.neighbors else None

    def search(self, query: np.ndarray, selection: Selection) -> Hits:
        """The rows nearest to a projected query."""
        if not self.lists:
            return self.view.search(query, selection)
        (hits,) = self.lists.search(query[None], selection, selection.excluded[None], self.effort)
        return hits or self.view.search(query, selection)

    def search_many(self, queries: np.ndarray, selections: Sequence[Selection]) -> list[Hits]:
        """As `search`, for (n, width) queries. FAISS reads a list once for all that want it."""
        if not self.lists:
            return [self.view.search(*each) for each in zip(queries, selections)]
        found: dict[int, Hits | None] = {}
        for numbers in _batches(selections):
            excluded = np.array([selections[number].excluded for number in numbers])
            hits = self.lists.search(
                queries[numbers], selections[numbers[0]], excluded, self.effort
            )
            found.update(zip(numbers, hits))
        return [
            found[number] or self.view.search(queries[number], selection)
            for number, selection in enumerate(selections)
        ]


def open_index(data: Data, view: View, info: dict[str, Any]) -> Index:
    """`info` is what `write_index` gave."""
    if info["kind"] == FLAT:
        return Index(view)
    return Index(view, Ivf(data, view), StoredRankings(data, "neighbors"), info["effort"])


def _batches(selections: Sequence[Selection]) -> Iterable[list[int]]:
    """The numbers of selections that differ only in which rows they exclude."""
    alike = defaultdict(list)
    for number, each in enumerate(selections):
        rows = each.count, len(each.excluded), id(each.passing)
        alike[each.k, each.is_for_entry, rows].append(number)
    return alike.values()
