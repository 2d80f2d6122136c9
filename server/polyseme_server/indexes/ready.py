"""Rankings worked out at build time, for the questions that are asked most."""

from collections.abc import Iterable

import numpy as np

from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.store.folder import Data
from polyseme_server.store.publish import Draft


class ReadyRankings:
    def __init__(self, data: Data, name: str) -> None:
        self._rows = data.array(f"{name}_rows")  # (rankings, depth) int32, padded with -1
        self._scores = data.array(f"{name}_scores")  # (rankings, depth) float32

    def get(self, number: int, selection: Selection) -> Hits | None:
        """None if there is no such ranking, or too little of it passes the selection."""
        k = selection.k
        if number >= len(self._rows) or k > self._rows.shape[1] or selection.allowed is not None:
            return None
        excluded = set(selection.excluded.tolist())
        rows, scores = self._rows[number], self._scores[number]
        kept = [
            at
            for at, row in enumerate(rows.tolist())
            if 0 <= row < selection.count and row not in excluded
        ][:k]
        if len(kept) < k:
            return None
        return Hits(rows[:k], scores[:k]) if kept[-1] == k - 1 else Hits(rows[kept], scores[kept])


def write_ready_rankings(draft: Draft, name: str, rankings: Iterable[Hits], depth: int) -> None:
    with (
        draft.stream(f"{name}_rows", np.int32, (depth,)) as rows,
        draft.stream(f"{name}_scores", np.float32, (depth,)) as scores,
    ):
        for hits in rankings:
            rows.append(hits.rows)
            scores.append(hits.scores)
            if missing := depth - len(hits.rows):
                rows.append(np.full(missing, -1))
                scores.append(np.zeros(missing))
