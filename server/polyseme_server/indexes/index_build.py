"""Building an index: its lists, its calibration, and the stored neighbors of its words."""

from collections.abc import Callable
from typing import Any

import numpy as np

from polyseme_server.indexes import calibration
from polyseme_server.indexes.calibration import K, Probe
from polyseme_server.indexes.index import Index
from polyseme_server.indexes.ivf import Effort
from polyseme_server.indexes.ivf_build import write_ivf
from polyseme_server.indexes.ready import ReadyRankings, ReadyWriter
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Selection
from polyseme_server.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.store.publish import Draft

FLAT_BELOW = 4096  # words

_QUERIES = 500  # of each kind
_FREQUENT = 30_000
# Most queries are for one word, so those answers are stored. The cap keeps a build linear.
_READY_WORDS = 400_000
_READY_BYTES = 4e12  # what the searches may cost in all: vectors without clusters get fewer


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
        Probe(view, random.integers(frequent, size=(_QUERIES, 3)), (1, 1, -1)),
        Probe(view, random.integers([[frequent], [size]] * (_QUERIES // 2))),
    ]
    ready_words, stored_recall = 0, 1.0
    if size < FLAT_BELOW:
        draft.save("flat_points", view.points(slice(0, size)))
        index = Index(draft, view, Effort(calibration.FEWEST_CANDIDATES))
        calibration.find_truth(view, [held_out], checkpoint)
    else:
        homes = write_ivf(draft, view, checkpoint)
        index = Index(draft, view, Effort(1, 1))
        # A blend lies near each of its words, so a glance at one of them looks better than it is.
        blended = random.integers(frequent, size=(_QUERIES, 4))
        blends = Probe(view, blended, (1, 0.9, 0.8, 0.7), as_vector=True)
        calibration.find_truth(view, [*probes, blends], checkpoint)
        calibration.calibrate_effort(index, kinds, homes, checkpoint)
        ready_words = _write_neighbors(draft, index, homes, checkpoint)
        stored_recall = held_out.recall(index)  # Those came from the search as it is so far.
        index.ready = ReadyRankings(draft, "neighbors")
        index.glance = calibration.calibrate_glance(index, [*kinds, blends])
    return {
        "glance": index.glance and index.glance._asdict(),
        "ready_words": ready_words,
        "kind": index.structure.kind,
        "probes": index.effort.probes,
        "spread": index.effort.spread,
        "familiar": index.effort.familiar,
        "candidates": index.effort.candidates,
        "recall": round(min(held_out.recall(index), stored_recall), 4),
    }


def _write_neighbors(
    draft: Draft, index: Index, homes: np.ndarray, checkpoint: Callable[[], None]
) -> int:
    """For the first words; gives how many. Those of one list go together, as they read alike."""
    count = min(len(homes), _READY_WORDS, int(_READY_BYTES / index.cost(index.effort)))
    view, ready = index.view, ReadyWriter(count, K)
    order = np.argsort(homes[:count, 0], kind="stable")

    def search(rows: np.ndarray) -> int:
        queries = view.project(view.matrix.vectors[rows])
        usable = queries.any(axis=1) & (view.matrix.norms[rows] > 0)
        selections = [Selection(K, view.matrix.size, row) for row in rows[usable, None]]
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
