"""FAISS's IVF fast-scan index over mapped files: it proposes candidates, round by round.

FAISS would copy a fast-scan index into each process as it reads it. So the lists are stored in the
layout of its OnDiskInvertedLists, which it maps, and the index is assembled around them.
"""

from functools import lru_cache
from typing import Any

import faiss
import numpy as np

from polyseme_server.errors import StoreError
from polyseme_server.storage.folder import Data
from polyseme_server.vectors.indexes import ivf_rounds, kernels
from polyseme_server.vectors.indexes.products import Products
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import Hits, Selection

BLOCK = 32  # Fast-scan packs the codes of this many rows together.
ID_BYTES = 8
# How much further than usual a search reads, in standard deviations of its cosines to the
# centroids. A build tries them in turn. The last reads every list.
EFFORTS = (0, 0.15, 0.3, 0.5, 0.75, 1, 1.5, 2, 3, 100)

# FAISS proposes this many candidates, and so many more a hit. On the reference vectors,
# about one search in a hundred for a word then has to start again with more.
_CANDIDATES, _CANDIDATES_A_HIT = 64, 6
_CANDIDATE_COST = 3000  # in bytes read. So set, lists and scan took equally long where they meet.
_MOST_HELD = 5_000_000  # candidates and cosines of the queries searched together: at most 60 MB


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
    def __init__(self, data: Data, view: View) -> None:
        self._view, self._products = view, Products(data, view)
        self._centroids = data.array("ivf_centroids")  # (lists, padded width) int8
        self._steps = data.array("ivf_steps")  # (lists,) makes each centroid a unit vector
        self._scales = data.array("ivf_reach")  # (lists,) codes are of row - scale * centroid
        self._sizes = data.array("ivf_sizes")  # (lists,)
        codebook = data.array("ivf_codebook")
        self._for_one = fast_scan_index(codebook, len(self._sizes))
        self._for_many = fast_scan_index(codebook, len(self._sizes))
        self._mapped = _map_lists(data, self._sizes, self._for_one.code_size)
        # FAISS's numbers for reading query by query, and list by list. Each is quicker there.
        for index, order in ((self._for_one, 11), (self._for_many, 13)):
            index.implem, index.ntotal = order, int(self._sizes.sum())
            index.replace_invlists(self._mapped, False)
        self.kind = f"IVF{index.nlist},PQ{index.M}x4fsr"

        self._width, self._entry_bytes = index.d, index.code_size + ID_BYTES
        first_entries = ivf_rounds.FIRST_LISTS * index.ntotal / index.nlist
        self._first_cost = self._centroids.size + first_entries * self._entry_bytes
        # Rows with one code share their error, which then seems to vary less than it does. This is
        # what rounding each part of a residual to 4 bits leaves at best.
        scale = float(self._scales.mean())
        least_error = (max(1 - scale**2, 1e-6) / view.width) ** 0.5 / 16 ** (1 / index.pq.dsub)
        self._shape = scale, least_error

    def mapped_bytes(self) -> np.ndarray:
        """The lists, as FAISS has mapped them. Valid while this index lives."""
        return faiss.rev_swig_ptr(self._mapped.ptr, self._mapped.totsize)

    def search(
        self,
        queries: np.ndarray,
        selection: Selection,
        excluded: np.ndarray,
        effort: float,
        most_bytes: float = np.inf,
        oversampling: int = 1,
    ) -> list[Hits | None]:
        """Hits for (n, width) projected queries, or None past a scan's cost or `most_bytes`.

        They share the selection, but for `excluded`: (n, rows), each sorted. `effort` makes them
        read further, and `oversampling` multiplies their candidates.
        """
        view, count, passing = self._view, len(queries), selection.passing_count()
        # The rule for stopping holds on average over ten hits or more, not for the best alone.
        depth, share = max(selection.k, 10), passing / view.matrix.size
        if passing <= depth or not count:
            return [None] * count
        wanted = int(oversampling * (_CANDIDATES + _CANDIDATES_A_HIT * depth) / share)
        budget = min(view.cost(selection.count, passing), most_bytes)
        budget -= self._first_cost + wanted * _CANDIDATE_COST
        if budget <= 0:
            return [None] * count

        if count > 1 and count * (wanted + len(self._sizes)) > _MOST_HELD:
            settings = effort, most_bytes, oversampling
            return [
                hits
                for half in (slice(count // 2), slice(count // 2, None))
                for hits in self.search(queries[half], selection, excluded[half], *settings)
            ]

        cosines = np.empty((count, len(self._sizes)), np.float32)
        progress = np.zeros(count, ivf_rounds.PROGRESS)
        rows, scores = np.empty((count, depth), np.int64), np.empty((count, depth), np.float32)
        rows.fill(-1)
        scores.fill(-np.inf)
        lift, probes = self._products.lift, np.zeros((count, self._width), np.float32)
        numbers, points, lists, offsets = ivf_rounds.first_round(
            self._centroids, self._steps, self._scales, lift, queries, probes, cosines, progress
        )
        mask = selection.row_filter()[1]
        if len(longest := self._products.longest):  # They are in no list.
            longest = longest[longest < selection.count]
            for query, own, heap in zip(queries, excluded, zip(scores, rows)):
                kernels.offer_rows(view.geometry, query, longest, (own, mask), *heap)
        if selection.is_for_entry:  # So it is no mixture, though a shard may have nothing close.
            progress["best"] = 1
        while len(numbers):
            numbers, points, lists, offsets = ivf_rounds.next_round(
                view.geometry,
                lift,
                queries,
                probes,
                cosines,
                progress,
                numbers,
                *self._read(points, lists, offsets, wanted),
                self._sizes,
                self._scales,
                self._shape,
                float(effort),
                selection.count,
                excluded,
                mask,
                share,
                budget / self._entry_bytes,
                scores,
                rows,
            )

        found: list[Hits | None] = [None] * count
        again, k = [], selection.k
        for number, outcome in enumerate(progress["outcome"].tolist()):
            if outcome == ivf_rounds.NEEDS_CANDIDATES:
                again.append(number)
            elif outcome == ivf_rounds.ANSWERED and rows[number, k - 1] >= 0:
                found[number] = Hits(rows[number, :k], scores[number, :k])
        if again:
            retried = self.search(
                queries[again], selection, excluded[again], effort, most_bytes, 4 * oversampling
            )
            for number, hits in zip(again, retried):
                found[number] = hits
        return found

    def _read(
        self, points: np.ndarray, lists: np.ndarray, offsets: np.ndarray, wanted: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """(queries, wanted) candidates, best first and padded with -1, and their rough scores."""
        candidates = np.empty((len(points), wanted), np.int64)
        rough = np.empty((len(points), wanted), np.float32)
        index, pointer = self._for_one if len(points) == 1 else self._for_many, faiss.swig_ptr
        index.search_preassigned_c(
            len(points),
            pointer(points),
            wanted,
            pointer(lists),
            pointer(offsets),
            pointer(rough),
            pointer(candidates),
            False,
            _settings(lists.shape[1]),
        )
        return candidates, rough


@lru_cache(maxsize=4096)  # Making one takes as long as reading several lists.
def _settings(lists: int) -> faiss.SearchParametersIVF:
    return faiss.SearchParametersIVF(nprobe=lists)  # type: ignore[call-arg]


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
