"""Arithmetic on float32 vectors, for kernels. Loops compile far sooner than array expressions."""

import math

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array


@kernel
def zeros(count: int) -> Array:
    return np.zeros(count, np.float32)


@kernel
def dot(first: Array, second: Array) -> float:
    total = np.float32(0)
    for at in range(len(first)):
        total += first[at] * second[at]
    return float(np.float64(total))


@kernel
def norm(vector: Array) -> float:
    """Never 0, so that it can divide."""
    return math.sqrt(dot(vector, vector) + 1e-12)


@kernel
def normalize(vector: Array) -> float:
    """Make it unit, unless it is zero, and give its former length. Any scale is safe."""
    squares = 0.0
    for at in range(len(vector)):
        squares += np.float64(vector[at]) ** 2
    length = math.sqrt(squares)
    if length:
        for at in range(len(vector)):
            vector[at] /= length
    return length


@kernel
def copy(into: Array, vector: Array) -> None:
    for at in range(len(into)):
        into[at] = vector[at]


@kernel
def multiply(vector: Array, factor: float) -> None:
    for at in range(len(vector)):
        vector[at] *= np.float32(factor)


@kernel
def add(total: Array, factor: float, vector: Array) -> None:
    for at in range(len(total)):
        total[at] += np.float32(factor) * vector[at]


@kernel
def row_products(rows: Array, vector: Array) -> Array:
    """rows @ vector"""
    products = zeros(len(rows))
    for at in range(len(rows)):
        products[at] = dot(rows[at], vector)
    return products


@kernel
def weighted_sum(weights: Array, rows: Array) -> Array:
    """weights @ rows"""
    total = zeros(rows.shape[1])
    for at in range(len(rows)):
        if weights[at]:
            add(total, np.float64(weights[at]), rows[at])
    return total


@kernel
def logistic(value: float) -> float:
    return 1 / (1 + math.exp(-value))


@kernel
def highest_places(values: Array, count: int) -> Array:
    """The places of the `count` highest values, best first, by insertion."""
    best, lowest = np.empty(count, np.int64), values[0]
    for place in range(len(values)):
        if place < count or values[place] > lowest:
            last = at = min(place, count - 1)
            while at and values[place] > values[best[at - 1]]:
                best[at] = best[at - 1]
                at -= 1
            best[at] = place
            lowest = values[best[last]]
    return best
