"""A text → one vector, comparable with the space's own."""

from typing import NamedTuple

import numpy as np

from polyseme_server.documents.words import is_stop_word
from polyseme_server.methods.metric import Metric
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.key_table import MISSING
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.text import tokenize

_HALF_WEIGHT_RANK = 500
_STOP_WORD_WEIGHT = 0.05  # At most, since not every source is in order of frequency.
_CANCELLED = 1e-6


class Embedding(NamedTuple):
    vector: np.ndarray | None  # (width,), unit for a cosine; None if the text has no known word
    unknown_words: list[str]


def embed(space: Space, text: str) -> Embedding:
    """The mean of unit word vectors under SIF weights, with Zipf's law standing in for counts."""
    tokens = tokenize(text, space)
    ranks = np.array(tokens.ranks, np.int64)
    vectors = np.zeros((len(ranks), space.width), np.float32)
    vectors[ranks != MISSING] = space.vectors(ranks[ranks != MISSING])
    known = np.count_nonzero(vectors, axis=1) > 0
    unknown = list(dict.fromkeys(word for word, ok in zip(tokens.words, known) if not ok))

    weights = (ranks + 1) / (ranks + 1 + min(_HALF_WEIGHT_RANK, max(space.size, 1) / 50))
    stops = np.fromiter(map(is_stop_word, tokens.words), np.bool_, len(ranks))
    weights[stops] = np.minimum(weights[stops], _STOP_WORD_WEIGHT)
    weights = weights[known]
    total = weights @ unit(vectors[known])
    length = np.linalg.norm(total)
    if length <= _CANCELLED * weights.sum():
        return Embedding(None, unknown)
    wanted = 1 if space.model.metric is Metric.COSINE else space.model.usual_length
    return Embedding(total / length * wanted, unknown)
