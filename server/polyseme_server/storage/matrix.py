"""The dense vectors of a segment, and the scale that standardises them."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from polyseme_server.methods.metric import Metric
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.shard_files import Vectors, all_vectors

_BLOCK_VALUES = 2_500_000
LARGEST_UNSCALED = 1e12  # Products and distances of such values stay well within float32.
CANCELLED = 1e-6  # Below this share of their weight, what is left of some words is rounding.


def blocks(size: int, width: int) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    step = max(1, _BLOCK_VALUES // max(width, 1))
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


def largest_value(precision: np.dtype | str, width: int, metric: Metric) -> float:
    """That a vector may hold. Its length and its scores are float32, too."""
    is_cosine = metric is Metric.COSINE
    largest = float(np.finfo(np.float32).max) / (2 * width) if is_cosine else LARGEST_UNSCALED
    return min(float(np.finfo(precision).max), largest)


class Scale:
    """A space's metric, and Z: each dimension at mean 0 and variance 1 over the entries built."""

    def __init__(self, data: Data) -> None:
        self.metric = Metric(data.array("metric")[0]) if data.has("metric") else Metric.COSINE
        self.mean = data.array("mean")  # (width,) float64
        self.width = len(self.mean)
        deviation = data.array("deviation")
        # A constant dimension is all zeros in Z, but entries written later may vary in it.
        usual = deviation.mean() or np.abs(self.mean).mean() or 1.0
        self.deviation = np.where(deviation > 0, deviation, usual)
        self.gain = 1 / self.deviation

    def standardize(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) * self.gain


class Projection:
    """What scores are taken over: the source's values or some of them, and by which metric.

    The cosine over some dimensions is taken in Z.
    """

    def __init__(
        self, scale: Scale, dimensions: np.ndarray | None = None, metric: Metric | None = None
    ) -> None:
        self.dimensions = dimensions
        self.metric = scale.metric if metric is None else metric
        self.width = scale.width if dimensions is None else len(dimensions)
        self.is_standardized = dimensions is not None and self.metric is Metric.COSINE
        if self.is_standardized:
            self._mean, self._gain = scale.mean[dimensions], scale.gain[dimensions]

    def project(self, vectors: np.ndarray) -> np.ndarray:
        """Source vectors (..., scale.width) as float64 queries here: for cosines, unit or zero."""
        points = self._values(vectors)
        return _made_unit(points) if self.metric is Metric.COSINE else points

    def query(self, vector: np.ndarray) -> np.ndarray | None:
        """As `project` for one vector, but None if it is zero here, so that all would tie."""
        point = self._values(vector)
        if self.metric is Metric.EUCLIDEAN:
            return point
        if not (square := float(point.dot(point))):
            return None
        return point / math.sqrt(square) if self.metric is Metric.COSINE else point

    def combine(self, weights: Sequence[float], points: np.ndarray) -> np.ndarray:
        """One query from (..., n, width) projected ones: their weighted mean."""
        total: np.ndarray = np.dot(weights, points)
        if self.metric is Metric.COSINE:
            return _made_unit(total)
        is_mean = sum(weights) > CANCELLED * sum(map(abs, weights))
        return total / sum(weights) if is_mean else total

    def _values(self, vectors: np.ndarray) -> np.ndarray:
        if self.dimensions is not None:
            vectors = vectors.take(self.dimensions, -1)
        if self.is_standardized:
            return (vectors - self._mean) * self._gain
        return vectors.astype(np.float64)


def _made_unit(points: np.ndarray) -> np.ndarray:
    """In place, for float64 points. Zeros stay zeros."""
    points /= np.sqrt(np.vecdot(points, points) + 1e-300)[..., None]
    return points


class Matrix(Scale):
    def __init__(self, data: Data) -> None:
        super().__init__(data)
        self.vectors = data.array("vectors")  # (size, width) float32 or float16, as in the source
        self.norms = data.array("norms")  # (size,) their lengths
        # Z[row, dimension] is within half a step of columns[dimension, row] * steps[row].
        self.columns = data.array("columns")  # (width, size) int8
        self.steps = data.array("steps")  # (size,)
        self.size = len(self.vectors)

    def rows(self, rows: np.ndarray | slice | int | list[int]) -> np.ndarray:
        return self.vectors[rows].astype(np.float32, copy=False)


def usual_length(vectors: Vectors) -> float:
    """The median length of a vector, from a sample."""
    sample = vectors[:: 1 + len(vectors) // 10_000].astype(np.float64)
    lengths = np.sqrt(np.einsum("ij,ij->i", sample, sample)).astype(np.float32)
    return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0


def learn_scale(draft: Draft, metric: Metric = Metric.COSINE) -> None:
    """Save the mean and the deviation of a draft's `vectors`."""
    draft.save("metric", np.array([metric], np.uint8))
    vectors = all_vectors(draft)
    size, width = vectors.shape
    # Sums about the first row lose no precision to a large mean, and give a constant dimension a
    # deviation of exactly 0.
    origin = vectors[:1][0].astype(np.float64)
    sums, squares = np.zeros(width), np.zeros(width)
    for block in blocks(size, width):
        shifted = vectors[block] - origin
        sums += shifted.sum(axis=0)
        squares += np.einsum("ij,ij->j", shifted, shifted)
    draft.save("mean", origin + sums / size)
    draft.save("deviation", np.sqrt(np.maximum(squares / size - (sums / size) ** 2, 0)))


def copy_scale(scale: Scale, draft: Draft) -> None:
    draft.save("metric", np.array([scale.metric], np.uint8))
    draft.save("mean", scale.mean)
    draft.save("deviation", scale.deviation)


def write_columns(draft: Draft) -> None:
    """Complete a draft that holds `vectors` and a scale, so that it opens as a Matrix."""
    vectors, scale = draft.array("vectors"), Scale(draft)
    size, width = vectors.shape
    with (
        draft.stream("norms", np.float32) as norms,
        draft.stream("steps", np.float32) as steps,
        draft.stream("columns", np.int8, (size,)) as columns,
    ):
        for block in blocks(size, width):
            rows = vectors[block].astype(np.float64)
            norms.append(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
            rows -= scale.mean
            rows *= scale.gain
            step = np.maximum(np.abs(rows).max(axis=1) / 127, 1e-30).astype(np.float32)
            steps.append(step)
            rows /= step[:, None]
            rounded = np.rint(rows).astype(np.int8).T  # (width, rows)
            if len(rows) == size:  # As after a write, whose main cost would be a step a column.
                columns.append(rounded)
                continue
            for dimension, column in enumerate(rounded):
                columns.place(dimension * size + block.start, column)
