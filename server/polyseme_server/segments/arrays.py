"""A segment whose entries are the rows of arrays, in rank order. It searches by brute force."""

import copy
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np

from polyseme_server.indexes.extremes import scan_dimension
from polyseme_server.indexes.inverted import nearest_codes, top_of_sense
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import NO_ROWS, Hits, Selection
from polyseme_server.segments.plan import (
    Goal,
    Nearest,
    NearestCode,
    Plan,
    Ranked,
    TopOfDimension,
    TopOfSense,
)
from polyseme_server.store.codes import Codes
from polyseme_server.store.fields import Fields
from polyseme_server.store.folder import Data
from polyseme_server.store.key_table import MISSING
from polyseme_server.store.matrix import Matrix
from polyseme_server.store.vocabulary import Vocabulary

_NO_HITS = Hits(NO_ROWS, NO_ROWS)


class ArraySegment:
    def __init__(self, data: Data, fields: Mapping[str, Any]) -> None:
        self._data = data
        self._opened_codes: Codes | None = None
        self.vocabulary = Vocabulary(data)
        self.matrix = Matrix(data)
        self.size = self.matrix.size
        self._view = View(self.matrix)
        self._fields = Fields(data, self.size, fields)
        # (rows,) ascending. None where each row's number is its rank, as it is in format 1.
        self._ranks = data.array("ranks") if data.has("ranks") else None
        if self._ranks is not None and self._ranks[-1] == self.size - 1:
            self._ranks = None
        # (rows,) bool, or None while true of all.
        self._is_held: np.ndarray | None = None
        self._exists: np.ndarray | None = None  # held, or replaced in a later segment

    def _codes(self) -> Codes:
        if self._opened_codes is None:
            self._opened_codes = Codes(self._data)
        return self._opened_codes

    def hiding(self, ranks: np.ndarray, deleted: np.ndarray) -> Self:
        rows = self._rows(ranks)
        if not (is_here := rows != MISSING).any():
            return self
        other = copy.copy(self)
        other._is_held = held = self._cleared(self._is_held, rows[is_here])
        other.size = int(np.count_nonzero(held))
        if (is_gone := is_here & deleted).any():
            other._exists = self._cleared(self._exists, rows[is_gone])
        return other

    def find_exact(self, keys: Sequence[str]) -> np.ndarray:
        return self._existing_ranks(self.vocabulary.find_exact(keys))

    def find_spellings(self, words: Sequence[str], forgiving: bool) -> np.ndarray:
        ranks = self._existing_ranks(self.vocabulary.find_spellings(words, forgiving))
        return ranks.view(np.uint64).min(axis=0).view(np.int64)  # So seen, MISSING is the highest.

    def close_spellings(self, word: str) -> list[tuple[int, int, str]]:
        matches = self.vocabulary.close_spellings(word, self._is_held)
        rows = np.array([row for _, row in matches], np.int64)
        edits = [count for count, _ in matches]
        return list(zip(edits, self._ranks_of(rows).tolist(), self.vocabulary.words(rows.tolist())))

    def aliases(self) -> list[tuple[str, int]]:
        spellings, rows = self.vocabulary.aliases()
        pairs = zip(spellings, self._existing_ranks(rows).tolist())
        return [(spelling, rank) for spelling, rank in pairs if rank != MISSING]

    def ranks(self, below: int | None = None) -> np.ndarray:
        count, held = self._count_below(below), self._is_held
        return self._ranks_of(np.arange(count) if held is None else np.flatnonzero(held[:count]))

    def holds(self, ranks: np.ndarray) -> np.ndarray:
        rows = self._rows(ranks)
        return rows != MISSING if self._is_held is None else (rows != MISSING) & self._is_held[rows]

    def keys(self, ranks: np.ndarray) -> list[str]:
        return self.vocabulary.words(self._own_rows(ranks).tolist())

    def vectors(self, ranks: np.ndarray) -> np.ndarray:
        return self.matrix.vectors.take(self._own_rows(ranks), 0).astype(np.float32, copy=False)

    def fields(self, ranks: np.ndarray) -> list[str]:
        return self._fields.as_json(self._own_rows(ranks).tolist())

    def codes(self, ranks: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return list(map(self._codes().of, self._own_rows(ranks).tolist()))

    def search(self, plans: Sequence[Plan]) -> list[Ranked]:
        return list(map(self._ranked, self._search(plans, self._selections(plans))))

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
                view = self._view if goal.dimensions is None else View(self.matrix, goal.dimensions)
                return view.search(goal.vector, selection)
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
            selection = Selection(plan.k, count, excluded, passing)
            if plan.allowed is not None:
                allowed = np.zeros(self.matrix.size, np.bool_)
                allowed[self._known_rows(plan.allowed)] = True
                selection.passing = _both(allowed, passing)
            yield selection

    def _count_below(self, rank: int | None) -> int:
        if rank is None:
            return self.matrix.size
        ranks = self._ranks
        return min(rank, self.matrix.size) if ranks is None else bisect_left(ranks.data, rank)

    def _row(self, rank: int) -> int:
        """As `_rows`. Most queries have one rank to look up, for which NumPy's set-up is slow."""
        row = self._count_below(rank)
        is_here = row < self.matrix.size and (self._ranks is None or self._ranks.data[row] == rank)
        return row if is_here else MISSING

    def _rows(self, ranks: np.ndarray) -> np.ndarray:
        """MISSING for a rank that was never here."""
        if self._ranks is None:
            return np.where(ranks < self.matrix.size, ranks, MISSING)
        rows = self._ranks.searchsorted(ranks)
        return np.where(self._ranks.take(rows, mode="clip") == ranks, rows, MISSING)

    def _known_rows(self, ranks: Sequence[int] | np.ndarray) -> np.ndarray:
        if not len(ranks):
            return NO_ROWS
        if len(ranks) == 1:
            return NO_ROWS if (row := self._row(ranks[0])) == MISSING else np.array([row])
        rows = self._rows(np.asarray(ranks, np.int64))
        return rows[rows != MISSING]

    def _own_rows(self, ranks: np.ndarray) -> np.ndarray:
        return ranks if self._ranks is None else self._ranks.searchsorted(ranks)

    def _ranks_of(self, rows: np.ndarray) -> np.ndarray:
        return rows if self._ranks is None else self._ranks[rows]

    def _existing_ranks(self, rows: np.ndarray) -> np.ndarray:
        """For rows that may be MISSING."""
        if self._ranks is None and self._exists is None:
            return rows
        exists = rows != MISSING if self._exists is None else (rows != MISSING) & self._exists[rows]
        return np.where(exists, self._ranks_of(rows), MISSING)

    def _cleared(self, mask: np.ndarray | None, rows: np.ndarray) -> np.ndarray:
        mask = np.ones(self.matrix.size, np.bool_) if mask is None else mask.copy()
        mask[rows] = False
        mask.flags.writeable = False
        return mask


def _both(new: np.ndarray, other: np.ndarray | None) -> np.ndarray:
    return new if other is None else np.logical_and(new, other, out=new)
