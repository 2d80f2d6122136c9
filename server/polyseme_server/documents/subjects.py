"""What texts are about, as sums of the space's word vectors. It is quick enough for every query."""

import itertools
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import CACHE_LINE, prefetch
from polyseme_server.documents.words import is_stop_word
from polyseme_server.methods.sparse_coding import unit
from polyseme_server.storage.matrix import blocks
from polyseme_server.storage.spellings import untagged
from polyseme_server.vectors.space.space import Space

_WORDS = 50_000  # the most frequent
_WORDS_IN_NO_ORDER = 200_000  # the shortest, where the space does not tell which are frequent
_HALF_WEIGHT_RANK = 3000
_BUCKETS = 1 << 17
_HASH_FACTOR = 0x100000001B3
_HASH_MASK = (1 << 62) - 1


class Subjects:
    """A table of frequent words' points, by the hashes of their spellings in lower case."""

    def __init__(self, space: Space, to_points: Callable[[np.ndarray], np.ndarray]) -> None:
        """`to_points` gives the unit points of (words, width) vectors."""
        limit = space.frequent_ranks(_WORDS)
        every = space.ranks(limit)
        words: Iterable[tuple[str, int]] = zip(map(untagged, space.keys(every)), every.tolist())
        if limit is None:
            words = sorted(words, key=lambda pair: len(pair[0]))[:_WORDS_IN_NO_ORDER]
        firsts: dict[str, int] = {}
        for word, rank in words:
            if word.isalpha() and not is_stop_word(word):
                firsts.setdefault(word.lower(), rank)
        hashes, starts = _word_hashes(list(firsts))
        kept = np.flatnonzero(np.diff(starts) == 1)
        kept = kept[np.argsort(hashes[starts[kept]] % _BUCKETS)]
        ranks = np.array(list(firsts.values()), np.int64)[kept]
        self._hashes = hashes[starts[kept]]
        buckets = np.searchsorted(self._hashes % _BUCKETS, np.arange(_BUCKETS + 1))
        self._buckets = buckets.astype(np.int32)  # where each starts among the hashes
        self._points = np.empty((len(ranks), space.width), np.int8)  # each in steps of its own
        self._weights = np.empty(len(ranks), np.float32)
        for block in blocks(len(ranks), space.width):
            points = to_points(space.vectors(ranks[block]))
            self._weights[block] = steps = np.abs(points).max(axis=1) / 127 + 1e-30
            self._points[block] = np.rint(points / steps[:, None])
        if limit is not None:
            self._weights *= (ranks + 1) / (ranks + 1 + min(_HALF_WEIGHT_RANK, len(every) / 16))

    def of(self, texts: Sequence[str]) -> np.ndarray:
        """(texts, width) unit, or zero for a text with none of the words. A word counts once."""
        sums = np.zeros((len(texts), self._points.shape[1]), np.float32)
        table = self._hashes, self._buckets, self._points, self._weights
        _add_points(*table, *_word_hashes(texts), sums)
        return unit(sums)


def _word_hashes(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Of all their words in one array, and (texts + 1,) where each text's start.

    A word is a run of letters. The analyzer knows better, but takes ten times as long.
    """
    encoded = [text.lower().encode() for text in texts]
    starts = np.array([0, *itertools.accumulate(len(each) + 1 for each in encoded)])
    data = np.frombuffer(b" ".join([*encoded, b"  "]), np.uint8)
    hashes = np.empty(len(data) // 2 + 1, np.int64)
    _hash_words(data, starts, hashes)
    return hashes, starts


@kernel
def _hash_words(data: np.ndarray, starts: np.ndarray, hashes: np.ndarray) -> None:
    """`starts` come as places in the UTF-8, and leave as places among the hashes."""
    at = count = digest = 0
    for text in range(1, len(starts)):
        while at < starts[text]:
            byte = data[at]
            # Signs such as « and the dashes start with one of these two bytes.
            skipped = 2 if byte == 0xC2 else 3 if byte == 0xE2 else 0
            if not skipped and (byte >= 128 or ord("a") <= byte <= ord("z")):
                digest = ((digest ^ byte) * _HASH_FACTOR) & _HASH_MASK
            elif digest:
                hashes[count], digest = digest ^ (digest >> 31), 0
                count += 1
            at += max(skipped, 1)
        starts[text] = count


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
    last_text, rows = np.full(len(known), -1, np.int16), np.empty(starts[-1], np.int64)
    values, width = points.reshape(-1), points.shape[1]
    for text in range(len(sums)):
        count = 0
        for word in hashes[starts[text] : starts[text + 1]]:
            for row in range(buckets[word % _BUCKETS], buckets[word % _BUCKETS + 1]):
                if known[row] == word and last_text[row] != text:
                    last_text[row], rows[count] = text, row
                    count += 1
                    for line in range(0, width, CACHE_LINE):
                        prefetch(values, row * width + line)
        total = sums[text]
        for row in rows[:count]:
            point, weight = points[row], weights[row]
            for dimension in range(width):
                total[dimension] += weight * np.float32(point[dimension])
