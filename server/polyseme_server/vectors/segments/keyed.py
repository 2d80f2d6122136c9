"""The half of a segment that needs no vectors: its rows' keys and ranks, and which it holds."""

import copy
from bisect import bisect_left
from collections.abc import Sequence
from typing import Self

import numpy as np

from polyseme_server.storage.folder import Data
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.vocabulary import Vocabulary
from polyseme_server.vectors.indexes.selection import NO_ROWS


class KeyedRows:
    def __init__(self, data: Data) -> None:
        self.vocabulary = Vocabulary(data)
        self.size = self._row_count = len(self.vocabulary)
        ranks = data.array("ranks")  # (rows,) ascending
        self._ranks = None if ranks[-1] == self.size - 1 else ranks  # None: each row is its rank.
        # (rows,) bool, or None while true of all.
        self._is_held: np.ndarray | None = None
        self._exists: np.ndarray | None = None  # held, or replaced in a later segment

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

    def starting_with(self, prefix: str) -> np.ndarray:
        rows = self.vocabulary.starting_with(prefix)
        return self._ranks_of(rows if self._is_held is None else rows[self._is_held[rows]])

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

    def _held_from(self, start: int, most: int, among: np.ndarray | None = None) -> np.ndarray:
        """The first ranks held from `start` on, of all rows or `among` some that ascend.

        It reads about as many rows as it gives or finds hidden.
        """
        first, span = self._count_below(start), most
        if among is not None:
            first = int(among.searchsorted(first))
        last = self._row_count if among is None else len(among)
        while True:
            stop = min(first + span, last)
            rows = np.arange(first, stop) if among is None else among[first:stop]
            if self._is_held is not None:
                rows = rows[self._is_held[rows]]
            if len(rows) >= most or stop == last:
                return self._ranks_of(rows[:most])
            span *= 2

    def _count_below(self, rank: int | None) -> int:
        if rank is None:
            return self._row_count
        ranks = self._ranks
        return min(rank, self._row_count) if ranks is None else bisect_left(ranks.data, rank)

    def _row(self, rank: int) -> int:
        """As `_rows`. Most queries have one rank to look up, for which NumPy's set-up is slow."""
        row = self._count_below(rank)
        is_here = row < self._row_count and (self._ranks is None or self._ranks.data[row] == rank)
        return row if is_here else MISSING

    def _rows(self, ranks: np.ndarray) -> np.ndarray:
        """MISSING for a rank that was never here."""
        if self._ranks is None:
            return np.where(ranks < self._row_count, ranks, MISSING)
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
        mask = np.ones(self._row_count, np.bool_) if mask is None else mask.copy()
        mask[rows] = False
        mask.flags.writeable = False
        return mask
