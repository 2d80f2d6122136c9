"""Building an index, and finding the least search effort that reaches the promised recall."""

from collections.abc import Callable
from typing import Any

import faiss
import numpy as np

from polyseme_server.indexes.index import Index
from polyseme_server.indexes.ivf import Effort, Ivf
from polyseme_server.indexes.ivf_build import write_ivf
from polyseme_server.indexes.ready import ReadyWriter
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.store.matrix import blocks
from polyseme_server.store.publish import Draft

FLAT_BELOW = 4096  # words

# The promise is 0.98. The rest is room for the sampling error of our queries and of the user's.
_TARGET_RECALL = 0.985
_QUERIES = 500  # of each kind
_FREQUENT = 30_000
_K = 10
# Most queries are for one word, so those answers are stored. The cap keeps a build linear.
_READY_WORDS = 400_000
_READY_BYTES = 4e12  # what the searches may cost in all: vectors without clusters get fewer
_CANDIDATES = [48, 72, 108, 160, 256, 512, 1024, 4096]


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
        self.truth: list[Hits] = []

    def recall(self, index: Index) -> float:
        """A row that ties with the true tenth is as good as that one."""
        found = index.search_many(self.queries, self.selections)
        right = sum(
            min(len(truth.rows), int((hits.scores >= truth.scores[-1] - 1e-6).sum()))
            for hits, truth in zip(found, self.truth)
            if len(truth.rows)
        )
        wanted = sum(len(truth.rows) for truth in self.truth)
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
    ready_words = 0
    if size < FLAT_BELOW:
        draft.save("flat_points", view.points(slice(0, size)))
        index = Index(draft, view, Effort(_CANDIDATES[0]))
        _find_truth(view, [held_out], checkpoint)
    else:
        homes = write_ivf(draft, view, checkpoint)
        index = Index(draft, view, Effort(1, 1))
        _find_truth(view, probes, checkpoint)
        _calibrate(index, kinds, homes, checkpoint)
        ready_words = _write_neighbors(draft, index, homes, checkpoint)
    return {
        "ready_words": ready_words,
        "kind": index.structure.kind,
        "probes": index.effort.probes,
        "spread": index.effort.spread,
        "familiar": index.effort.familiar,
        "candidates": index.effort.candidates,
        "recall": round(held_out.recall(index), 4),
    }


def _write_neighbors(
    draft: Draft, index: Index, homes: np.ndarray, checkpoint: Callable[[], None]
) -> int:
    """For the first words; gives how many. Those of one list go together, as they read alike."""
    count = min(len(homes), _READY_WORDS, int(_READY_BYTES / index.cost(index.effort)))
    view, ready = index.view, ReadyWriter(count, _K)
    order = np.argsort(homes[:count, 0], kind="stable")

    def search(rows: np.ndarray) -> int:
        queries = view.project(view.matrix.vectors[rows])
        usable = queries.any(axis=1) & (view.matrix.norms[rows] > 0)
        selections = [Selection(_K, view.matrix.size, row) for row in rows[usable, None]]
        found = index.search_many(queries[usable], selections, may_scan=False)
        for row, hits in zip(rows[usable], found):
            ready.put(row, hits)
        return len(rows)

    with progress("Storing neighbors", len(order)) as bar:
        for done in map_in_order(search, np.split(order, range(_QUERIES, len(order), _QUERIES))):
            checkpoint()
            bar.update(done)
    ready.save(draft, "neighbors")
    return count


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
            probe.truth.append(view.rank(query, next(candidates), selection)[0])


def _calibrate(
    index: Index, kinds: list[Probe], homes: np.ndarray, checkpoint: Callable[[], None]
) -> None:
    """Neighbors are lost in three ways, and each gets a share of what the target allows."""
    assert isinstance(index.structure, Ivf)
    allowed = 1 - _TARGET_RECALL
    # For each true neighbor, how far its query must go to reach it: by count, and by spread.
    needs, nearest = [], []
    for kind in kinds:
        cosines = index.structure.cosines(kind.queries)
        ordered = np.sort(cosines)
        nearest += ordered[:, -1].tolist()
        places, spreads = [], []
        for own, ascending, truth in zip(cosines, ordered, kind.truth):
            nearer = own[homes[truth.rows]].max(axis=1)
            places += (len(own) - np.searchsorted(ascending, nearer)).tolist()
            spreads += ((ascending[-1] - nearer) / max(ascending[-1] - own.mean(), 1e-9)).tolist()
        if places:
            needs.append((np.array(places), np.array(spreads)))
    probes = max(
        (int(np.quantile(places, 1 - 0.4 * allowed)) + 1 for places, _ in needs), default=2
    )
    spread = max(
        (
            np.quantile(np.where(places > probes, 9, spreads), 1 - 0.75 * allowed, method="higher")
            for places, spreads in needs
        ),
        default=1,
    )
    # Recall is unknown for a query far from every word, such as a random vector: the scan takes it.
    familiar = round(float(np.quantile(nearest or [0], 0.003)) - 0.001, 3)

    with progress("Calibrating recall", None, " trials") as bar:

        def reaches(candidates: int) -> bool:
            checkpoint()
            bar.update()
            index.effort = Effort(candidates, probes, round(float(spread) + 0.001, 3), familiar)
            return min(map_in_order(lambda kind: kind.recall(index), kinds)) >= _TARGET_RECALL

        # Where no number does, the codes cannot tell neighbors apart, and the scan answers.
        enough = next((count for count in _CANDIDATES if reaches(count)), len(homes))
    index.effort = index.effort._replace(candidates=enough)
