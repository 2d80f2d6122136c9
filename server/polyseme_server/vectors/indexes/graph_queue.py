"""The rows that wait to be scored in a search of a graph, and those that have been."""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array

CAPACITY = 32_768
MOST_SCORED = 6000  # By then the lists or a scan would have been as quick.
_SET_PLACES = 8192  # a power of two, above that

# A heap of estimates with the best at its root; its rows; and a hash set of the rows scored.
Queue = tuple[Array, Array, Array]


@kernel
def new_queue() -> Queue:
    """Fill its set with -1 before each search. Callers keep the heap's size."""
    estimates, rows = np.empty(CAPACITY, np.float32), np.empty(CAPACITY, np.int64)
    return estimates, rows, np.empty(_SET_PLACES, np.int32)


@kernel
def _place(scored: Array, row: Any) -> int:
    """Where the set has the row, or has -1."""
    at = (np.int64(row) * 2654435761 >> 12) & (_SET_PLACES - 1)
    while scored[at] != row and scored[at] >= 0:
        at = (at + 1) & (_SET_PLACES - 1)
    return int(at)


@kernel
def push_block(
    queue: Queue, size: int, blocks: Array, block: int, block_estimates: Array, threshold: Any
) -> int:
    """Add a block's new rows that are estimated above the threshold. Gives the new size.

    `blocks` is int32. A row may wait several times, so its luckiest estimate counts.
    """
    estimates, rows, scored = queue
    for place in range(len(block_estimates)):
        estimate, row = block_estimates[place], blocks[block, place]
        if estimate > threshold and size < CAPACITY and scored[_place(scored, row)] < 0:
            at, size = size, size + 1
            while at and estimates[(at - 1) >> 1] < estimate:
                parent = (at - 1) >> 1
                estimates[at], rows[at], at = estimates[parent], rows[parent], parent
            estimates[at], rows[at] = estimate, row
    return size


@kernel
def pop_best(queue: Queue, size: int) -> int:
    """Count the root's row as scored, and bring up the best that is not. Gives the new size."""
    estimates, rows, scored = queue
    scored[_place(scored, rows[0])] = rows[0]
    while size and scored[_place(scored, rows[0])] >= 0:
        size -= 1
        estimate, row, at = estimates[size], rows[size], 0
        while 2 * at + 1 < size:
            child = 2 * at + 1
            child += estimates[child + 1] > estimates[child]
            if estimates[child] <= estimate:
                break
            estimates[at], rows[at], at = estimates[child], rows[child], child
        estimates[at], rows[at] = estimate, row
    return size
