"""Semantic relations as a score for every dimension. Inputs are rows of Z: (words, width)."""

import numpy as np


def interchangeable(words: np.ndarray) -> np.ndarray:
    """High where the words agree with each other and differ from the vocabulary."""
    return np.abs(words.mean(axis=0)) - words.var(axis=0)


def opposite(positive: np.ndarray, negative: np.ndarray, two_sided: bool = False) -> np.ndarray:
    """High where the positive words lie above the mean and the negative ones below."""
    separation = (positive >= 0).mean(axis=0) - (negative >= 0).mean(axis=0)
    return np.abs(separation) if two_sided else separation + 1


def relative(concept: np.ndarray, members: np.ndarray) -> np.ndarray:
    """High where the step from each member to the concept, (width,), is large and steady."""
    return interchangeable(concept - members)


def top_dimensions(scores: np.ndarray, count: int) -> np.ndarray:
    """Best first. Scores are compared as callers get them, in float32; ties go to the lower."""
    return np.argsort(-scores.astype(np.float32), kind="stable")[:count]


def apply_relative(
    word: np.ndarray, concept: np.ndarray, members: np.ndarray, count: int
) -> np.ndarray:
    """The word, moved by the members' mean step on the relation's top dimensions only."""
    dimensions = top_dimensions(relative(concept, members), count)
    moved = word.copy()
    moved[dimensions] += (concept - members.mean(axis=0))[dimensions]
    return moved
