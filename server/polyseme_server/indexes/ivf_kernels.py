"""The compiled loop that chooses which lists of an IVF index a query reads."""

import numpy as np

from polyseme_server.jit import kernel
from polyseme_server.primitives import Array, byte_products, count_above

_RUN = 64  # cosines checked at once for a new best


@kernel
def choose_lists(
    codes: Array,
    steps: Array,
    reach: Array,
    queries: Array,
    spread: float,
    most: int,
    familiar: float,
    factor: float,
    lists: Array,
    offsets: Array,
    edges: Array,
) -> int:
    """Fill each query's row of `lists` with those to read, then -1. Gives the longest row's count.

    A query reads the lists whose cosine lies within `spread` of the way from the best to the mean,
    but from `most` / 12 to `most` of them; all times `factor`. It reads none if its best cosine is
    under `familiar`. `offsets` gets each list's share of a candidate's score, and `edges` the
    cosine at which each query stopped.
    """
    products = np.empty((1, len(codes)), np.float32)
    cosines = products[0]
    longest = 1
    for query in range(len(queries)):
        byte_products(codes, steps, queries[query : query + 1], products)
        best, total = np.float32(-2), np.float32(0)
        for start in range(0, len(cosines), _RUN):
            if count_above(cosines[start : start + _RUN], best):  # `max` alone does not vectorise.
                for cosine in cosines[start : start + _RUN]:
                    best = max(best, cosine)
        for number in range(len(cosines)):
            total += cosines[number]
        near = count_above(cosines, best - spread * (best - total / len(cosines)))
        wanted = min(int(max(min(near, most), most // 12, 2) * factor), lists.shape[1])
        low, high = -2.0, float(best)
        for _ in range(18):  # Bisect for the cosine that `wanted` lists reach.
            middle = (low + high) / 2
            reached = count_above(cosines, middle)
            low, high = (middle, high) if reached >= wanted else (low, middle)
            if reached == wanted:
                break
        edges[query] = low
        count = offsets[query, 0] = 0
        for number in range(len(cosines) if best >= familiar else 0):
            if cosines[number] >= np.float32(low) and count < lists.shape[1]:
                lists[query, count], offsets[query, count] = number, cosines[number] * reach[number]
                count += 1
        longest = max(longest, count)
        for at in range(count, lists.shape[1]):
            lists[query, at], offsets[query, at] = -1, offsets[query, 0]
    return longest
