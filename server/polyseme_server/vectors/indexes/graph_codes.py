"""A graph's blocks: one-bit codes of a few rows, from which all their scores are estimated at once.

A block holds its rows as seen from a *base*, which is a vector near them: the row whose neighbors
they are, or their list's centroid. Each row is a multiple of the base and a remainder, and the code
is the remainder's signs after a random rotation (RaBitQ: Gao and Long, 2024). Keeping a row's
neighbors in one block is from SymphonyQG (Gou, Gao, Xu and Long, 2025).

In 32-bit columns, a block is `DEGREE` rows (or -1), then as many of each of three factors. The
codes follow in 64-bit columns, a word of each row at a time.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array, count_bits
from polyseme_server.vectors.indexes.kernels import prefetch_row

DEGREE = 24  # With 32, a graph of 64 dimensions would take more than its share of the disk.
WORD = 64  # bits
_ALONG, _ACROSS, _BIAS = DEGREE, 2 * DEGREE, 3 * DEGREE  # where the factors start
_CODES = 2 * DEGREE
_QUERY_BITS = 6  # Rounding the query then adds next to nothing to the codes' own error.
_ROTATION_ROUNDS = 3

# A query in whole steps, as (words, bits) planes; a step; the sum of its values; and room for sums.
RoundedQuery = tuple[Array, Any, Any, Array]


def block_columns(width: int) -> int:
    return _CODES + DEGREE * -(-width // WORD)


def random_rotation(width: int) -> np.ndarray:
    """(rounds, padded width): where each value comes from, or the complement for its negative."""
    random, shape = np.random.default_rng(0), (_ROTATION_ROUNDS, WORD * -(-width // WORD))
    sources = random.permuted(np.broadcast_to(np.arange(shape[1]), shape), axis=1)
    return np.where(random.random(shape) < 0.5, sources, ~sources).astype(np.int32)


@kernel
def rotate(rotation: Array, points: Array) -> Array:
    """(n, padded width) float32. A round shuffles, then takes Hadamard transforms by 64."""
    rotated = np.zeros((len(points), rotation.shape[1]), np.float32)
    spare = np.empty(rotation.shape[1], np.float32)
    half = len(spare) // 2
    for number in range(len(points)):
        values = rotated[number]
        for at in range(points.shape[1]):
            values[at] = points[number, at]
        for sources in rotation:
            for at, source in enumerate(sources):
                spare[at] = values[source if source >= 0 else ~source]
                spare[at] *= np.float32(0.125 if source >= 0 else -0.125)
            for _ in range(3):  # Six steps of this form make the transform, and they vectorise.
                for at in range(half):
                    values[at] = spare[2 * at] + spare[2 * at + 1]
                    values[half + at] = spare[2 * at] - spare[2 * at + 1]
                for at in range(half):
                    spare[at] = values[2 * at] + values[2 * at + 1]
                    spare[half + at] = values[2 * at] - values[2 * at + 1]
            for at in range(len(spare)):
                values[at] = spare[at]
    return rotated


@kernel
def encode_blocks(
    points: Array, bases: Array, members: Array, by_distance: bool, out: Array
) -> None:
    """Fill uint64 blocks, given their bases and (blocks, DEGREE) rows of `points`, both rotated."""
    rows, factors = out.view(np.int32), out.view(np.float32)
    rest = np.empty(points.shape[1], np.float32)
    for number, base in enumerate(bases):
        base_square = 1e-60
        for at in range(len(rest)):
            base_square += np.float64(base[at]) ** 2
        for row in members[number]:
            prefetch_row(points, max(row, 0))
        for place, row in enumerate(members[number]):
            point, product, square = points[max(row, 0)], 0.0, 0.0
            for at in range(len(rest)):
                product += np.float64(point[at]) * base[at]
                square += np.float64(point[at]) ** 2
            multiple = np.float32(product / base_square)
            size = energy = signed = np.float32(0)
            for at in range(len(rest)):
                rest[at] = point[at] - multiple * base[at]
                size += abs(rest[at])
                energy += rest[at] ** 2
                signed += base[at] if rest[at] > 0 else -base[at]
            for word in range(len(rest) // WORD):
                bits, part = np.uint64(0), rest[word * WORD : (word + 1) * WORD]
                for at in range(WORD):
                    bits |= np.uint64(part[at] > 0) << np.uint64(at)
                out[number, _CODES + word * DEGREE + place] = bits
            across = float(energy) / max(float(size), 1e-30)
            rows[number, place] = row
            # The query's part along the base is known exactly, so the code is not asked about it.
            factors[number, _ALONG + place] = multiple - across * signed / base_square
            factors[number, _ACROSS + place] = across
            bias = -square / 2 if by_distance else 0.0
            factors[number, _BIAS + place] = bias if row >= 0 else -np.inf


@kernel
def round_query(query: Array) -> RoundedQuery:
    """Of a rotated query."""
    planes = np.empty((len(query) // WORD, _QUERY_BITS), np.uint64)
    peak = np.float32(1e-30)
    for value in query:
        peak = max(peak, abs(value))
    step, total = 2 * peak / np.float32(2**_QUERY_BITS - 1), 0
    levels = np.empty(WORD, np.uint64)
    for word in range(len(planes)):
        for at in range(WORD):
            levels[at] = np.int32((query[word * WORD + at] + peak) / step + np.float32(0.5))
            total += int(np.int64(levels[at]))
        for bit in range(_QUERY_BITS):
            plane = np.uint64(0)
            for at in range(WORD):
                plane |= (levels[at] >> np.uint64(bit) & np.uint64(1)) << np.uint64(at)
            planes[word, bit] = plane
    offset = step * (total - len(query) * (2**_QUERY_BITS - 1) / 2)
    return planes, np.float32(step), np.float32(offset), np.empty(DEGREE, np.int64)


@kernel
def estimate(
    blocks: Array, factors: Array, number: int, query: RoundedQuery, base_product: float, out: Array
) -> None:
    """Each member's product with the query, less half its square for distances.

    `factors` is `blocks` as float32, and `base_product` is the query's with the block's base.
    """
    planes, step, total_of_all, sums = query
    for place in range(DEGREE):
        sums[place] = 0
    for word in range(len(planes)):
        for place in range(DEGREE):
            code = blocks[number, np.uint64(_CODES + word * DEGREE + place)]
            total = 0
            for bit in range(_QUERY_BITS):
                total += count_bits(code & planes[word, bit]) << bit
            sums[place] += 2 * total - (2**_QUERY_BITS - 1) * count_bits(code)
    for place in range(DEGREE):
        signed = step * np.float32(np.int32(sums[place])) - total_of_all
        along = np.float32(base_product) * factors[number, _ALONG + place]
        out[place] = (
            along + signed * factors[number, _ACROSS + place] + factors[number, _BIAS + place]
        )
