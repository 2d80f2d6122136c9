"""The compiled loops that put rows into an IVF index: their lists, and their codes there."""

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import RUN, Array, count_above
from polyseme_server.vectors.indexes.heap import offer, sort

_RUNNERS_UP = 12  # The second list is among this many of the nearest.


@kernel
def two_lists(points: Array, centroids: Array, cosines: Array) -> Array:
    """(n, 2): each point's nearest centroid, and a near one that errs in another direction.

    A query that misses the point's first list lies along its error, so it should not miss the
    second for the same reason (SOAR: Sun, Simcha, Dopson, Guo and Kumar, 2023).
    """
    assigned, error = np.empty((len(points), 2), np.int32), np.empty(points.shape[1], np.float32)
    scores, near = np.empty(_RUNNERS_UP, np.float32), np.empty(_RUNNERS_UP, np.int64)
    for row in range(len(points)):
        scores.fill(-np.inf)
        near.fill(-1)
        for start in range(0, len(centroids), RUN):
            run = cosines[row, start : start + RUN]
            for at in range(len(run) if count_above(run, scores[0]) else 0):
                offer(scores, near, run[at], start + at)
        sort(scores, near)
        point, first, square = points[row], centroids[near[0]], np.float32(1e-12)
        for at in range(len(error)):
            error[at] = point[at] - scores[0] * first[at]
            square += error[at] * error[at]
        assigned[row, 0], assigned[row, 1], least = near[0], near[1], np.inf
        for place in range(1, _RUNNERS_UP):
            centroid, cosine, along = centroids[near[place]], scores[place], np.float32(0)
            for at in range(len(error)):
                along += centroid[at] * error[at]
            loss = 1 - cosine * abs(cosine) + (square - cosine * along) ** 2 / square
            if loss < least:
                assigned[row, 1], least = near[place], loss
    return assigned


@kernel
def encode_rows(
    points: Array, assigned: Array, anchors: Array, codebook: Array, codes: Array
) -> None:
    """Fill (n, 2, parts / 2) bytes with the 4-bit codes of each point less its lists' anchors.

    `codebook` is (16, values a part, parts), so that the loops run over parts and vectorise.
    """
    _, part_width, parts = codebook.shape
    residual, distances = np.zeros((part_width, parts), np.float32), np.empty(parts, np.float32)
    least, chosen = np.empty(parts, np.float32), np.zeros(parts, np.int32)
    for row in range(len(points)):
        for side in range(2):
            point, anchor = points[row], anchors[assigned[row, side]]
            for value in range(part_width):
                for part, at in enumerate(range(value, len(point), part_width)):
                    residual[value, part] = point[at] - anchor[at]
            least.fill(np.inf)
            for code in range(len(codebook)):
                distances.fill(0)
                for value in range(part_width):
                    for part in range(parts):
                        distances[part] += (
                            residual[value, part] - codebook[code, value, part]
                        ) ** 2
                for part in range(parts):
                    chosen[part] = code if distances[part] < least[part] else chosen[part]
                    least[part] = min(distances[part], least[part])
            for at in range(parts // 2):
                codes[row, side, at] = chosen[2 * at] | chosen[2 * at + 1] << 4
