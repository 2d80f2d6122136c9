"""Building an index: its lists, the stored neighbors of its words, and a measure of its recall."""

from collections.abc import Callable
from typing import Any

import numpy as np

from polyseme_server.indexes.index import FLAT, Index
from polyseme_server.indexes.ivf import Ivf
from polyseme_server.indexes.ivf_build import write_ivf
from polyseme_server.indexes.recall import Sample
from polyseme_server.indexes.scan import View
from polyseme_server.indexes.selection import Selection
from polyseme_server.indexes.stored import RankingsWriter, StoredRankings
from polyseme_server.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.store.publish import Draft

_FLAT_BELOW = 4096  # rows. A scan of so few takes no longer than a search of lists.
_PROMISED_RECALL = 0.98
_CAUTIONS = (0, 0.25, 0.5, 1, 2, 4, 100)  # Tried in turn. The last reads every list.

# Most queries are for one word, so those answers are stored.
_DEPTH = 12  # Ten are still left in 99.5% of them when later writes hide 3% of the rows.
_STORED_WORDS = 400_000  # The caps keep a build linear, even for vectors without clusters.
_STORING_BYTES = 4e12
_BATCH = 500


def write_index(
    draft: Draft, view: View, checkpoint: Callable[[], None] = lambda: None
) -> dict[str, Any]:
    """Gives what `open_index` needs from the manifest. `checkpoint` may raise to call it off."""
    keep_libraries_serial()
    if view.matrix.size < _FLAT_BELOW:
        return {"kind": FLAT, "recall": 1.0}
    homes = write_ivf(draft, view, checkpoint)
    sample = Sample(view, checkpoint)
    for caution in _CAUTIONS:
        checkpoint()
        lists = Ivf(draft, view, caution)
        recall = sample.searched_recall(Index(view, lists))
        if recall >= _PROMISED_RECALL:
            break
    _write_neighbors(draft, view, caution, homes, checkpoint)
    recall = min(
        recall, sample.stored_recall(Index(view, lists, StoredRankings(draft, "neighbors")))
    )
    return {"kind": lists.kind, "recall": round(recall, 4), "caution": caution}


def _write_neighbors(
    draft: Draft, view: View, caution: float, homes: np.ndarray, checkpoint: Callable[[], None]
) -> None:
    """For the first words. Those of one list go together, as they read alike."""
    count = min(len(homes), _STORED_WORDS)
    lists, stored = Ivf(draft, view, caution, _STORING_BYTES / count), RankingsWriter(count, _DEPTH)
    order = np.argsort(homes[:count, 0], kind="stable")

    def search(batch: np.ndarray) -> int:
        queries = view.project(view.matrix.vectors[batch])
        usable = queries.any(axis=1) & (view.matrix.norms[batch] > 0)
        rows, selection = batch[usable], Selection(_DEPTH, view.matrix.size)
        for row, hits in zip(rows, lists.search(queries[usable], selection, rows[:, None].copy())):
            if hits:
                stored.put(row, hits)
        return len(batch)

    with progress("Storing neighbors", count) as bar:
        for done in map_in_order(search, np.split(order, range(_BATCH, count, _BATCH))):
            checkpoint()
            bar.update(done)
    stored.save(draft, "neighbors")
