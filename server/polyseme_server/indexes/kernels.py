"""The compiled loops of the indexes.

They share one file because numba's cache notices changes only in a kernel's own file.

Each search fills a heap: the arrays `scores` and `rows`, with the worst entry at the root and
-inf in unused places. Scores are summed in float64 and compared in float32, so that equal vectors
tie, and ties go to the lower row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from polyseme_server.jit import kernel

Array = np.ndarray

_BLOCK = 4096  # Rows scanned at a time: their running sums stay in the first-level cache.
_SLACK = np.float32(1e-4)  # Covers float32 rounding in the bounds.


def storable(values: Array) -> Array:
    """Stored floats as kernels take them. numba has no float16, so those pass as their bits."""
    return values.view(np.uint16) if values.dtype == np.float16 else values


def _widening(typing_context: Any, value: Any) -> tuple[Any, Callable[..., Any]]:
    """A value of a `storable` array as float32."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        if value != types.uint16:
            return arguments[0]
        # Shifted into place, the bits are the float32 of the value times 2 ** -112.
        word = ir.IntType(32)
        bits = builder.shl(builder.sext(arguments[0], word), word(13))
        scaled = builder.bitcast(builder.and_(bits, word(0x8FFFE000 - 2**32)), ir.FloatType())
        return builder.fmul(scaled, ir.FloatType()(2.0**112))

    return types.float32(value), generate


_widen: Any = intrinsic(_widening)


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
def _offer(scores: Array, rows: Array, excluded: Array, score: Any, row: int) -> None:
    """Keep the row if it beats the worst so far and is not in `excluded`, which is sorted."""
    if score > scores[0] or (score == scores[0] and row < rows[0]):
        low, high = 0, len(excluded)
        while low < high:
            middle = (low + high) // 2
            if excluded[middle] == row:
                return
            low, high = (middle + 1, high) if excluded[middle] < row else (low, middle)
        _sift(scores, rows, len(scores), score, row)


@kernel
def _sort(scores: Array, rows: Array) -> int:
    """Order the heap best first, and count its entries."""
    found = len(scores)
    for size in range(len(scores) - 1, -1, -1):
        score, row = scores[0], rows[0]
        _sift(scores, rows, size, scores[size], rows[size])
        scores[size], rows[size] = score, row
        found -= score == -np.inf
    return found


@kernel
def _cosine(vector: Array, dimensions: Array, mean: Array, gain: Array, query: Array) -> float:
    """To a unit query: over Z[dimensions] or, given none, over the source's own values."""
    dot = square = 0.0
    if len(dimensions) == 0:
        for at in range(len(query)):
            value = np.float64(_widen(vector[at]))
            dot += value * query[at]
            square += value * value
    for at in range(len(dimensions)):
        dimension = dimensions[at]
        value = (_widen(vector[dimension]) - mean[dimension]) * gain[dimension]
        dot += value * query[at]
        square += value * value
    return np.float32(dot / np.sqrt(square) if square > 0 else -np.inf)  # type: ignore[return-value]


@kernel
def rank_rows(
    vectors: Array,
    norms: Array,
    dimensions: Array,
    mean: Array,
    gain: Array,
    query: Array,
    candidates: Array,
    excluded: Array,
    scores: Array,
    rows: Array,
) -> tuple[int, float]:
    """Rank sorted candidates by cosine, passing over -1 and repeats. Also gives their lowest."""
    lowest, previous = np.inf, -1
    for row in candidates:
        if row != previous and norms[row] > 0:
            previous = row
            score = _cosine(vectors[row], dimensions, mean, gain, query)
            lowest = min(lowest, score)
            _offer(scores, rows, excluded, score, row)
    return _sort(scores, rows), lowest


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
        w0, w1, w2, w3 = weights[first], weights[first + 1], weights[first + 2], weights[first + 3]
        c0, c1 = columns[chosen[first]][start:stop], columns[chosen[first + 1]][start:stop]
        c2, c3 = columns[chosen[first + 2]][start:stop], columns[chosen[first + 3]][start:stop]
        for at in range(len(dots)):
            a, b = np.float32(c0[at]), np.float32(c1[at])
            c, d = np.float32(c2[at]), np.float32(c3[at])
            dots[at] += w0 * a + w1 * b + w2 * c + w3 * d
            squares[at] += a * a + b * b + c * c + d * d
    for first in range(whole, len(chosen)):
        w0, c0 = weights[first], columns[chosen[first]][start:stop]
        for at in range(len(dots)):
            a = np.float32(c0[at])
            dots[at] += w0 * a
            squares[at] += a * a


@kernel
def scan_cosines(
    vectors: Array,
    norms: Array,
    dimensions: Array,
    mean: Array,
    gain: Array,
    query: Array,
    columns: Array,
    steps: Array,
    chosen: Array,
    weights: Array,
    offset: float,
    count: int,
    excluded: Array,
    scores: Array,
    rows: Array,
    work: Array,
) -> int:
    """Rank the first `count` rows by cosine, exactly.

    The int8 columns give each row an upper bound, since no code is off by more than a half.
    Only rows whose bound reaches the worst score kept are read in full.
    `weights` and `offset` are the query in terms of Z. `work` is (2, _BLOCK) float32.
    """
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
        floor = scores[0] - _SLACK
        for at in range(size):
            if bounds[at] >= floor and norms[start + at] > 0:
                score = _cosine(vectors[start + at], dimensions, mean, gain, query)
                _offer(scores, rows, excluded, score, start + at)
                floor = scores[0] - _SLACK
    return _sort(scores, rows)


def scan_workspace() -> Array:
    return np.empty((2, _BLOCK), np.float32)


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
    excluded: Array,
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
            if (direction * np.float32(code[at]) + margin) * step[at] >= floor and norms[row] > 0:
                _offer(scores, rows, excluded, direction * _widen(vectors[row, dimension]), row)
                if scores[0] > -np.inf:
                    floor = np.float32((scores[0] - sign * mean) * gain)
    return _sort(scores, rows)


@kernel
def rank_list(
    list_rows: Array, weights: Array, count: int, excluded: Array, scores: Array, rows: Array
) -> int:
    """Rank one inverted list's words below row `count` by weight."""
    for at in range(len(list_rows)):
        if list_rows[at] >= count:
            break
        if _widen(weights[at]) > scores[0]:
            _offer(scores, rows, excluded, _widen(weights[at]), np.int64(list_rows[at]))
    return _sort(scores, rows)


@kernel
def merge_lists(
    list_rows: Array,
    weights: Array,
    norms: Array,
    cursors: Array,
    ends: Array,
    query: Array,
    count: int,
    allowed: Array,
    excluded: Array,
    scores: Array,
    rows: Array,
    dots: Array,
) -> int:
    """Rank words below row `count` by cosine to a sparse unit query, if they share a sense with it.

    `cursors` (used up) and `ends` bound the list of each of the query's senses. `allowed` is a
    mask over rows, or empty. `dots` is float32 zeros, as long as a block should be.
    """
    for start in range(0, count, len(dots)):
        size = min(len(dots), count - start)
        for sense in range(len(query)):
            at, end, weight = cursors[sense], ends[sense], query[sense]
            while at < end and list_rows[at] < start + size:
                dots[list_rows[at] - start] += weight * _widen(weights[at])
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
                if dot[at] > floor * norm[at] and (len(allowed) == 0 or allowed[row]):
                    _offer(scores, rows, excluded, min(dot[at] / norm[at], np.float32(1)), row)
        for at in range(size):
            dots[at] = 0
    return _sort(scores, rows)


@kernel
def score_centroids(codes: Array, steps: Array, queries: Array, work: Array, out: Array) -> None:
    """out[query, list] = cosine to the list's centroid, codes[list] * steps[list].

    `work` is (width,) int16. In integers a processor multiplies twice as many values at once.
    """
    scale = np.float32(min(32767, 2**31 / (128 * np.sqrt(len(work)))))  # no sum can overflow
    for query in range(len(queries)):
        for at in range(len(work)):
            work[at] = np.int16(queries[query, at] * scale)
        for number in range(len(codes)):
            code, dot = codes[number], np.int32(0)
            for at in range(len(work)):
                dot = np.int32(dot + np.int32(code[at]) * np.int32(work[at]))
            out[query, number] = np.float32(dot) * steps[number] / scale
