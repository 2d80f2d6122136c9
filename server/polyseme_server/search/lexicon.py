"""Which words can stand in for a word. Expand and Search share this judgement."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.methods.sparse_coding import unit
from polyseme_server.search.opposites import LISTED, are_opposite
from polyseme_server.search.words import stem
from polyseme_server.segments.merged import MergedSegments
from polyseme_server.store.key_table import MISSING
from polyseme_server.store.keys import is_sorted_by_spelling

_FREQUENT = 20_000
_SAMPLE = 2000
_CHANCE_DEVIATIONS = 4
_LEAST_COSINE, _MOST_COSINE = 0.5, 0.8


class Candidates(NamedTuple):
    """Aligned, best first."""

    words: list[str]
    points: np.ndarray  # (n, width)


class Lexicon:
    def __init__(self, segment: Any) -> None:
        self.vocabulary = vocabulary = segment.vocabulary
        self.matrix = matrix = segment.matrix
        self._entries = MergedSegments([segment], matrix.width, False)
        count = matrix.size if is_sorted_by_spelling(vocabulary) else min(matrix.size, _FREQUENT)
        sample = unit(matrix.rows(slice(0, count, max(1, count // _SAMPLE))))
        # The mean of a few words is mostly their meaning, so a tiny space is hardly centred.
        self._mean = sample.sum(axis=0) / (len(sample) + 50)
        points = self.centred(sample[:: max(1, len(sample) // 300)])
        chance = float(np.sqrt(np.square(np.triu(points @ points.T, 1)).mean() * 2))
        # The cosine from which two points are related. Narrow spaces have high ones by chance.
        self.threshold = float(np.clip(_CHANCE_DEVIATIONS * chance, _LEAST_COSINE, _MOST_COSINE))

    def centred(self, vectors: np.ndarray) -> np.ndarray:
        """Unit vectors as points: without the direction that makes all frequent words alike."""
        return unit(vectors - self._mean)

    def points(self, rows: np.ndarray | list[int]) -> np.ndarray:
        """(n, width) for rows that are not zero."""
        return self.centred(self.matrix.rows(rows) / self.matrix.norms[rows, None])

    def rows(self, words: Sequence[str]) -> np.ndarray:
        """The row of each word; MISSING if it has none, or a zero vector."""
        rows = self._entries.find(words)
        return np.where(self.matrix.norms[rows] > 0, rows, MISSING)

    def without_opposites(
        self, word: str, point: np.ndarray, candidates: Candidates, k: int
    ) -> list[int]:
        """The places of the first k candidates that do not mean the reverse of the word."""
        words, points = candidates
        opposed = [at for at, other in enumerate(words) if are_opposite(word, other)]
        opposites, opposite_points = [words[at] for at in opposed], points[opposed]
        if listed := LISTED.get(stem(word)):
            rows = self.rows(listed)
            opposites += listed
            opposite_points = np.concatenate([opposite_points, self.points(rows[rows != MISSING])])
        # Once "bad" is known to oppose "good", "lousy" is seen to be on its side.
        leaning = [False] * len(words)
        if len(opposite_points):
            leaning = ((points @ opposite_points.T).max(axis=1) > points @ point).tolist()

        kept: list[int] = []
        for at, other in enumerate(words):
            opposes = partial(are_opposite, other)
            # "inexpensive" leans to "expensive", but negates it.
            if at in opposed or (leaning[at] and not any(map(opposes, opposites))):
                continue
            # "small" opposes "huge" because it opposes the closer "big".
            if not any(map(opposes, [words[closer] for closer in kept[:3]])):
                kept.append(at)
            if len(kept) == k:
                break
        return kept
