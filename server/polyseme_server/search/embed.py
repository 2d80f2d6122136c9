"""A text → one vector, comparable with the space's own."""

from typing import NamedTuple

import numpy as np

from polyseme_server.search.words import is_stop_word
from polyseme_server.space.space import Space
from polyseme_server.space.text import tokenize
from polyseme_server.store.key_table import MISSING

_HALF_WEIGHT_RANK = 500
_STOP_WORD_WEIGHT = 0.05  # At most, since not every source is in order of frequency.
_CANCELLED = 1e-6


class Embedding(NamedTuple):
    vector: np.ndarray | None  # (width,) unit; None if the text has no known word
    unknown_words: list[str]


def embed(space: Space, text: str) -> Embedding:
    """The mean of unit word vectors under SIF weights, with Zipf's law standing in for counts."""
    matrix, tokens = space.matrix, tokenize(text, space.vocabulary)
    rows = np.array(tokens.rows, np.int64)
    known = (rows != MISSING) & (matrix.norms[rows] > 0)
    unknown = list(dict.fromkeys(word for word, ok in zip(tokens.words, known) if not ok))

    weights = (rows + 1) / (rows + 1 + min(_HALF_WEIGHT_RANK, matrix.size / 50))
    stops = np.fromiter(map(is_stop_word, tokens.words), np.bool_, len(rows))
    weights[stops] = np.minimum(weights[stops], _STOP_WORD_WEIGHT)
    rows, weights = rows[known], weights[known]
    total = (weights / matrix.norms[rows]) @ matrix.rows(rows)
    length = np.linalg.norm(total)
    return Embedding(total / length if length > _CANCELLED * weights.sum() else None, unknown)
