"""Going through a space's entries in rank order, and their distances from a point."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from polyseme_server.methods.metric import Metric
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import blocks
from polyseme_server.vectors.space.neighbors import given_vector
from polyseme_server.vectors.space.queries import Remarks
from polyseme_server.vectors.space.space import Space


class Origin(NamedTuple):
    vector: np.ndarray  # projected
    rank: int  # MISSING unless it is an entry's


def first_ranks(space: Space, count: int) -> np.ndarray:
    """At least so many, if the space has them."""
    gaps = space.next_rank - space.size
    return space.ranks(count + gaps)


def word_origin(space: Space, word: str) -> Origin:
    (rank,), vectors = space.resolve_query([word], "from_word", Remarks())
    return Origin(space.model.whole.project(vectors)[0], rank)


def vector_origin(space: Space, vector: np.ndarray) -> Origin:
    return Origin(given_vector(space, space.model.whole, vector), MISSING)


def distances(
    space: Space, query: np.ndarray, ranks: np.ndarray, checkpoint: Callable[[], None]
) -> np.ndarray:
    """Minus the score, or 1 - cosine, as float32. The cosine of a zero vector is NaN."""
    scores = np.empty(len(ranks), np.float32)
    for block in blocks(len(ranks), space.width):
        checkpoint()
        scores[block] = space.scores(ranks[block], query)
    return (1 if space.model.metric is Metric.COSINE else 0) - scores


def are_closer(
    space: Space, origin: Origin, word: str, ranks: np.ndarray, their_distances: np.ndarray
) -> np.ndarray:
    """(n,) bool: which entries lie nearer to the origin than the word does, its own aside."""
    (rank,), _ = space.resolve_query([word], "closer_than", Remarks())
    (limit,) = distances(space, origin.vector, np.array([rank]), lambda: None)
    return (their_distances < limit) & (ranks != rank) & (ranks != origin.rank)
