"""Finding the least search effort that reaches the promised recall."""

from collections.abc import Callable, Sequence

import faiss
import numpy as np

from polyseme_server.indexes.index import Glance, Index
from polyseme_server.indexes.ivf import Effort, Ivf
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Hits, Selection
from polyseme_server.parallel import map_in_order
from polyseme_server.progress import progress
from polyseme_server.store.matrix import blocks

K = 10
FEWEST_CANDIDATES = 48

# The promise is 0.98. The rest is room for the sampling error of our queries and of the user's.
_TARGET_RECALL = 0.985
_GLANCE_RECALL = 0.987  # Higher, since its margin is fitted to the very last miss.
_CANDIDATES = [FEWEST_CANDIDATES, 72, 108, 160, 256, 512, 1024, 4096]
_GLANCE_SHARE = 1 / 16  # of the most lists that a full search reads
_FEWEST_GLANCE_LISTS = 6


class Probe:
    """Queries with known answers. Each is made of some words."""

    def __init__(
        self,
        view: View,
        words: np.ndarray,
        weights: Sequence[float] = (1,),
        *,
        as_vector: bool = False,
    ) -> None:
        """`words` is (n, weights) rows. The answer leaves them out, unless asked `as_vector`."""
        queries = np.dot(weights, view.project(view.matrix.vectors[words]))
        lengths = np.linalg.norm(queries, axis=1)
        usable = (lengths > 1e-6) & view.matrix.norms[words].all(axis=1)
        self.queries = queries[usable] / lengths[usable, None]
        left_out = words[usable, : 0 if as_vector else None]
        self.selections = [Selection(K, view.matrix.size, np.unique(rows)) for rows in left_out]
        self.truth: list[Hits] = []

    @property
    def wanted(self) -> int:
        """True neighbors in all."""
        return sum(len(truth.rows) for truth in self.truth)

    def right(self, found: Sequence[Hits | None]) -> np.ndarray:
        """Each query's count of true neighbors. A row that ties with the true tenth is as good."""
        counts = [
            min(len(truth.rows), (hits.scores >= truth.scores[-1] - 1e-6).sum())
            if hits and len(truth.rows)
            else 0
            for hits, truth in zip(found, self.truth)
        ]
        return np.array(counts, np.int64)

    def recall(self, index: Index) -> float:
        right = self.right(index.search_many(self.queries, self.selections)).sum()
        return float(right / self.wanted) if self.wanted else 1.0


def find_truth(view: View, probes: list[Probe], checkpoint: Callable[[], None]) -> None:
    """One pass of matrix products for all the queries, which is far quicker than a scan each."""
    queries = np.concatenate([probe.queries for probe in probes]).astype(np.float32)
    best = faiss.ResultHeap(len(queries), 2 * K, keep_max=True)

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


def calibrate_effort(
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


def calibrate_glance(index: Index, kinds: list[Probe]) -> Glance | None:
    """The lowest margin that keeps each kind's recall. None if too few queries reach it to pay.

    A word that is left out is not walked from, so its probe stands for a vector that is no word.
    """
    full = index.effort
    probes = round(full.probes * _GLANCE_SHARE)
    if probes < _FEWEST_GLANCE_LISTS or full.candidates not in _CANDIDATES:
        return None  # A full search is quick already, or the scan answers everything.
    glance = Glance(max(FEWEST_CANDIDATES, full.candidates // 2), probes, np.inf)
    least, every_margin = -np.inf, []
    for kind in (kind for kind in kinds if kind.wanted):
        hits, margins = zip(*index.glance_at(kind.queries, kind.selections, glance))
        right = kind.right(index.search_many(kind.queries, kind.selections))
        spare = max(0, right.sum() - _GLANCE_RECALL * kind.wanted)
        order = np.argsort(margins)[::-1]
        too_many = np.cumsum((right - kind.right(hits))[order]) > spare
        if too_many.any():
            least = max(least, margins[order[too_many.argmax()]])
        every_margin += margins
    enough = [margin for margin in every_margin if margin > least]
    return glance._replace(margin=min(enough)) if len(enough) > len(every_margin) / 3 else None
