"""Rankings worked out at build time, for the questions that are asked most."""

import numpy as np

from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.selection import Hits, Selection


class StoredRankings:
    def __init__(self, data: Data, name: str) -> None:
        self._rows = data.array(f"{name}_rows")  # (rankings, depth) int32, padded with -1
        self._scores = data.array(f"{name}_scores")  # (rankings, depth) float32

    def __len__(self) -> int:
        return len(self._rows)

    def get(self, number: int, selection: Selection) -> Hits | None:
        """None if there is no such ranking, or too little of it passes the selection."""
        k = selection.k
        if number >= len(self._rows) or k > self._rows.shape[1]:
            return None
        excluded, passing = set(selection.excluded.tolist()), selection.passing
        rows, scores = self._rows[number], self._scores[number]
        kept = [
            at
            for at, row in enumerate(rows.tolist())
            if 0 <= row < selection.count
            and row not in excluded
            and (passing is None or passing[row])
        ][:k]
        if len(kept) < k:
            return None
        return Hits(rows[:k], scores[:k]) if kept[-1] == k - 1 else Hits(rows[kept], scores[kept])


class RankingsWriter:
    def __init__(self, count: int, depth: int) -> None:
        self._rows = np.full((count, depth), -1, np.int32)
        self._scores = np.zeros((count, depth), np.float32)

    def put(self, number: int, hits: Hits) -> None:
        self._rows[number, : len(hits.rows)] = hits.rows
        self._scores[number, : len(hits.rows)] = hits.scores

    def save(self, draft: Draft, name: str) -> None:
        draft.save(f"{name}_rows", self._rows)
        draft.save(f"{name}_scores", self._scores)
