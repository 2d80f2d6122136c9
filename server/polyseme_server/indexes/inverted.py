"""Exact search among sense codes, on the list of words that each sense has."""

import numpy as np

from polyseme_server.indexes import kernels
from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.primitives import storable
from polyseme_server.store.codes import Lists

_BLOCK = 8192


def top_of_sense(lists: Lists, sense: int, selection: Selection) -> Hits:
    """The words that have the sense most strongly."""
    entries, heap = slice(*lists.starts[sense : sense + 2].tolist()), selection.heap()
    weights = storable(lists.weights[entries])
    found = kernels.rank_list(
        lists.rows[entries], weights, selection.count, selection.excluded, heap.scores, heap.rows
    )
    return heap.first(found)


def nearest_codes(lists: Lists, code: np.ndarray, selection: Selection) -> Hits:
    """By cosine to a unit code, (senses,) float32, among words that share a sense with it."""
    senses, heap = np.flatnonzero(code), selection.heap()
    allowed = np.zeros(0 if selection.allowed is None else selection.count, np.bool_)
    if selection.allowed is not None:
        allowed[selection.allowed] = True
    found = kernels.merge_lists(
        lists.rows,
        storable(lists.weights),
        lists.norms,
        lists.starts[senses],
        lists.starts[senses + 1],
        code[senses],
        selection.count,
        allowed,
        selection.excluded,
        heap.scores,
        heap.rows,
        np.zeros(_BLOCK, np.float32),
    )
    return heap.first(found)
