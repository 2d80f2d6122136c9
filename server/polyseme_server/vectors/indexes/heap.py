"""The heap that every compiled search fills.

It is the arrays `scores` and `rows`, with the worst entry at the root and row -1 in unused places.
Ties go to the lower row.
"""

from typing import Any

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array
from polyseme_server.vectors.indexes.selection import RowFilter


@kernel
def _sift(scores: Array, rows: Array, size: int, score: float, row: int) -> None:
    """Put an entry in the root's place among the first `size`, and restore the heap."""
    at = 0
    while 2 * at + 1 < size:
        child = 2 * at + 1
        other = child + 1
        if other < size and (
            scores[other] < scores[child]
            or (scores[other] == scores[child] and rows[other] > rows[child])
        ):
            child = other
        if score < scores[child] or (score == scores[child] and row >= rows[child]):
            break
        scores[at], rows[at] = scores[child], rows[child]
        at = child
    scores[at], rows[at] = score, row


@kernel
def passes(row_filter: RowFilter, row: Any) -> bool:
    excluded, passing = row_filter
    if len(passing) and not passing[row]:
        return False
    low, high = 0, len(excluded)
    while low < high:
        middle = (low + high) // 2
        if excluded[middle] == row:
            return False
        low, high = (middle + 1, high) if excluded[middle] < row else (low, middle)
    return True


@kernel
def holds(rows: Array, row: Any) -> bool:
    held = False
    for at in range(len(rows)):  # No early exit, so that it vectorises.
        held |= rows[at] == row
    return held


@kernel
def offer(scores: Array, rows: Array, score: Any, row: Any) -> None:
    """Keep the row if it beats the worst so far."""
    if score > scores[0] or (score == scores[0] and row < rows[0]):
        _sift(scores, rows, len(scores), score, row)


@kernel
def sort(scores: Array, rows: Array) -> int:
    """Order the heap best first, and count its entries."""
    found = len(scores)
    for size in range(len(scores) - 1, -1, -1):
        score, row = scores[0], rows[0]
        _sift(scores, rows, size, scores[size], rows[size])
        scores[size], rows[size] = score, row
        found -= row < 0
    return found
