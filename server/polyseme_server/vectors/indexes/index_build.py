"""Building an index: its lists, the stored neighbors of its words, and a measure of its recall."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from polyseme_server.compute.parallel import keep_libraries_serial, map_in_order
from polyseme_server.progress import progress
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.index import FLAT, Index
from polyseme_server.vectors.indexes.ivf import EFFORTS, Ivf
from polyseme_server.vectors.indexes.ivf_build import write_ivf
from polyseme_server.vectors.indexes.rankings import RankingsWriter, StoredRankings
from polyseme_server.vectors.indexes.recall import Sample
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Selection

_FLAT_BELOW = 4096  # rows. A scan of so few takes no longer than a search of lists.
# The promise is 0.98. The rest is room for the sample's error, and more where it chose the effort.
_PLAIN_RECALL, _TUNED_RECALL = 0.983, 0.988

# Most queries are for one frequent word, so those answers are stored. Each costs a search: for all
# of the reference vectors, that would be three quarters of the build.
STORED_WORDS = 100_000
_DEPTH = 12  # Ten are still left in 99.5% of them when later writes hide 3% of the rows.
_MOST_BYTES = 20e6  # A search that would read more (2 ms) is not made: vectors without clusters.
_CHEAP_SCAN = 2e6  # Bytes that take as long as a usual search. Few narrow rows are scanned.
_BATCH = 500


def write_index(
    draft: Draft,
    view: View,
    checkpoint: Callable[[], None] = lambda: None,
    *,
    stored_words: int = STORED_WORDS,
) -> dict[str, Any]:
    """Gives what `open_index` needs from the manifest. `checkpoint` may raise to call it off."""
    keep_libraries_serial()
    if view.matrix.size < _FLAT_BELOW:
        return {"kind": FLAT, "recall": 1.0}
    assigned = write_ivf(draft, view, checkpoint)
    lists, sample = Ivf(draft, view), Sample(view, checkpoint)
    for effort in EFFORTS:
        checkpoint()
        recall = sample.searched_recall(Index(view, lists, None, effort))
        if recall >= (_TUNED_RECALL if effort else _PLAIN_RECALL):
            break
    if recall < _PLAIN_RECALL:  # Even with every list read: 4 bits are too few for sparse vectors.
        for file in draft.directory.glob("ivf_*"):
            file.unlink()
        return {"kind": FLAT, "recall": 1.0}
    stored = _find_neighbors(view, lists, effort, assigned[:stored_words, 0], checkpoint)
    stored.save(draft, "neighbors")
    index = Index(view, lists, StoredRankings(draft, "neighbors"), effort)
    recall = min(recall, sample.stored_recall(index))
    return {"kind": lists.kind, "recall": round(recall, 4), "effort": effort}


def _find_neighbors(
    view: View, lists: Ivf, effort: float, assigned: np.ndarray, checkpoint: Callable[[], None]
) -> RankingsWriter:
    """Of the first words, given each one's list. Those of a list go together: they read alike."""
    stored, selection = RankingsWriter(len(assigned), _DEPTH), Selection(_DEPTH, view.matrix.size)
    order = np.argsort(assigned, kind="stable")
    may_scan = view.matrix.size * view.width <= _CHEAP_SCAN

    def search(batch: np.ndarray) -> int:
        queries = view.queries(batch)
        usable = queries.any(axis=1)
        queries, rows = queries[usable], batch[usable, None]
        found = lists.search(queries, selection, rows, effort, _MOST_BYTES)
        for query, row, hits in zip(queries, rows, found):
            if hits or may_scan:
                stored.put(row[0], hits or view.search(query, replace(selection, excluded=row)))
        return len(batch)

    with progress("Storing neighbors", len(order)) as bar:
        for done in map_in_order(search, np.split(order, range(_BATCH, len(order), _BATCH))):
            checkpoint()
            bar.update(done)
    return stored
