"""Building an index: its lists, maybe a graph, stored neighbors, and a measure of its recall."""

import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from polyseme_server.compute.parallel import keep_libraries_serial, map_in_order
from polyseme_server.methods.metric import Metric
from polyseme_server.progress import progress
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.graph import MARGINS, Graph
from polyseme_server.vectors.indexes.graph_build import graph_row_bytes, write_graph
from polyseme_server.vectors.indexes.index import FLAT, Index
from polyseme_server.vectors.indexes.ivf import EFFORTS, Ivf
from polyseme_server.vectors.indexes.ivf_build import write_ivf
from polyseme_server.vectors.indexes.rankings import RankingsWriter, StoredRankings
from polyseme_server.vectors.indexes.recall import Requests, Sample
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Selection

_FLAT_BELOW = 4096  # rows. A scan of so few takes no longer than a search of lists.
# The promise is 0.98. The rest is room for the sample's error, and more where it chose the effort.
_PLAIN_RECALL, _TUNED_RECALL = 0.983, 0.988

GRAPH_FROM = 50_000  # rows. Below that it would save less than a tenth of a call.
_GRAPH_DISK = 1.5  # at most, to all else that a row takes
_GRAPH_TIME = 0.75  # at most, to the lists' median time. Nor may its mean be longer.
_OTHER_ROW_BYTES = 70  # a key, a rank and the lists' row numbers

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
    index = Index(view, lists, None, effort)
    info: dict[str, Any] = {"kind": lists.kind, "effort": effort}
    # Even with every list read, 4 bits are too few for sparse vectors, and for some distances.
    lists_fail = recall < _PLAIN_RECALL
    if lists_fail or (view.metric is not Metric.COSINE and _mostly_scans(index, sample)):
        index, info = replace(index, effort=None), info | {"effort": None}
    if lists_fail:
        recall = 1.0  # of the scan
    if _may_have_graph(view):
        write_graph(draft, view, assigned, checkpoint)
        if tuned := _tune_graph(draft, index, sample, min(recall, _TUNED_RECALL), checkpoint):
            index, margin, recall = tuned
            info |= {"kind": f"{lists.kind} and a graph", "margin": margin}
        else:
            _remove(draft, "graph")
    if lists_fail and not index.graph:
        _remove(draft, "ivf")
        return {"kind": FLAT, "recall": 1.0}
    _find_neighbors(index, assigned[:stored_words, 0], checkpoint).save(draft, "neighbors")
    index = replace(index, neighbors=StoredRankings(draft, "neighbors"))
    return info | {"recall": round(min(recall, sample.stored_recall(index)), 4)}


def _remove(draft: Draft, prefix: str) -> None:
    for file in draft.directory.glob(f"{prefix}_*"):
        file.unlink()


def _mostly_scans(index: Index, sample: Sample) -> bool:
    """As where lengths differ too much for the codes. Reading lists first would only add time."""
    queries, everything = sample.kinds["words"].queries, Selection(10, index.view.matrix.size)
    found = index.search_alike(queries, everything, np.empty((len(queries), 0), np.int64))
    return found.count(None) > len(found) / 2


def _may_have_graph(view: View) -> bool:
    """A subset has no vectors of its own, so a graph would be most of its size."""
    columns_and_codes = 1.5 * view.width
    row_bytes = view.matrix.vectors.strides[0] + columns_and_codes + _OTHER_ROW_BYTES
    is_small_enough = graph_row_bytes(view.width) <= _GRAPH_DISK * row_bytes
    return view.matrix.size >= GRAPH_FROM and view.dimensions is None and is_small_enough


def _tune_graph(
    draft: Draft, plain: Index, sample: Sample, wanted: float, checkpoint: Callable[[], None]
) -> tuple[Index, float, float] | None:
    """The index with its graph, the margin and the recall; None if the graph does not pay."""

    def with_graph(margin: float) -> Index:
        checkpoint()
        return replace(plain, graph=Graph(draft, plain.view, margin))

    def pays(margin: float) -> bool:
        return _pays(with_graph(margin), plain, sample.kinds["words"])

    @cache
    def recall(margin: float) -> float:
        return sample.searched_recall(with_graph(margin))

    if not pays(MARGINS[0]):  # As on vectors without clusters, where each try takes the longest.
        return None
    least = bisect_left(MARGINS, wanted, key=recall)
    if least == len(MARGINS) or not pays(margin := MARGINS[least]):
        return None
    return with_graph(margin), margin, recall(margin)


def _pays(with_graph: Index, without: Index, requests: Requests) -> bool:
    new, old = _seconds(with_graph, requests), _seconds(without, requests)
    return bool(np.median(new) <= _GRAPH_TIME * np.median(old) and np.mean(new) <= np.mean(old))


def _seconds(index: Index, requests: Requests) -> list[float]:
    """Of processor time, for each."""
    times = [time.thread_time()]
    for query, selection in zip(requests.queries, requests.selections):
        index.search(query, selection)
        times.append(time.thread_time())
    return np.diff(times)[1:].tolist()  # The first may compile.


def _find_neighbors(
    index: Index, assigned: np.ndarray, checkpoint: Callable[[], None]
) -> RankingsWriter:
    """Of the first words, given each one's list. Those of a list go together: they read alike."""
    view = index.view
    stored, selection = RankingsWriter(len(assigned), _DEPTH), Selection(_DEPTH, view.matrix.size)
    order = np.argsort(assigned, kind="stable")
    may_scan = view.matrix.size * view.width <= _CHEAP_SCAN

    def search(batch: np.ndarray) -> int:
        queries = view.queries(batch)
        usable = queries.any(axis=1)
        queries, rows = queries[usable], batch[usable, None]
        found = index.search_alike(queries, selection, rows, _MOST_BYTES)
        for query, row, hits in zip(queries, rows, found):
            if hits or may_scan:
                stored.put(row[0], hits or view.search(query, replace(selection, excluded=row)))
        return len(batch)

    with progress("Storing neighbors", len(order)) as bar:
        for done in map_in_order(search, np.split(order, range(_BATCH, len(order), _BATCH))):
            checkpoint()
            bar.update(done)
    return stored
