"""Measuring an index's recall against brute force, for each kind of request."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import faiss
import numpy as np

from polyseme_server.compute.parallel import map_in_order
from polyseme_server.progress import progress
from polyseme_server.storage.matrix import blocks
from polyseme_server.vectors.indexes.index import Index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection

_QUERIES = 250  # of each kind. The standard error is then about 0.003.
_FREQUENT = 30_000  # Half of the words are among these, as most that people ask for are.
_ROUNDING = 2e-6  # A row whose float32 cosine is this near the true last one's is as good.


class Requests(NamedTuple):
    """Requests of one kind, with the scores of their true hits."""

    queries: np.ndarray
    selections: list[Selection]
    true_scores: list[np.ndarray]

    def recall(self, found: Sequence[Hits | None]) -> float:
        """Over the requests that have an answer."""
        right = wanted = 0
        for hits, truth in zip(found, self.true_scores):
            if hits and len(truth):
                right += min(len(truth), int((hits.scores >= truth[-1] - _ROUNDING).sum()))
                wanted += len(truth)
        return right / wanted if wanted else 1.0


class Sample:
    """Requests of many kinds, and their true answers."""

    def __init__(self, view: View, checkpoint: Callable[[], None], seed: int = 0) -> None:
        size, random = view.matrix.size, np.random.default_rng(seed)
        frequent = min(size, _FREQUENT)
        words = random.integers([[frequent], [size]] * (_QUERIES // 2))
        sums = random.integers(size, size=(_QUERIES, 4))
        analogies = random.integers(frequent, size=(_QUERIES, 3))
        blends = random.integers(size, size=(_QUERIES, 2))
        vectors = np.stack(
            [
                view.points(words[:, 0]),
                view.points(sums.ravel()).reshape(_QUERIES, 4, -1).sum(axis=1),
                np.dot([1, 1, -1], view.points(analogies.ravel()).reshape(_QUERIES, 3, -1)),
                np.dot([1, 0.8], view.points(blends.ravel()).reshape(_QUERIES, 2, -1)),
                random.standard_normal((_QUERIES, view.width)),
            ]
        )
        queries = vectors / np.maximum(np.linalg.norm(vectors, axis=2, keepdims=True), 1e-30)
        near = _nearest(view, queries[0], 101, size, checkpoint)
        others = _nearest(view, np.concatenate(queries[1:]), 14, size, checkpoint)
        of_sums, of_analogies, of_blends, of_random = (
            others[start : start + _QUERIES] for start in range(0, len(others), _QUERIES)
        )
        quarter = _nearest(view, queries[0], 11, size // 4, checkpoint)
        nothing, ten_nearest = words[:, :0], np.array([hits.rows[:11] for hits in near])

        self.words: list[int] = words[:, 0].tolist()
        self.kinds = {
            "words": _requests(queries[0], near, 10, size, words),
            "100 neighbors": _requests(queries[0], near, 100, size, words),
            "the ten nearest excluded": _requests(queries[0], near, 10, size, ten_nearest),
            "the first quarter": _requests(queries[0], quarter, 10, size // 4, words),
            "sums of four words": _requests(queries[1], of_sums, 10, size, sums),
            "sums of four vectors": _requests(queries[1], of_sums, 10, size, nothing),
            "analogies": _requests(queries[2], of_analogies, 10, size, analogies),
            "blends of two vectors": _requests(queries[3], of_blends, 10, size, nothing),
            "random vectors": _requests(queries[4], of_random, 10, size, nothing),
        }

    def searched_recall(self, index: Index) -> float:
        """Of the worst kind."""

        def recall(kind: Requests) -> float:
            return kind.recall(index.search_many(kind.queries, kind.selections))

        return min(map_in_order(recall, self.kinds.values()))

    def stored_recall(self, index: Index) -> float:
        words = self.kinds["words"]
        return words.recall(list(map(index.stored_neighbors, self.words, words.selections)))


def _requests(
    queries: np.ndarray, nearest: list[Hits], k: int, count: int, excluded: np.ndarray
) -> Requests:
    selections, true_scores = [], []
    for query, hits, rows in zip(queries, nearest, excluded):
        selections.append(Selection(k, count, np.unique(rows)))
        wanted = (hits.rows[:, None] != rows).all(axis=1) & (hits.rows >= 0) & query.any()
        true_scores.append(hits.scores[wanted][:k])
    return Requests(queries, selections, true_scores)


def _nearest(
    view: View, queries: np.ndarray, k: int, count: int, checkpoint: Callable[[], None]
) -> list[Hits]:
    """Among the first `count` rows, padded with -1. Matrix products are quicker than scans."""
    best, queries = faiss.ResultHeap(len(queries), k, keep_max=True), queries.astype(np.float32)

    def compare(block: slice) -> tuple[int, np.ndarray]:
        points = view.points(block)
        cosines = queries @ points.T
        cosines[:, ~points.any(axis=1)] = -np.inf
        return block.start, cosines

    with progress("Finding true neighbors", count) as bar:
        for start, cosines in map_in_order(compare, blocks(count, max(view.width, len(queries)))):
            checkpoint()
            best.heaps.addn(cosines.shape[1], faiss.swig_ptr(cosines), start)
            bar.update(cosines.shape[1])
    best.finalize()
    return list(map(Hits, best.I, best.D))
