"""The dense vectors of a space, and what is derived from them alone."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from polyseme_server.progress import progress
from polyseme_server.store.folder import Data
from polyseme_server.store.publish import Draft

_BLOCK_VALUES = 2_500_000


def blocks(size: int, width: int) -> Iterator[slice]:
    """Runs of rows that are small enough to copy."""
    step = max(1, _BLOCK_VALUES // width)
    return (slice(start, min(start + step, size)) for start in range(0, size, step))


class Matrix:
    def __init__(self, data: Data) -> None:
        self.vectors = data.array("vectors")  # (size, width) float32 or float16, as in the source
        self.norms = data.array("norms")  # (size,) 0 marks a row that is never a neighbor
        self.mean = data.array("mean")  # (width,) float64
        self.deviation = data.array("deviation")  # (width,) float64
        # Z[row, dimension] is within half a step of columns[dimension, row] * steps[row].
        self.columns = data.array("columns")  # (width, size) int8
        self.steps = data.array("steps")  # (size,)
        self.size, self.width = self.vectors.shape

    @cached_property
    def gain(self) -> np.ndarray:
        return _gain(self.deviation)

    @cached_property
    def usual_length(self) -> float:
        """The median length of a vector, from a sample."""
        lengths = self.norms[:: 1 + self.size // 10_000]
        return float(np.median(lengths[lengths > 0])) if lengths.any() else 1.0

    def rows(self, rows: np.ndarray | slice | int | list[int]) -> np.ndarray:
        return self.vectors[rows].astype(np.float32, copy=False)

    def standardize(self, vectors: np.ndarray) -> np.ndarray:
        """Z: each dimension has mean 0 and variance 1 over the vocabulary."""
        return (vectors - self.mean) * self.gain


def write_derived_arrays(draft: Draft) -> None:
    """Complete a draft that holds `vectors`, so that it opens as a Matrix."""
    vectors = draft.array("vectors")
    size, width = vectors.shape
    with progress("Standardising", 2 * size) as bar:
        # Sums about the first row lose no precision to a large mean, and give a constant
        # dimension a deviation of exactly 0.
        origin = vectors[0].astype(np.float64)
        sums, squares = np.zeros(width), np.zeros(width)
        for block in blocks(size, width):
            shifted = vectors[block] - origin
            sums += shifted.sum(axis=0)
            squares += np.einsum("ij,ij->j", shifted, shifted)
            bar.update(len(shifted))
        mean = origin + sums / size
        deviation = np.sqrt(np.maximum(squares / size - (sums / size) ** 2, 0))
        draft.save("mean", mean)
        draft.save("deviation", deviation)

        with (
            draft.stream("norms", np.float32) as norms,
            draft.stream("steps", np.float32) as steps,
            draft.stream("columns", np.int8, (size,)) as columns,
        ):
            for block in blocks(size, width):
                rows = vectors[block].astype(np.float64)
                norms.append(np.sqrt(np.einsum("ij,ij->i", rows, rows)))
                rows -= mean
                rows *= _gain(deviation)
                step = np.maximum(np.abs(rows).max(axis=1) / 127, 1e-30).astype(np.float32)
                steps.append(step)
                rows /= step[:, None]
                for dimension, column in enumerate(np.rint(rows).astype(np.int8).T):
                    columns.place(dimension * size + block.start, column)
                bar.update(len(rows))


def _gain(deviation: np.ndarray) -> np.ndarray:
    """1 / deviation, but a constant dimension is all zeros in Z."""
    return np.divide(1, deviation, out=np.zeros_like(deviation), where=deviation > 0)
