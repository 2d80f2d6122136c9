"""Building an index, and finding the least search effort that reaches the promised recall."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from polyseme_server.indexes.index import Effort, Index
from polyseme_server.indexes.ivf import Ivf
from polyseme_server.indexes.ivf_build import write_ivf
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Selection
from polyseme_server.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.store.matrix import blocks
from polyseme_server.store.publish import Draft

FLAT_BELOW = 4096  # words

# The promise is 0.98. The rest is room for the sampling error of our queries and of the user's.
_TARGET_RECALL = 0.986
_QUERIES = 500  # of each kind
_FREQUENT = 30_000
_K = 10
_CANDIDATES = [32, 48, 64, 96, 128, 192, 256, 384, 512, 1024, 2048, 4096]


class Probe:
    """Queries with known answers. Each is some words, which the answer leaves out."""

    def __init__(self, view: View, words: np.ndarray) -> None:
        """`words` is (n, 1) rows, or (n, 3) for the analogy first + second - third."""
        signs = np.array([1, 1, -1])[: words.shape[1], None]
        queries = (view.project(view.matrix.vectors[words]) * signs).sum(axis=1)
        lengths = np.linalg.norm(queries, axis=1)
        usable = (lengths > 1e-6) & view.matrix.norms[words].all(axis=1)
        self.queries = queries[usable] / lengths[usable, None]
        size = view.matrix.size
        self.selections = [Selection(_K, size, np.unique(rows)) for rows in words[usable]]
        self.truth: list[np.ndarray] = []  # the true best cosines of each query

    def recall(self, index: Index) -> float:
        """A row that ties with the true tenth is as good as that one."""
        found = index.search_many(self.queries, self.selections)
        right = sum(
            min(len(truth), int((hits.scores >= truth[-1] - 1e-6).sum()))
            for hits, truth in zip(found, self.truth)
            if len(truth)
        )
        wanted = sum(map(len, self.truth))
        return right / wanted if wanted else 1.0


def write_index(
    draft: Draft, view: View, checkpoint: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """Gives what `open_index` needs from the manifest. `checkpoint` may raise to call it off."""
    keep_libraries_serial()
    size = view.matrix.size
    random = np.random.default_rng(0)
    frequent = min(size, _FREQUENT)
    # A fourth sample gives the reported figure: the ones that chose the effort would flatter it.
    *kinds, held_out = probes = [
        Probe(view, random.integers(frequent, size=(_QUERIES, 1))),
        Probe(view, random.integers(size, size=(_QUERIES, 1))),
        Probe(view, random.integers(frequent, size=(_QUERIES, 3))),
        Probe(view, random.integers([[frequent], [size]] * (_QUERIES // 2))),
    ]
    if size < FLAT_BELOW:
        draft.save("flat_points", view.points(slice(0, size)))
        index = Index(draft, view, Effort(0, _CANDIDATES[0]))
        _find_truth(view, [held_out], checkpoint)
    else:
        write_ivf(draft, view, checkpoint)
        index = Index(draft, view, Effort(1, 1))
        _find_truth(view, probes, checkpoint)
        _calibrate(index, kinds, checkpoint)
    return {
        "kind": index.structure.kind,
        "probes": index.effort.probes,
        "candidates": index.effort.candidates,
        "recall": round(held_out.recall(index), 4),
    }


def _find_truth(view: View, probes: list[Probe], checkpoint: Callable[[], None]) -> None:
    """One pass of matrix products for all the queries, which is far quicker than a scan each."""
    queries = np.concatenate([probe.queries for probe in probes]).astype(np.float32)
    best = faiss.ResultHeap(len(queries), 2 * _K, keep_max=True)

    def compare(block: slice) -> tuple[int, np.ndarray]:
        points = view.points(block)
        cosines = queries @ points.T
        cosines[:, ~points.any(axis=1)] = -np.inf
        return block.start, cosines

    pieces = blocks(view.matrix.size, max(view.width, len(queries)))
    with progress("Finding true neighbors", view.matrix.size) as bar:
        for start, cosines in map_in_order(compare, pieces):
            checkpoint()
            best.heaps.addn(cosines.shape[1], faiss.swig_ptr(cosines), start)
            bar.update(cosines.shape[1])
    best.finalize()
    candidates = iter(np.sort(best.I))
    for probe in probes:
        for query, selection in zip(probe.queries, probe.selections):
            probe.truth.append(view.rank(query, next(candidates), selection)[0].scores)


def _calibrate(index: Index, kinds: list[Probe], checkpoint: Callable[[], None]) -> None:
    """First the lists to read, with candidates to spare; then as few candidates as will do."""
    assert isinstance(index.structure, Ivf)
    ladder = np.unique(np.geomspace(2, index.structure.lists, 48).round().astype(int)).tolist()

    with progress("Calibrating recall", None, " trials") as bar:

        def reaches(probes: int, candidates: int, target: float) -> bool:
            checkpoint()
            index.effort = Effort(probes, candidates)
            bar.update()
            return min(map_in_order(lambda kind: kind.recall(index), kinds)) >= target

        spare = 512
        # If no number of lists will do, the codes are too coarse, and only more candidates help.
        while not reaches(ladder[-8], spare, _TARGET_RECALL) and spare < _CANDIDATES[-1]:
            spare *= 2
        first = bisect_left(ladder, True, key=lambda n: reaches(n, spare, _TARGET_RECALL + 0.002))
        probes = ladder[min(first, len(ladder) - 1)]
        first = bisect_left(_CANDIDATES, True, key=lambda n: reaches(probes, n, _TARGET_RECALL))
    # As a last resort every row is a candidate.
    candidates = _CANDIDATES[first] if first < len(_CANDIDATES) else 2 * index.view.matrix.size
    index.effort = Effort(probes, candidates)
