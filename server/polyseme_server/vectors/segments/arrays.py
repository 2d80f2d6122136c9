"""A segment whose entries are the rows of arrays, in rank order. It searches by brute force."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np

from polyseme_server.fields.filters import Column, KeyFilter
from polyseme_server.storage.codes import Codes
from polyseme_server.storage.fields import Fields
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import Matrix
from polyseme_server.vectors.indexes.cosmul import scan_cosmul
from polyseme_server.vectors.indexes.extremes import scan_dimension
from polyseme_server.vectors.indexes.inverted import nearest_codes, top_of_sense
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import NO_ROWS, Hits, Selection
from polyseme_server.vectors.segments.keyed import KeyedRows
from polyseme_server.vectors.segments.plan import (
    Cosmul,
    Goal,
    Nearest,
    NearestCode,
    Plan,
    Ranked,
    TopOfDimension,
    TopOfSense,
)

_NO_HITS = Hits(NO_ROWS, NO_ROWS)
_KEPT_FILTERS = 4


class ArraySegment(KeyedRows):
    def __init__(self, data: Data, fields: Mapping[str, Any]) -> None:
        super().__init__(data)
        self._data = data
        self._opened_codes: Codes | None = None
        self.matrix = Matrix(data)
        self._view = View(self.matrix)
        self._fields = Fields(data, self.size, fields)
        # Every page of a scan has the same filter, and would test every row again.
        self._passing_rows = lru_cache(_KEPT_FILTERS)(partial(_passing_rows, self._fields))

    def _codes(self) -> Codes:
        if self._opened_codes is None:
            self._opened_codes = Codes(self._data)
        return self._opened_codes

    def vectors(self, ranks: np.ndarray) -> np.ndarray:
        return self.matrix.vectors.take(self._own_rows(ranks), 0).astype(np.float32, copy=False)

    def scores(self, ranks: np.ndarray, query: np.ndarray) -> np.ndarray:
        return self.matrix.metric.scores(self.vectors(ranks), query)

    def fields(self, ranks: np.ndarray) -> list[str]:
        return self._fields.as_json(self._own_rows(ranks).tolist())

    def passing(self, tree: KeyFilter | None, start: int, most: int) -> np.ndarray:
        return self._held_from(start, most, None if tree is None else self._passing_rows(tree))

    def count(self, tree: KeyFilter) -> int:
        return int(np.count_nonzero(_both(self._fields.passing(tree), self._is_held)))

    def columns_in_use(self, columns: Sequence[Column]) -> list[Column]:
        return [column for column in columns if self._fields.is_in_use(column, self._is_held)]

    def commonest(self, column: Column, size: int) -> dict[str, int]:
        return self._fields.commonest(column, self._is_held, size)

    def codes(self, ranks: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(map(self._codes().of, self._own_rows(ranks).tolist()))

    def search(self, plans: Sequence[Plan]) -> list[Ranked]:
        return list(map(self._ranked, self._search(plans, self._selections(plans))))

    def for_one_call(self) -> Self:
        return self

    def expect(self, ranks: Callable[[], np.ndarray]) -> None:
        pass

    def _search(self, plans: Sequence[Plan], selections: Iterator[Selection]) -> list[Hits]:
        return [self._scan(plan.goal, selection) for plan, selection in zip(plans, selections)]

    def _ranked(self, hits: Hits) -> Ranked:
        rows = hits.rows.tolist()
        ranks = rows if self._ranks is None else self._ranks.take(hits.rows).tolist()
        return Ranked(self.vocabulary.words(rows), hits.scores.tolist(), ranks)

    def _scan(self, goal: Goal, selection: Selection) -> Hits:
        if not selection.count:
            return _NO_HITS
        match goal:
            case Nearest():
                is_own = goal.dimensions is None and goal.metric is self._view.metric
                view = self._view if is_own else View(self.matrix, goal.dimensions, goal.metric)
                return view.search(goal.vector, selection)
            case Cosmul():
                return scan_cosmul(self.matrix, goal.positive, goal.negative, selection)
            case TopOfDimension():
                return scan_dimension(self.matrix, goal.dimension, goal.lowest, selection)
            case NearestCode():
                return nearest_codes(self._codes().lists, goal.code, selection)
            case TopOfSense():
                return top_of_sense(self._codes().lists, goal.sense, selection)

    def _selections(self, plans: Sequence[Plan]) -> Iterator[Selection]:
        """Plans that follow each other with the very same filter share its mask."""
        tree, passing = None, self._is_held
        for plan in plans:
            if plan.filter is not tree:
                tree, passing = plan.filter, self._is_held
                if tree is not None:
                    passing = _both(self._fields.passing(tree), passing)
            count, excluded = self._count_below(plan.max_rank), self._known_rows(plan.excluded)
            own_rank = plan.goal.own_rank if isinstance(plan.goal, Nearest) else None
            # That is, for a built one, and not one added since.
            is_for_entry = own_rank is not None and self._count_below(own_rank) < self._row_count
            selection = Selection(plan.k, count, excluded, passing, plan.floor, is_for_entry)
            if plan.allowed is not None:
                allowed = np.zeros(self.matrix.size, np.bool_)
                allowed[self._known_rows(plan.allowed)] = True
                selection.passing = _both(allowed, passing)
            yield selection


def _passing_rows(fields: Fields, tree: KeyFilter) -> np.ndarray:
    return np.flatnonzero(fields.passing(tree))


def _both(new: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    return new if other is None else np.logical_and(new, other, out=new)
