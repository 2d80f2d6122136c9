"""Each metric as an inner product, which is all that quantized codes can estimate.

A row becomes a *point* and a query a *probe*, so that their product rises with the row's score:

- cosine: both are unit vectors.
- dot: the point is the vector over a length that few exceed, and the probe is a unit vector.
- Euclidean: both are taken from the mean. The point also has minus half of its square, and the
  probe a 1 to meet that.
"""

from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import Array
from polyseme_server.methods.metric import Metric
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import blocks
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.kernels import DOT, EUCLIDEAN, Geometry, similarity
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import NO_ROWS

# By dot product, the longest rows are hits from nearly any direction. Every search scores these.
_LONGEST = 256
# FAISS rounds products by the range of the largest, so the square is spread over several columns.
_SQUARE_COLUMNS = 8

# The metric, the center, the length that points are divided by, and a point's width.
Lift = tuple[int, Array, float, int]


class Products:
    def __init__(self, data: Data, view: View) -> None:
        self.view = view
        self.width = view.width + _SQUARE_COLUMNS * (view.metric is Metric.EUCLIDEAN)
        is_cosine = view.metric is Metric.COSINE
        self.unit = 1.0 if is_cosine else float(data.array("ivf_unit")[0])
        self.longest = np.array(data.array("ivf_longest")) if view.metric is Metric.DOT else NO_ROWS
        self.lift: Lift = int(view.metric), view.center, self.unit, self.width

    def points(self, rows: np.ndarray | slice) -> np.ndarray:
        """(n, width) float32. The first `view.width` columns give the row's direction."""
        points = self.view.points(rows) / np.float32(self.unit)
        if self.view.metric is not Metric.EUCLIDEAN:
            return points
        halves = (1 - np.vecdot(points, points)[:, None]) / 2
        return np.hstack([points, halves.repeat(_SQUARE_COLUMNS, axis=1)])


def write_products(draft: Draft, view: View) -> np.ndarray:
    """Complete a draft so that it opens as Products. Gives each row's weight for training."""
    if view.metric is Metric.COSINE:
        return np.ones(view.matrix.size)
    parts = blocks(view.matrix.size, view.matrix.width)
    lengths = np.concatenate([np.linalg.norm(view.points(part), axis=1) for part in parts])
    if view.metric is Metric.EUCLIDEAN:
        draft.save("ivf_unit", np.array([np.median(lengths) or 1.0]))
        return np.ones(view.matrix.size)
    longest = np.argpartition(lengths, -_LONGEST)[-_LONGEST:]
    unit = float(lengths[longest].min()) or 1.0
    draft.save("ivf_longest", np.sort(longest))
    draft.save("ivf_unit", np.array([unit]))
    # Hits are long, so the lists and the codes should suit long rows.
    return np.clip(lengths.astype(np.float64) / unit, 1e-6, 1) ** 4


@kernel
def make_probe(lift: Lift, query: Array, probe: Array) -> float:
    """Fill a float32 probe of zeros. Gives the query's length, which `as_product` needs."""
    _, center, unit, width = lift
    square = 1e-300
    for at in range(len(query)):
        square += (query[at] - center[at]) ** 2
    length = np.sqrt(square)
    for at in range(len(query)):
        probe[at] = (query[at] - center[at]) / length
    for at in range(len(query), width):
        probe[at] = min(unit / length, 1e6) / _SQUARE_COLUMNS
    return float(length)


@kernel
def as_product(lift: Lift, length: float, score: Any) -> float:
    """The product of a probe with a point that has this score."""
    metric, _, unit, _ = lift
    if metric == EUCLIDEAN:
        return float((length**2 + unit**2 - np.float64(score) ** 2) / (2 * length * unit))
    return float(score / (length * unit))


@kernel
def lowest_cosine(
    geometry: Geometry, lift: Lift, length: float, scores: Array, rows: Array
) -> float:
    """To the query, of the hits in a full heap. A better row seldom lies at a wider angle."""
    metric, center, _, _ = lift
    worst = as_product(lift, length, scores[0])
    if metric != DOT and metric != EUCLIDEAN:
        return worst
    lowest, by_distance = 1.0, (*geometry[:4], EUCLIDEAN)
    for at, row in enumerate(rows):
        own = max(-similarity(by_distance, row, center), 1e-30)
        product = (length**2 + own**2 - scores[at] ** 2) / 2 if metric == EUCLIDEAN else scores[at]
        lowest = min(lowest, product / (length * own))
    return max(lowest, worst) if metric == DOT else lowest  # No point in a list is longer than 1.
