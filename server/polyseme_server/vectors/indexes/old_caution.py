"""The caution for an index of format 1, which was calibrated in terms that are gone."""

import numpy as np

from polyseme_server.vectors.indexes.ivf import CAUTIONS, Ivf
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Selection
from polyseme_server.vectors.indexes.stored import StoredRankings

_WORDS = 400
_AGREEMENT = 0.994  # The stored neighbors miss a hundredth, and a search mostly the same ones.


def infer_caution(view: View, lists: Ivf, neighbors: StoredRankings) -> float:
    """The least at which a search finds the stored neighbors of some words."""
    selection = Selection(10, view.matrix.size)
    spaced = range(0, len(neighbors), 1 + len(neighbors) // _WORDS)
    stored = {row: hits for row in spaced if (hits := neighbors.get(row, selection))}
    rows = np.array(list(stored), np.int64)
    queries = view.project(view.matrix.vectors[rows])

    def agrees(caution: float) -> bool:
        found = lists.search(queries, selection, rows[:, None].copy(), caution)
        missed = sum(
            np.mean(hits.scores < known.scores[-1] - 1e-6)
            for hits, known in zip(found, stored.values())
            if hits
        )
        return bool(missed <= (1 - _AGREEMENT) * len(rows))

    return next(filter(agrees, CAUTIONS), CAUTIONS[-1])
