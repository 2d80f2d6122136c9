"""Walking from a search's best rows to their stored neighbors.

A word that the index missed is nearly always a neighbor of one that it found. Following those
links costs far less than reading enough lists to find it there.
"""

import numpy as np

from polyseme_server.indexes.heap import sort
from polyseme_server.indexes.kernels import Geometry, offer_rows
from polyseme_server.indexes.selection import Sieve
from polyseme_server.jit import kernel
from polyseme_server.primitives import Array, prefetch

_MOST_FOLLOWED = 8  # times the heap's size. Walks end by themselves long before.


@kernel
def _add_new(rows: Array, count: int, row: int) -> int:
    """Append to the first `count` rows, unless it is -1 or among them. Gives the new count."""
    known = row < 0
    for at in range(count):  # No early exit, so that it vectorises.
        known |= rows[at] == np.int32(row)
    rows[count] = row
    return count + (not known)


@kernel
def rank_linked_rows(
    geometry: Geometry,
    query: Array,
    candidates: Array,
    links: Array,
    sieve: Sieve,
    scores: Array,
    rows: Array,
) -> tuple[int, float]:
    """As `rank_rows`, and then the `links` of every row in the heap, until none is new.

    `links` is (first words, depth), padded with -1. The lowest cosine is of the candidates alone.
    """
    followed = np.empty(_MOST_FOLLOWED * len(rows), np.int32)
    seen = np.empty(len(candidates) + len(followed) * links.shape[1], np.int32)
    found = scored = chosen = 0
    for row in candidates:
        found = _add_new(seen, found, row)
    lowest = np.inf
    while scored < found:
        fresh = seen[scored:found]
        low = offer_rows(geometry, query, fresh, sieve, scores, rows)
        lowest, scored, done = lowest if scored else low, found, chosen
        for row in rows:
            if row < len(links) and chosen < len(followed):
                chosen = _add_new(followed, chosen, row)
                prefetch(links, row * links.shape[1])
        for row in followed[done:chosen]:
            for neighbor in links[row]:
                found = _add_new(seen, found, neighbor)
    return sort(scores, rows), lowest
