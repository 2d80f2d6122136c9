"""Exact search among sense codes, on the list of words that each sense has."""

import numpy as np

from polyseme_server.compute.primitives import read_only, storable
from polyseme_server.storage.codes import Lists
from polyseme_server.vectors.indexes import kernels
from polyseme_server.vectors.indexes.selection import Hits, Selection

_BLOCK = 8192  # Rows whose float32 sums fit the first-level cache.


def top_of_sense(lists: Lists, sense: int, selection: Selection) -> Hits:
    """The words that have the sense most strongly."""
    entries, heap = slice(*lists.starts[sense : sense + 2].tolist()), selection.heap()
    weights = storable(lists.weights[entries])
    found = kernels.rank_list(
        read_only(lists.rows[entries]),
        weights,
        selection.count,
        selection.row_filter(),
        heap.scores,
        heap.rows,
    )
    return heap.first(found)


def nearest_codes(lists: Lists, code: np.ndarray, selection: Selection) -> Hits:
    """By cosine to a unit code, (senses,) float32, among words that share a sense with it."""
    senses, heap = np.flatnonzero(code), selection.heap()
    found = kernels.merge_lists(
        read_only(lists.rows),
        storable(lists.weights),
        read_only(lists.norms),
        lists.starts[senses],
        lists.starts[senses + 1],
        code[senses],
        selection.count,
        selection.row_filter(),
        heap.scores,
        heap.rows,
        np.zeros(_BLOCK, np.float32),
    )
    return heap.first(found)
