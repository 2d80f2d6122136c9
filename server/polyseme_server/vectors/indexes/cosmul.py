"""Analogies by 3CosMul (Levy and Goldberg, 2014). It is no dot product, so every row is scored."""

import numpy as np

from polyseme_server.storage.matrix import Matrix, blocks
from polyseme_server.vectors.indexes.selection import Hits, Selection

_EPSILON = 1e-6  # as in gensim


def scan_cosmul(
    matrix: Matrix, positive: np.ndarray, negative: np.ndarray, selection: Selection
) -> Hits:
    """For (words, width) unit vectors."""
    count, words = selection.count, np.concatenate([positive, negative])
    norms, scores = matrix.norms[:count], np.empty(count, np.float32)
    with np.errstate(all="ignore"):  # Rows of zeros are left out below.
        for block in blocks(count, max(matrix.width, len(words))):
            nearness = (1 + words @ matrix.rows(block).T / norms[block]) / 2  # (words, rows)
            wanted, unwanted = np.split(nearness, [len(positive)])
            scores[block] = wanted.prod(axis=0) / (unwanted.prod(axis=0) + _EPSILON)

    passing = norms > 0 if selection.passing is None else (norms > 0) & selection.passing[:count]
    passing[selection.excluded[selection.excluded < count]] = False
    rows = np.flatnonzero(passing)
    if len(rows) > selection.k:
        rows = rows[scores[rows] >= np.partition(scores[rows], -selection.k)[-selection.k]]
    rows = rows[np.argsort(-scores[rows], kind="stable")[: selection.k]]
    return Hits(rows, scores[rows])
