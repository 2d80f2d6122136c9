"""The compiled loops that choose which lists of an IVF index a query reads."""

import numpy as np

from polyseme_server.indexes.primitives import CACHE_LINE, Array, count_above, prefetch
from polyseme_server.jit import kernel


@kernel
def _score_centroids(codes: Array, steps: Array, query: Array, work: Array, cosines: Array) -> None:
    """The unit query's cosine to each centroid, codes[list] * steps[list].

    `work` is int16 zeros as wide as the codes: in integers, twice as many products fit a register.
    """
    scale = np.float32(min(32767, 2**31 / (256 * np.sqrt(len(work)))))  # No sum can overflow.
    for at in range(len(query)):
        work[at] = np.int16(query[at] * scale)
    for number in range(len(codes)):
        for ahead in range(8 * len(work), 9 * len(work), CACHE_LINE):
            prefetch(codes, number * len(work) + ahead)
        code, dot = codes[number], np.int32(0)
        for at in range(len(work)):
            dot = np.int32(dot + np.int32(code[at]) * np.int32(work[at]))
        cosines[number] = np.float32(dot) * steps[number] * (1 / scale)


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
) -> int:
    """Fill each query's row of `lists` with those to read, then -1. Gives the longest row's count.

    A query reads the lists whose cosine lies within `spread` of the way from the best to the mean,
    but from `most` / 12 to `most` of them; all times `factor`. It reads none if its best cosine is
    under `familiar`. `offsets` gets each list's share of a candidate's score.
    """
    cosines, work = np.empty(len(codes), np.float32), np.zeros(codes.shape[1], np.int16)
    longest = 1
    for query in range(len(queries)):
        _score_centroids(codes, steps, queries[query], work, cosines)
        best, total = np.float32(-2), np.float32(0)
        for cosine in cosines:
            best, total = max(best, cosine), total + cosine
        near = count_above(cosines, best - spread * (best - total / len(cosines)))
        wanted = min(int(max(min(near, most), most // 12, 2) * factor), lists.shape[1])
        low, high = -2.0, float(best)
        for _ in range(18):  # Bisect for the cosine that `wanted` lists reach.
            middle = (low + high) / 2
            low, high = (middle, high) if count_above(cosines, middle) >= wanted else (low, middle)
        count = offsets[query, 0] = 0
        for number in range(len(cosines) if best >= familiar else 0):
            if cosines[number] >= np.float32(low) and count < lists.shape[1]:
                lists[query, count], offsets[query, count] = number, cosines[number] * reach[number]
                count += 1
        longest = max(longest, count)
        for at in range(count, lists.shape[1]):
            lists[query, at], offsets[query, at] = -1, offsets[query, 0]
    return longest
