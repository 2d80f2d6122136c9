"""The words at the ends of each dimension, scored by their value in the source."""

from polyseme_server.compute.primitives import read_only, storable
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import Matrix
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes import kernels
from polyseme_server.vectors.indexes.rankings import RankingsWriter, StoredRankings
from polyseme_server.vectors.indexes.selection import Hits, Selection

_DEPTH = 32  # A page of top words, with some to spare for those that a mask hides.


class Extremes:
    def __init__(self, data: Data, matrix: Matrix) -> None:
        self._matrix = matrix
        self._stored = StoredRankings(data, "extremes")

    def top(self, dimension: int, lowest: bool, selection: Selection) -> Hits:
        stored = self._stored.get(2 * dimension + lowest, selection)
        return stored or scan_dimension(self._matrix, dimension, lowest, selection)


def write_extremes(draft: Draft, matrix: Matrix) -> None:
    selection, stored = Selection(_DEPTH, matrix.size), RankingsWriter(2 * matrix.width, _DEPTH)
    for dimension in range(matrix.width):
        for lowest in (False, True):
            stored.put(2 * dimension + lowest, scan_dimension(matrix, dimension, lowest, selection))
    stored.save(draft, "extremes")


def scan_dimension(matrix: Matrix, dimension: int, lowest: bool, selection: Selection) -> Hits:
    """The true top of one dimension, or its bottom."""
    heap, sign = selection.heap(), -1.0 if lowest else 1.0
    found = kernels.scan_values(
        storable(matrix.vectors),
        read_only(matrix.norms),
        dimension,
        matrix.mean[dimension],
        matrix.gain[dimension],
        sign,
        read_only(matrix.columns[dimension, : selection.count]),
        read_only(matrix.steps),
        selection.row_filter(),
        heap.scores,
        heap.rows,
    )
    return Hits(heap.rows[:found], sign * heap.scores[:found])
