"""The ways to score how near two vectors are. Under each, a higher score is nearer."""

from enum import IntEnum

import numpy as np


class Metric(IntEnum):
    """The numbers are stored, and are what kernels take."""

    COSINE = 0
    DOT = 1
    EUCLIDEAN = 2  # The score is minus the distance.

    def __str__(self) -> str:
        return self.name.lower()

    @classmethod
    def named(cls, name: str) -> "Metric":
        return cls[name.upper()]

    def scores(self, vectors: np.ndarray, query: np.ndarray) -> np.ndarray:
        """Of (..., width) vectors. A cosine takes a unit query, and is NaN for a zero vector."""
        if self is Metric.EUCLIDEAN:
            return -_lengths(vectors - query)
        if self is Metric.DOT:
            return np.vecdot(vectors, query)
        with np.errstate(all="ignore"):
            return np.vecdot(vectors, query) / _lengths(vectors)


def _lengths(vectors: np.ndarray) -> np.ndarray:
    """np.linalg.norm would square them all into a new array, which takes ten times as long."""
    return np.sqrt(np.vecdot(vectors, vectors))


METRIC_NAMES = [str(metric) for metric in Metric]
