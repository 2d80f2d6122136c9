"""Measuring an index's recall against brute force, for each kind of request."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import faiss
import numpy as np

from polyseme_server.compute.parallel import map_in_order
from polyseme_server.methods.metric import Metric
from polyseme_server.progress import progress
from polyseme_server.storage.matrix import blocks
from polyseme_server.vectors.indexes.index import Index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection

_QUERIES = 250  # of each kind. The standard error is then about 0.003.
_FREQUENT = 30_000  # Half of the words are among these, as most that people ask for are.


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
                right += min(len(truth), int((hits.scores >= truth[-1]).sum()))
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
        noise = random.standard_normal((_QUERIES, 1, view.width))
        if view.metric is Metric.EUCLIDEAN:
            noise = view.mean + view.deviation * noise
        queries = np.stack(
            [
                view.queries(words[:, 0]),
                view.combine([1, 1, 1, 1], view.queries(sums)),
                view.combine([1, 1, -1], view.queries(analogies)),
                view.combine([1, 0.8], view.queries(blends)),
                view.combine([1], noise),
            ]
        )
        near = _nearest(view, queries[0], 101, size, checkpoint)
        others = _nearest(view, np.concatenate(queries[1:]), 14, size, checkpoint)
        of_sums, of_analogies, of_blends, of_random = (
            others[start : start + _QUERIES] for start in range(0, len(others), _QUERIES)
        )
        quarter = _nearest(view, queries[0], 11, size // 4, checkpoint)
        nothing, ten_nearest = words[:, :0], np.array([np.resize(hits.rows, 11) for hits in near])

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
        wanted = (hits.rows[:, None] != rows).all(axis=1) & query.any()
        true_scores.append(hits.scores[wanted][:k])
    return Requests(queries, selections, true_scores)


def _nearest(
    view: View, queries: np.ndarray, k: int, count: int, checkpoint: Callable[[], None]
) -> list[Hits]:
    """Among the first `count` rows. Matrix products are quicker than scans."""
    best = faiss.ResultHeap(len(queries), k, keep_max=True)
    centered = (queries - view.center).astype(np.float32)

    def compare(block: slice) -> tuple[int, np.ndarray]:
        points = view.points(block)
        products = centered @ points.T
        if view.metric is Metric.EUCLIDEAN:
            products -= np.vecdot(points, points) / 2
        elif view.metric is Metric.COSINE:
            products[:, ~points.any(axis=1)] = -np.inf
        return block.start, products

    with progress("Finding true neighbors", count) as bar:
        for start, products in map_in_order(compare, blocks(count, max(view.width, len(queries)))):
            checkpoint()
            best.heaps.addn(products.shape[1], faiss.swig_ptr(products), start)
            bar.update(products.shape[1])
    best.finalize()
    selection = Selection(k, count)  # Scored as a search scores them, so that ties are seen.
    return [view.rank(query, rows[rows >= 0], selection) for query, rows in zip(queries, best.I)]
