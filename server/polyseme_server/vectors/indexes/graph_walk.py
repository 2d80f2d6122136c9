"""The compiled search of a graph.

Rows wait in a queue, by their estimated scores. The best is scored exactly, and its neighbors join
the queue, until none is left within a margin of the worst hit. The more rows that took, the harder
the query is, and the more of the nearest lists join the queue too. Lists hold what edges miss, such
as both parts of a blend, and edges lead to hits whose lists are far down the order.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import inlined, kernel
from polyseme_server.compute.primitives import RUN, Array, byte_products, count_above, cutoff_for
from polyseme_server.vectors.indexes.graph_codes import (
    DEGREE,
    RoundedQuery,
    estimate,
    rotate,
    round_query,
)
from polyseme_server.vectors.indexes.graph_queue import (
    CAPACITY,
    Queue,
    new_queue,
    pop_best,
    push_block,
)
from polyseme_server.vectors.indexes.heap import offer, passes, sort
from polyseme_server.vectors.indexes.kernels import (
    DOT,
    EUCLIDEAN,
    Geometry,
    prefetch_row,
    similarity,
)
from polyseme_server.vectors.indexes.products import Lift
from polyseme_server.vectors.indexes.selection import RowFilter

_GROWTH = 8  # As for the lists' own rounds.
_BLOCKS_AHEAD = 8  # fetched before they are read
_HARD_STEPS = 50  # A search this long reads twice as many lists a step.
# Blocks that a round may read for each row that may be scored. Equal vectors share their lists, so
# a build would else take the square of their number.
_BLOCKS_A_ROW = 32

# The rotation; the centroids and their steps; each list's first block, then that of the longest
# rows, then the end; the lists' blocks; and each row's block of neighbors, once there are any.
Arrays = tuple[Array, ...]
# The margin, as a share of what the worst hit lacks of a perfect score; how many lists to read
# first; how many more for each row scored; and the most rows to score.
Effort = tuple[float, int, float, int]


@kernel
def _threshold(lift: Lift, square: float, worst: float, margin: float) -> Any:
    """The lowest estimate worth scoring. `square` is that of the query, from the center."""
    metric, _, unit, _ = lift
    if metric == EUCLIDEAN:
        return np.float32((square - (1 + margin) * worst**2) / 2)
    lacking = np.sqrt(square) * unit - worst
    # The longest rows outscore what `unit` allows.
    return np.float32(worst - margin * max(lacking, worst / 2 if metric == DOT else 1e-5))


@inlined
def _next_lists(cosines: Array, starts: Array, wanted: int) -> tuple[Array, Array]:
    """The blocks of the nearest lists left, and their centroids' cosines. Those get marked."""
    cutoff, count = np.float32(cutoff_for(cosines, -1.01, wanted)), 0
    blocks, bases = np.empty(starts[-1], np.int64), np.empty(starts[-1], np.float32)
    for first in range(0, len(cosines), RUN):
        run = cosines[first : first + RUN]
        for each in range(first, first + len(run) if count_above(run, cutoff) else 0):
            if cosines[each] >= cutoff:
                for block in range(starts[each], starts[each + 1]):
                    blocks[count], bases[count] = block, cosines[each]
                    count += 1
                cosines[each] = -np.inf
    return blocks[:count], bases[:count]


@inlined
def _lists_wanted(effort: Effort, scored: int, read: int, lacks_hits: bool) -> int:
    _, first_lists, lists_a_step, _ = effort
    wanted = first_lists + int(lists_a_step * scored * (1 + scored / _HARD_STEPS))
    return min(max(wanted, 2 * read * lacks_hits), max(_GROWTH * read, first_lists))


@inlined
def _search(
    arrays: Arrays,
    geometry: Geometry,
    lift: Lift,
    effort: Effort,
    query: Array,
    square: float,
    rounded: RoundedQuery,
    cosines: Array,
    queue: Queue,
    count: int,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> bool:
    """For one query, given its cosines to the centroids. False if it gave up."""
    starts, lists, edges = arrays[3:]
    metric, center, margin, most_scored = lift[0], lift[1], effort[0], effort[3]
    list_rows, list_factors = lists.view(np.int32), lists.view(np.float32)
    edge_rows, edge_factors = edges.view(np.int32), edges.view(np.float32)
    best_estimates, waiting, _ = queue
    estimates, threshold = np.empty(DEGREE, np.float32), np.float32(-np.inf)
    blocks, most_blocks = np.arange(starts[-2], starts[-1]), _BLOCKS_A_ROW * most_scored
    bases, scored, read = np.zeros(len(blocks), np.float32), 0, 0
    while True:
        size = 0
        for at, block in enumerate(blocks[:most_blocks]):
            prefetch_row(lists, blocks[min(at + _BLOCKS_AHEAD, len(blocks) - 1)])
            base = bases[at] * np.sqrt(square)
            estimate(lists, list_factors, block, rounded, base, estimates)
            if count_above(estimates, threshold):
                size = push_block(queue, size, list_rows, block, estimates, threshold)
        has_room = size < CAPACITY and len(blocks) <= most_blocks
        while size and best_estimates[0] > threshold and scored < most_scored:
            row, size, scored = waiting[0], pop_best(queue, size), scored + 1
            likely_next = waiting[0]
            prefetch_row(geometry[0], likely_next)
            prefetch_row(edges, likely_next)
            base = score = similarity(geometry, row, query)
            if score >= scores[0] and row < count and passes(row_filter, row):
                offer(scores, rows, score, row)
                if rows[0] >= 0:
                    threshold = _threshold(lift, square, scores[0], margin)
            if len(edges):
                if metric == EUCLIDEAN:
                    length = np.float64(similarity((*geometry[:4], EUCLIDEAN), row, center))
                    base = (square + length**2 - np.float64(score) ** 2) / 2
                estimate(edges, edge_factors, row, rounded, base, estimates)
                size = push_block(queue, size, edge_rows, row, estimates, threshold)
                has_room &= size < CAPACITY
                if waiting[0] != likely_next:
                    prefetch_row(geometry[0], waiting[0])
                    prefetch_row(edges, waiting[0])
        if scored == most_scored or not has_room:
            return False
        wanted = min(_lists_wanted(effort, scored, read, rows[0] < 0), len(cosines))
        if wanted <= 1.125 * read:  # A few more are not worth a round.
            return bool(rows[0] >= 0)
        blocks, bases = _next_lists(cosines, starts, wanted - read)
        read = wanted


@kernel
def walk(
    arrays: Arrays,
    geometry: Geometry,
    lift: Lift,
    effort: Effort,
    queries: Array,
    count: int,
    excluded: Array,
    passing: Array,
    scores: Array,
    rows: Array,
) -> Array:
    """Fill each query's `scores` and `rows`, best first. Gives whether each came to its end."""
    rotation, centroids, steps = arrays[:3]
    center = lift[1]
    centered, squares = np.empty(queries.shape), np.zeros(len(queries))
    for number in range(len(queries)):
        for at in range(len(center)):
            centered[number, at] = queries[number, at] - center[at]
            squares[number] += centered[number, at] ** 2
    rotated, products = rotate(rotation, centered), np.empty((len(queries), len(steps)), np.float32)
    byte_products(centroids, steps, centered, products)
    queue, has_ended = new_queue(), np.empty(len(queries), np.bool_)
    for number, square in enumerate(squares):
        cosines, best_scores, best_rows = products[number], scores[number], rows[number]
        for at in range(len(cosines)):
            cosines[at] *= np.float32(1 / np.sqrt(square + 1e-60))
        queue[2].fill(-1)
        best_scores.fill(-np.inf)
        best_rows.fill(-1)
        has_ended[number] = _search(
            arrays,
            geometry,
            lift,
            effort,
            queries[number],
            square,
            round_query(rotated[number]),
            cosines,
            queue,
            count,
            (excluded[number], passing),
            best_scores,
            best_rows,
        )
        sort(best_scores, best_rows)
    return has_ended
