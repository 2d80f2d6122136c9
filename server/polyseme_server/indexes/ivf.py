"""FAISS's IVF fast-scan index over mapped files: it proposes candidates for a query.

FAISS would copy a fast-scan index into each process as it reads it. So the lists are stored in the
layout of its OnDiskInvertedLists, which it maps, and the index is assembled around them.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import faiss
import numpy as np

from polyseme_server.errors import StoreError
from polyseme_server.indexes.ivf_kernels import choose_lists
from polyseme_server.store.folder import Data

BLOCK = 32  # Fast-scan packs the codes of this many rows together.
ID_BYTES = 8


class Effort(NamedTuple):
    """How hard to search. The first four are calibrated; the others come from the request."""

    candidates: int  # rows scored exactly
    probes: int = 0  # the most lists read; 0 for a flat index
    spread: float = 1.0  # see choose_lists: a query near one centroid reads few lists
    familiar: float = -1.0  # a query whose nearest centroid is further than this gets no rows
    factor: float = 1.0  # on the number of lists
    below: int = 0  # a rank that the rows must be under, if any


def fast_scan_index(codebook: np.ndarray, lists: int) -> Any:
    """An empty IndexIVFPQFastScan with a trained codebook: (parts, 16, values a part)."""
    parts, _, part_width = codebook.shape
    width = parts * part_width
    # We choose the lists ourselves, from int8 centroids, so FAISS's own quantiser stays empty.
    index = faiss.IndexIVFPQFastScan(
        faiss.IndexFlatIP(width), width, lists, parts, 4, faiss.METRIC_INNER_PRODUCT, BLOCK
    )
    faiss.copy_array_to_vector(codebook.ravel(), index.pq.centroids)
    index.by_residual = True
    index.is_trained = True
    return index


def padded(points: np.ndarray, width: int) -> np.ndarray:
    """A float32 copy of (n, w) points, with zero columns up to the width."""
    copy = np.zeros((len(points), width), np.float32)
    copy[:, : points.shape[1]] = points
    return copy


def capacities(sizes: np.ndarray) -> np.ndarray:
    return -(-sizes // BLOCK) * BLOCK


class Ivf:
    def __init__(self, data: Data) -> None:
        self._centroids = data.array("ivf_centroids")  # (lists, padded width) int8
        self._steps = data.array("ivf_steps")  # (lists,) makes each centroid a unit vector
        self._reach = data.array("ivf_reach")  # (lists,) codes are of row - reach * centroid
        sizes = data.array("ivf_sizes")  # (lists,)
        self.lists = len(sizes)
        self._index = fast_scan_index(data.array("ivf_codebook"), self.lists)
        self._index.ntotal = int(sizes.sum())
        self._width = self._index.d
        self.kind = f"IVF{self.lists},PQ{self._index.M}x4fsr"
        self.bytes_per_list = self._index.ntotal * self._index.code_size / self.lists
        self._mapped = _map_lists(data, sizes, self._index.code_size)
        self._index.replace_invlists(self._mapped, False)

    def mapped_bytes(self) -> np.ndarray:
        """The lists, as FAISS has mapped them. Valid while this index lives."""
        return faiss.rev_swig_ptr(self._mapped.ptr, self._mapped.totsize)

    def cosines(self, queries: np.ndarray) -> np.ndarray:
        """(queries, lists) cosines to the centroids."""
        return queries @ (self._centroids[:, : queries.shape[1]] * self._steps[:, None]).T

    def candidates(self, queries: np.ndarray, effort: Effort) -> np.ndarray:
        """(queries, effort.candidates) rows, padded with -1. A row may come twice."""
        return self.search(queries, effort)[0]

    def search(self, queries: np.ndarray, effort: Effort) -> tuple[np.ndarray, np.ndarray]:
        """The candidates, and each query's edge: its cosine to the furthest list that it read."""
        count = len(queries)
        points = padded(queries, self._width)
        probes = min(max(2, int(effort.probes * effort.factor)), self.lists)
        lists, offsets = np.empty((count, probes), np.int64), np.empty((count, probes), np.float32)
        edges = np.empty(count, np.float32)
        longest = choose_lists(
            self._centroids,
            self._steps,
            self._reach,
            points,
            effort.spread,
            effort.probes,
            effort.familiar,
            effort.factor,
            lists,
            offsets,
            edges,
        )
        scores = np.empty((count, effort.candidates), np.float32)
        rows = np.empty((count, effort.candidates), np.int64)
        pointer = faiss.swig_ptr
        self._index.search_preassigned_c(
            count,
            pointer(points),
            effort.candidates,
            pointer(lists),
            pointer(offsets),
            pointer(scores),
            pointer(rows),
            False,
            _settings(longest if count == 1 else probes, effort.below),
        )
        return rows, edges


@lru_cache(maxsize=4096)  # Making one takes as long as reading several lists.
def _settings(probes: int, below: int) -> faiss.SearchParametersIVF:
    selector = faiss.IDSelectorRange(0, below) if below else None
    return faiss.SearchParametersIVF(nprobe=probes, sel=selector)  # type: ignore[call-arg]


def _map_lists(data: Data, sizes: np.ndarray, code_size: int) -> faiss.OnDiskInvertedLists:
    """Each list is its packed codes and then its rows, both padded to whole blocks."""
    path = data.directory / "ivf_lists.npy"
    stored = len(data.array("ivf_lists"))
    if (sizes < 0).any() or capacities(sizes).sum() * (code_size + ID_BYTES) != stored:
        raise StoreError(f"{path} is damaged: its lists do not add up")
    mapped: Any = faiss.OnDiskInvertedLists(0, code_size, str(path))
    mapped.nlist, mapped.read_only, mapped.prefetch_nthread = len(sizes), True, 0
    mapped.totsize = path.stat().st_size
    entry = faiss.OnDiskOneList()
    entry.offset = mapped.totsize - stored
    for entry.size, entry.capacity in zip(sizes.tolist(), capacities(sizes).tolist()):
        mapped.lists.push_back(entry)
        entry.offset += entry.capacity * (code_size + ID_BYTES)
    mapped.do_mmap()
    return mapped
