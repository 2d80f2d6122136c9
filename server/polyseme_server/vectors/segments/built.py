"""A segment on disk: mapped arrays, with indexes over them."""

import mmap
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from polyseme_server.compute.parallel import core_count, map_in_order
from polyseme_server.errors import NotFound
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import Matrix
from polyseme_server.storage.stored_subsets import StoredSubsets
from polyseme_server.vectors.indexes.extremes import Extremes
from polyseme_server.vectors.indexes.index import Index, open_index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection
from polyseme_server.vectors.segments.arrays import ArraySegment
from polyseme_server.vectors.segments.plan import Goal, Nearest, Plan, TopOfDimension
from polyseme_server.vectors.segments.segment import ShardState

_QUERIES_A_THREAD = 24  # at least, to pay for starting it


class BuiltSegment(ArraySegment):
    side_by_side, step_seconds = 1, 1.0

    def __init__(self, folder: Folder) -> None:
        super().__init__(folder, folder.info["fields"])
        self.index = open_index(folder, self._view, folder.info["index"])
        self.subsets = StoredSubsets(folder, partial(_open_subset, self.matrix))
        self._extremes = Extremes(folder, self.matrix)
        if folder.info["senses"]:  # Mapped now, since a newer version may clear the files.
            self._codes().lists  # noqa: B018

    def shard_states(self) -> list[ShardState]:
        return []

    def inspect(self) -> None:
        self.subsets.close_damaged()

    def touch_pages(self) -> None:
        """Read a byte of each page that searches jump to, or the first thousands would fault.

        The pages are the file cache's, shared by all workers.
        """
        for array in (self.matrix.vectors, self.matrix.columns, *self.index.mapped_arrays()):
            array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].max()

    def _search(self, plans: Sequence[Plan], selections: Iterator[Selection]) -> list[Hits]:
        """Plans that share an index are searched together."""
        found: list[Any] = []  # None until it has been searched for
        waiting: dict[Index, list[tuple[int, np.ndarray, Selection]]] = {}
        for plan, selection in zip(plans, selections):
            goal, hits = plan.goal, None
            index = self._index_for(goal) if plan.may_use_index and selection.count else None
            if index is None or not isinstance(goal, Nearest):
                found.append(self._scan(goal, selection))
                continue
            if goal.own_rank is not None and (row := self._held_row(goal.own_rank)) != MISSING:
                hits = index.stored_neighbors(row, selection)
            if hits is None:
                if len(plans) == 1:
                    return [index.search(goal.vector, selection)]
                waiting.setdefault(index, []).append((len(found), goal.vector, selection))
            found.append(hits)
        for index, searches in waiting.items():
            places, vectors, chosen = zip(*searches)
            for at, hits in zip(places, _search_on_all_cores(index, np.array(vectors), chosen)):
                found[at] = hits
        return found

    def _scan(self, goal: Goal, selection: Selection) -> Hits:
        if isinstance(goal, TopOfDimension) and selection.count:
            return self._extremes.top(goal.dimension, goal.lowest, selection)
        return super()._scan(goal, selection)

    def _index_for(self, goal: Goal) -> Index | None:
        assert isinstance(goal, Nearest)
        if goal.metric is not self.matrix.metric:
            return None
        if goal.subset is None:
            return self.index
        try:  # The subset may have been deleted or replaced since the plan was made.
            index = self.subsets.get(goal.subset, "subset.name")
        except NotFound:
            return None
        stored, wanted = index.view.dimensions, goal.dimensions
        assert stored is not None and wanted is not None
        return index if stored is wanted or np.array_equal(stored, wanted) else None

    def _held_row(self, rank: int) -> int:
        row = self._row(rank)
        return row if row == MISSING or self._is_held is None or self._is_held[row] else MISSING


def _search_on_all_cores(
    index: Index, queries: np.ndarray, selections: Sequence[Selection]
) -> list[Hits]:
    count = len(queries)
    if (threads := min(core_count(), count // _QUERIES_A_THREAD)) < 2:
        return index.search_many(queries, selections)
    parts = [slice(n * count // threads, (n + 1) * count // threads) for n in range(threads)]
    found = map_in_order(lambda part: index.search_many(queries[part], selections[part]), parts)
    return [hits for some in found for hits in some]


def _open_subset(matrix: Matrix, folder: Folder) -> Index:
    dimensions = np.array(folder.info["dimensions"], np.int64)
    return open_index(folder, View(matrix, dimensions), folder.info["index"])
