"""Semantic relations as a score for every dimension of Z."""

from typing import NamedTuple

import numpy as np

from polyseme_server.compute.jit import kernel


class Summary(NamedTuple):
    """All that relations need of a set of words. Each is (width,), in terms of Z."""

    mean: np.ndarray
    variance: np.ndarray
    share_above: np.ndarray  # of the words with Z >= 0


def summarize(vectors: np.ndarray, mean: np.ndarray, gain: np.ndarray) -> Summary:
    """Of (words, width) source vectors, where Z is (vectors - mean) * gain."""
    sums = np.zeros((3, len(mean)))
    _add_up(vectors, mean, gain, sums)
    means, squares, share_above = sums / len(vectors)
    return Summary(means, squares - means**2, share_above)


@kernel
def _add_up(vectors: np.ndarray, mean: np.ndarray, gain: np.ndarray, sums: np.ndarray) -> None:
    """Z, its square and whether it is >= 0, in one pass."""
    values, squares, above = sums[0], sums[1], sums[2]
    for vector in vectors:
        for at in range(len(mean)):
            value = (vector[at] - mean[at]) * gain[at]
            values[at] += value
            squares[at] += value * value
            above[at] += value >= 0


def interchangeable(words: Summary) -> np.ndarray:
    """High where the words agree with each other and differ from the vocabulary."""
    return np.abs(words.mean) - words.variance


def opposite(positive: Summary, negative: Summary, two_sided: bool = False) -> np.ndarray:
    """High where the positive words lie above the mean and the negative ones below."""
    separation = positive.share_above - negative.share_above
    return np.abs(separation) if two_sided else separation + 1


def relative(concept: Summary, members: Summary) -> np.ndarray:
    """High where the step from each member to the concept is large and steady."""
    return np.abs(concept.mean - members.mean) - members.variance


def top_dimensions(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first. Scores are compared as callers get them, in float32; ties go to the lower."""
    return np.argsort(-scores.astype(np.float32), kind="stable")[:count]


def apply_relative(word: np.ndarray, concept: Summary, members: Summary, count: int) -> np.ndarray:
    """A row of Z, moved by the members' mean step on the relation's top dimensions only."""
    dimensions = top_dimensions(relative(concept, members), count)
    moved = word.copy()
    moved[dimensions] += (concept.mean - members.mean)[dimensions]
    return moved
