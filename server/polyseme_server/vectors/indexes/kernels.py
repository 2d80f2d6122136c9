"""The compiled loops of exact search. Each fills a `heap`.

Scores are summed in float64 and compared in float32, so that equal vectors tie.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import CACHE_LINE, RUN, Array, count_above, prefetch, widen
from polyseme_server.vectors.indexes.heap import offer, passes, sort
from polyseme_server.vectors.indexes.selection import RowFilter

_BLOCK = 512  # Rows scanned at a time. The next block of each column is fetched meanwhile.
AHEAD = 4  # Rows fetched before they are scored.
_SLACK = np.float32(1e-4)  # Covers float32 rounding in the bounds.

# What cosines are taken over: vectors, norms, dimensions (none for the source's own), mean, gain.
Geometry = tuple[Array, Array, Array, Array, Array]


@kernel
def prefetch_row(vectors: Array, row: int) -> None:
    """For rows that lie far apart, waiting for memory would take longer than the arithmetic."""
    for column in range(0, vectors.shape[1], CACHE_LINE // vectors.itemsize):
        prefetch(vectors, row * vectors.shape[1] + column)


@kernel
def cosine(geometry: Geometry, row: Any, query: Array) -> float:
    """To a unit query: over Z[dimensions] or, given none, over the source's own values."""
    vectors, _, dimensions, mean, gain = geometry
    vector, dot, square = vectors[row], 0.0, 0.0
    if len(dimensions) == 0:
        for at in range(len(query)):
            value = np.float64(widen(vector[at]))
            dot += value * query[at]
            square += value * value
    for at in range(len(dimensions)):
        dimension = dimensions[at]
        value = (widen(vector[dimension]) - mean[dimension]) * gain[dimension]
        dot += value * query[at]
        square += value * value
    return np.float32(dot / np.sqrt(square) if square > 0 else -np.inf)  # type: ignore[return-value]


@kernel
def rank_rows(
    geometry: Geometry,
    query: Array,
    candidates: Array,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> int:
    """Rank distinct rows by cosine."""
    vectors, norms = geometry[:2]
    for at, row in enumerate(candidates):
        ahead = candidates[min(at + AHEAD, len(candidates) - 1)]
        prefetch(norms, ahead)
        prefetch_row(vectors, ahead)
        score = cosine(geometry, row, query)
        if score >= scores[0] and norms[row] > 0 and passes(row_filter, row):
            offer(scores, rows, score, row)
    return sort(scores, rows)


@kernel
def _prefetch_block(columns: Array, column: int, start: int) -> None:
    for ahead in range(start, start + _BLOCK, CACHE_LINE):
        prefetch(columns, column * columns.shape[1] + ahead)


@kernel
def _sum_columns(
    columns: Array, chosen: Array, weights: Array, start: int, dots: Array, squares: Array
) -> None:
    """For a block of rows, sum weight * code and code ** 2 over the chosen columns."""
    stop = start + len(dots)
    for at in range(len(dots)):
        dots[at] = squares[at] = 0
    whole = len(chosen) - len(chosen) % 4
    for first in range(0, whole, 4):  # Four at a time spares loads and stores of the sums.
        for column in chosen[first : first + 4]:
            _prefetch_block(columns, column, stop)
        w0, w1, w2, w3 = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
        c0, c1 = columns[chosen[first]][start:stop], columns[chosen[first + 1]][start:stop]
        c2, c3 = columns[chosen[first + 2]][start:stop], columns[chosen[first + 3]][start:stop]
        for at in range(len(dots)):
            a, b = np.float32(c0[at]), np.float32(c1[at])
            c, d = np.float32(c2[at]), np.float32(c3[at])
            dots[at] += w0 * a + w1 * b + w2 * c + w3 * d
            squares[at] += a * a + b * b + c * c + d * d
    for first in range(whole, len(chosen)):
        _prefetch_block(columns, chosen[first], stop)
        w0, c0 = weights[first], columns[chosen[first]][start:stop]
        for at in range(len(dots)):
            a = np.float32(c0[at])
            dots[at] += w0 * a
            squares[at] += a * a


@kernel
def scan_cosines(
    geometry: Geometry,
    query: Array,
    columns: Array,
    steps: Array,
    chosen: Array,
    weights: Array,
    offset: float,
    count: int,
    row_filter: RowFilter,
    scores: Array,
    rows: Array,
) -> int:
    """Rank the first `count` rows by cosine, exactly.

    The int8 columns give each row an upper bound, since no code is off by more than a half.
    Only rows whose bound reaches the worst score kept are read in full.
    `weights` and `offset` are the query in terms of Z.
    """
    vectors, norms, dimensions = geometry[:3]
    work, promising = np.empty((2, _BLOCK), np.float32), np.empty(_BLOCK, np.int64)
    dot_error = np.float32(0)
    for weight in weights:
        dot_error += abs(weight) * np.float32(0.5)
    # An error of length e turns a vector of length n by at most asin(e / n), which moves
    # a cosine by less than 1.5 e / n.
    turn = np.float32(0.75 * np.sqrt(len(chosen)))
    for start in range(0, count, _BLOCK):
        size = min(_BLOCK, count - start)
        bounds, squares = work[0][:size], work[1][:size]
        _sum_columns(columns, chosen, weights, start, bounds, squares)
        if len(dimensions):
            for at in range(size):
                length = np.sqrt(squares[at])
                bound = (bounds[at] + turn) / length
                bounds[at] = bound if length > turn else np.float32(2)
        else:
            step, norm = steps[start : start + size], norms[start : start + size]
            shift = np.float32(offset + abs(offset) * _SLACK)
            for at in range(size):
                bounds[at] = ((bounds[at] + dot_error) * step[at] + shift) / norm[at]
        floor, found = scores[0] - _SLACK, 0
        for first in range(0, size if count_above(bounds, floor) else 0, RUN):
            run = bounds[first : first + RUN]
            for at in range(first, first + len(run) if count_above(run, floor) else 0):
                if bounds[at] >= floor and passes(row_filter, start + at):
                    prefetch(norms, start + at)
                    prefetch_row(vectors, start + at)
                    promising[found] = at
                    found += 1
        for at in promising[:found]:
            if bounds[at] >= scores[0] - _SLACK and norms[start + at] > 0:
                offer(scores, rows, cosine(geometry, start + at, query), start + at)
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
