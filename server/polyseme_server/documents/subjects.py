"""What texts are about, as sums of the space's word vectors. It is quick enough for every query."""

from collections.abc import Callable, Iterable

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.documents.hashes import BUCKETS, HASH, hasher
from polyseme_server.documents.text.analyzer import Analyzer
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.matrix import blocks
from polyseme_server.storage.spellings import untagged
from polyseme_server.vectors.space.space import Space

_WORDS = 50_000  # the most frequent
_WORDS_IN_NO_ORDER = 200_000  # the shortest, where the space does not tell which are frequent
_HALF_WEIGHT_RANK = 3000


class Subjects:
    """A table of frequent words' points, by the hashes of their terms in one language."""

    def __init__(
        self, space: Space, analyzer: Analyzer, to_points: Callable[[np.ndarray], np.ndarray]
    ) -> None:
        """`to_points` gives the unit points of (words, width) vectors."""
        limit, hashed = space.frequent_ranks(_WORDS), hasher(analyzer.language)
        every = space.ranks(limit)
        words: Iterable[tuple[str, int]] = zip(map(untagged, space.keys(every)), every.tolist())
        if limit is None:
            words = sorted(words, key=lambda pair: len(pair[0]))[:_WORDS_IN_NO_ORDER]
        firsts: dict[bytes, int] = {}  # The commonest word with a stem stands for it.
        for word, rank in words:
            if word.isalpha() and not analyzer.is_stop_word(word) and hashed[word]:
                firsts.setdefault(hashed[word][: HASH.itemsize], rank)
        hashes = np.frombuffer(b"".join(firsts), HASH)
        order = np.argsort(hashes % BUCKETS)
        ranks = np.array(list(firsts.values()), np.int64)[order]
        self._hashes = hashes[order]
        self._buckets = np.searchsorted(self._hashes % BUCKETS, np.arange(BUCKETS + 1))
        self._points = np.empty((len(ranks), space.width), np.int8)  # each in steps of its own
        self._weights = np.empty(len(ranks), np.float32)
        for block in blocks(len(ranks), space.width):
            points = to_points(space.vectors(ranks[block]))
            self._weights[block] = steps = np.abs(points).max(axis=1) / 127 + 1e-30
            self._points[block] = np.rint(points / steps[:, None])
        if limit is not None:
            self._weights *= (ranks + 1) / (ranks + 1 + min(_HALF_WEIGHT_RANK, len(every) / 16))

    def of(self, hashes: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """(texts, width) unit, or zero for a text with none of the words. A word counts once."""
        sums = np.zeros((len(starts) - 1, self._points.shape[1]), np.float32)
        _add_points(self._hashes, self._buckets, self._points, self._weights, hashes, starts, sums)
        return unit(sums)


@kernel
def _add_points(
    known: np.ndarray,
    buckets: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    hashes: np.ndarray,
    starts: np.ndarray,
    sums: np.ndarray,
) -> None:
    last_text, rows = np.full(len(known), -1, np.int32), np.empty(len(hashes), np.int64)
    for text in range(len(sums)):
        count = 0
        for term in hashes[starts[text] : starts[text + 1]]:
            for row in range(buckets[term % BUCKETS], buckets[term % BUCKETS + 1]):
                if known[row] == term and last_text[row] != text:
                    last_text[row], rows[count] = text, row
                    count += 1
        total = sums[text]
        for row in rows[:count]:
            point, weight = points[row], weights[row]
            for dimension in range(len(total)):
                total[dimension] += weight * np.float32(point[dimension])
