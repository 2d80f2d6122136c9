"""The compiled loops of exact search. Each fills a `heap`.

Scores are summed in float64 and compared in float32, so that equal vectors tie.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import CACHE_LINE, RUN, Array, count_above, prefetch, widen
from polyseme_server.methods.metric import Metric
from polyseme_server.vectors.indexes.heap import offer, passes, sort
from polyseme_server.vectors.indexes.selection import RowFilter

_BLOCK = 512  # Rows scanned at a time. The next block of each column is fetched meanwhile.
AHEAD = 4  # Rows fetched before they are scored.
_SLACK = np.float32(1e-4)  # Covers float32 rounding in the bounds.

COSINE, DOT, EUCLIDEAN = int(Metric.COSINE), int(Metric.DOT), int(Metric.EUCLIDEAN)

# What scores are taken over: the vectors; dimensions (none for all, as in the source); for each
# of those, what to subtract and then multiply by; and the metric.
Geometry = tuple[Array, Array, Array, Array, int]


@kernel
def prefetch_row(vectors: Array, row: int) -> None:
    """For rows that lie far apart, waiting for memory would take longer than the arithmetic."""
    for column in range(0, vectors.shape[1], CACHE_LINE // vectors.itemsize):
        prefetch(vectors, row * vectors.shape[1] + column)


@kernel
def similarity(geometry: Geometry, row: Any, query: Array) -> float:
    """A row's score. A cosine takes a unit query, and is -inf for a row of zeros."""
    vectors, dimensions, mean, gain, metric = geometry
    vector, dot, square = vectors[row], 0.0, 0.0
    away = 1.0 if metric == EUCLIDEAN else 0.0  # Then `square` is of the difference.
    if len(dimensions) == 0:
        for at in range(len(query)):
            value = np.float64(widen(vector[at])) - away * query[at]
            dot += value * query[at]
            square += value * value
    for at in range(len(dimensions)):
        value = (widen(vector[dimensions[at]]) - mean[at]) * gain[at] - away * query[at]
        dot += value * query[at]
        square += value * value
    if metric == COSINE:
        dot = dot / np.sqrt(square) if square > 0 else -np.inf
    return np.float32(0 - np.sqrt(square) if metric == EUCLIDEAN else dot)  # type: ignore[return-value]


@kernel
def offer_rows(
    geometry: Geometry,
    query: Array,
    candidates: Array,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> None:
    """Score distinct rows. The heap is left unsorted."""
    for at, row in enumerate(candidates):
        prefetch_row(geometry[0], candidates[min(at + AHEAD, len(candidates) - 1)])
        score = similarity(geometry, row, query)
        if score >= scores[0] and passes(row_filter, row):
            offer(scores, rows, score, row)


@kernel
def _prefetch_block(columns: Array, column: int, start: int) -> None:
    for ahead in range(start, start + _BLOCK, CACHE_LINE):
        prefetch(columns, column * columns.shape[1] + ahead)


@kernel
def _sum_columns(
    columns: Array, chosen: Array, weights: Array, start: int, dots: Array, squares: Array
) -> None:
    """For a block of rows, sum weights[0] * code and weights[1] * code ** 2 over chosen columns."""
    stop = start + len(dots)
    for at in range(len(dots)):
        dots[at] = squares[at] = 0
    whole = len(chosen) - len(chosen) % 4
    for first in range(0, whole, 4):  # Four at a time spares loads and stores of the sums.
        for column in chosen[first : first + 4]:
            _prefetch_block(columns, column, stop)
        w0, w1, w2, w3 = weights[0, first : first + 4]
        s0, s1, s2, s3 = weights[1, first : first + 4]
        c0, c1 = columns[chosen[first]][start:stop], columns[chosen[first + 1]][start:stop]
        c2, c3 = columns[chosen[first + 2]][start:stop], columns[chosen[first + 3]][start:stop]
        for at in range(len(dots)):
            a, b = np.float32(c0[at]), np.float32(c1[at])
            c, d = np.float32(c2[at]), np.float32(c3[at])
            dots[at] += w0 * a + w1 * b + w2 * c + w3 * d
            squares[at] += s0 * a * a + s1 * b * b + s2 * c * c + s3 * d * d
    for first in range(whole, len(chosen)):
        _prefetch_block(columns, chosen[first], stop)
        w0, s0, c0 = weights[0, first], weights[1, first], columns[chosen[first]][start:stop]
        for at in range(len(dots)):
            a = np.float32(c0[at])
            dots[at] += w0 * a
            squares[at] += s0 * a * a


@kernel
def _in_terms_of_z(
    geometry: Geometry, query: Array, mean: Array, deviation: Array
) -> tuple[Array, Any, Any]:
    """Weights for `_sum_columns`; what the means add; and the most that rounding can add.

    `mean` and `deviation` are those of the query's dimensions.
    """
    metric = geometry[4]
    is_standardized = metric == COSINE and len(geometry[1]) > 0
    weights, offset, size, error = np.empty((2, len(query)), np.float32), 0.0, 0.0, 0.0
    for at in range(len(query)):
        spread, center = (1.0, 0.0) if is_standardized else (deviation[at], mean[at])
        value = query[at] - center if metric == EUCLIDEAN else query[at]
        weights[0, at], weights[1, at] = value * spread, spread**2
        term = value * (value if metric == EUCLIDEAN else center)
        offset, size = offset + term, size + abs(term)
        error += spread**2 if metric == EUCLIDEAN or is_standardized else abs(value * spread)
    if metric == EUCLIDEAN or is_standardized:
        error = np.sqrt(error)
    offset += np.float64(_SLACK) * (-size if metric == EUCLIDEAN else size)
    return weights, np.float32(offset), np.float32(0.501 * error)


@kernel
def scan_rows(
    geometry: Geometry,
    query: Array,
    columns: Array,
    steps: Array,
    norms: Array,
    chosen: Array,
    mean: Array,
    deviation: Array,
    count: int,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> int:
    """Rank the first `count` rows exactly, over the `chosen` columns.

    The int8 columns give each row an upper bound, since no code is off by more than a half.
    Only rows whose bound reaches the worst score kept are read in full.
    """
    vectors, dimensions, metric = geometry[0], geometry[1], geometry[4]
    weights, offset, error = _in_terms_of_z(geometry, query, mean, deviation)
    work, promising = np.empty((2, _BLOCK), np.float32), np.empty(_BLOCK, np.int64)
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        bounds, squares = work[0][:size], work[1][:size]
        step, norm = steps[start : start + size], norms[start : start + size]
        _sum_columns(columns, chosen, weights, start, bounds, squares)
        if metric == EUCLIDEAN:
            for at in range(size):
                square = (np.float32(1) - _SLACK) * squares[at] * step[at] - bounds[at] - bounds[at]
                distance = np.sqrt(max(square * step[at] + offset, np.float32(0)))
                bounds[at] = error * step[at] - distance
        elif metric == DOT:
            for at in range(size):
                bounds[at] = (bounds[at] + error) * step[at] + offset
        elif len(dimensions):
            # An error of length e turns a vector of length n by at most asin(e / n), which moves
            # a cosine by less than 1.5 e / n.
            turn = np.float32(1.5) * error
            for at in range(size):
                length = np.sqrt(squares[at])
                bounds[at] = (bounds[at] + turn) / length if length > turn else np.float32(2)
        else:
            for at in range(size):
                bounds[at] = ((bounds[at] + error) * step[at] + offset) / norm[at]
        floor, found = scores[0], 0
        for first in range(0, size if count_above(bounds, floor) else 0, RUN):
            run = bounds[first : first + RUN]
            for at in range(first, first + len(run) if count_above(run, floor) else 0):
                if bounds[at] >= floor and passes(row_filter, start + at):
                    prefetch_row(vectors, start + at)
                    promising[found] = at
                    found += 1
        for at in promising[:found]:
            if bounds[at] >= scores[0] and (norm[at] > 0 or metric != COSINE):
                offer(scores, rows, similarity(geometry, start + at, query), start + at)
    return sort(scores, rows)


@kernel
def scan_values(
    vectors: Array,
    norms: Array,
    dimension: int,
    mean: float,
    gain: float,
    sign: float,
    codes: Array,
    steps: Array,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> int:
    """Rank rows by sign * value in one dimension. Its int8 `codes` rule out nearly all of them."""
    floor = np.float32(-np.inf)  # the worst score kept, in terms of Z
    direction, margin = np.float32(sign), np.float32(0.51)
    for start in range(0, len(codes), 256):
        code, step = codes[start : start + 256], steps[start : start + 256]
        promising = False
        for at in range(len(code)):
            promising |= (direction * np.float32(code[at]) + margin) * step[at] >= floor
        for at in range(len(code) if promising else 0):
            row = start + at
            bound = (direction * np.float32(code[at]) + margin) * step[at]
            if bound >= floor and passes(row_filter, row) and norms[row] > 0:
                offer(scores, rows, direction * widen(vectors[row, dimension]), row)
                if scores[0] > -np.inf:
                    floor = np.float32((scores[0] - sign * mean) * gain)
    return sort(scores, rows)


@kernel
def rank_list(
    list_rows: Array, weights: Array, count: int, row_filter: RowFilter, scores: Array, rows: Array
) -> int:
    """Rank one inverted list's words below row `count` by weight."""
    for at in range(len(list_rows)):
        if list_rows[at] >= count:
            break
        if widen(weights[at]) > scores[0] and passes(row_filter, list_rows[at]):
            offer(scores, rows, widen(weights[at]), np.int64(list_rows[at]))
    return sort(scores, rows)


@kernel
def merge_lists(
    list_rows: Array,
    weights: Array,
    norms: Array,
    cursors: Array,
    ends: Array,
    query: Array,
    count: int,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
    dots: Array,
) -> int:
    """Rank words below row `count` by cosine to a sparse unit query, if they share a sense with it.

    `cursors` (used up) and `ends` bound the list of each of the query's senses.
    `dots` is float32 zeros, as long as a block should be.
    """
    for start in range(0, count, len(dots)):
        size = min(len(dots), count - start)
        for sense in range(len(query)):
            at, end, weight = cursors[sense], ends[sense], query[sense]
            while at < end and list_rows[at] < start + size:
                dots[list_rows[at] - start] += weight * widen(weights[at])
                at += 1
            cursors[sense] = at
        for first in range(0, size, 64):
            dot = dots[first : min(first + 64, size)]
            norm = norms[start + first : start + first + len(dot)]
            floor = max(scores[0] - _SLACK, np.float32(0))
            promising = False
            for at in range(len(dot)):
                promising |= dot[at] > floor * norm[at]
            for at in range(len(dot) if promising else 0):
                row = start + first + at
                if dot[at] > floor * norm[at] and passes(row_filter, row):
                    offer(scores, rows, min(dot[at] / norm[at], np.float32(1)), row)
        for at in range(size):
            dots[at] = 0
    return sort(scores, rows)
