"""A collection's vectors in segments: one built with an index, and recent ones that are scanned.

A document has one row, or one for each of its passages. Replaced and deleted documents stay in
the segments, and callers leave them out.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.documents.storage.layout import PRECISION, VECTORS
from polyseme_server.documents.storage.record_vectors import unit_rows
from polyseme_server.storage.folder import Data, Folder
from polyseme_server.storage.in_memory_segments import MemoryDraft, merged_count
from polyseme_server.storage.log import START, Log, Mark
from polyseme_server.storage.matrix import Matrix, learn_scale, write_columns
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.index import Index, open_index
from polyseme_server.vectors.indexes.index_build import write_index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import NO_ROWS, Selection

_SAMPLE_SIZE = 256


class Near(NamedTuple):
    """A row that is close to a vector."""

    cosine: float
    position: int  # of the document
    passage: int


class _Segment:
    def __init__(self, data: Data, index: dict[str, Any] | None = None) -> None:
        self.positions = data.array("positions")  # (rows,) of their documents, rising
        self.view = View(Matrix(data))
        self.index: Index | View = open_index(data, self.view, index) if index else self.view


class Embeddings:
    """Those of an encoder, or the caller's own."""

    def __init__(self, folder: Folder, log: Log, earlier: "Embeddings | None") -> None:
        """`earlier` has read some of the same log."""
        self._end: Mark = log.end()
        self._built: list[_Segment] = []
        self._recent: list[_Segment] = []
        start = START
        if earlier and earlier._end <= self._end:
            self._built, self._recent, start = earlier._built, [*earlier._recent], earlier._end
        elif built := folder.info["vectors"]:
            self._built = [_Segment(Data(folder.directory / VECTORS), built["index"])]
            start = Mark(*built["log_end"])
        is_own = bool(folder.info["settings"]["vector_dimensions"])
        new = {
            position: unit_rows(record, is_own=is_own)
            for position, record in log.positioned_records(start)
            if record.key and record.vector
        }
        if new:
            self._add(list(new.items()))

    def nearest(
        self, vector: np.ndarray, k: int, among: Sequence[int] | None, without: Sequence[int]
    ) -> list[Near]:
        """Best first. `among` and `without` are positions."""
        found: list[Near] = []
        for segment in self._built + self._recent:
            passing = None if among is None else np.isin(segment.positions, among)
            excluded = np.flatnonzero(np.isin(segment.positions, without)) if without else NO_ROWS
            selection = Selection(k, len(segment.positions), excluded, passing)
            rows, cosines = segment.index.search(vector.astype(np.float64), selection)
            positions = segment.positions[rows]
            passages = rows - segment.positions.searchsorted(positions)
            found += map(Near, cosines.tolist(), positions.tolist(), passages.tolist())
        return sorted(found, key=lambda near: (-near.cosine, near.position))[:k]

    def cosines(
        self, vector: np.ndarray, positions: np.ndarray, passages: np.ndarray
    ) -> np.ndarray:
        """Of some passages. Where a document has one row, that stands for all of its passages."""
        cosines = np.zeros(len(positions), np.float32)
        for segment in self._built + self._recent:
            firsts = segment.positions.searchsorted(positions, "left")
            ends = segment.positions.searchsorted(positions, "right")
            held = ends > firsts
            rows = np.minimum(firsts + passages, ends - 1)[held]
            cosines[held] = segment.view.matrix.rows(rows) @ vector
        return cosines

    def mean(self, position: int) -> np.ndarray | None:
        """A document's direction, if it has one."""
        for segment in self._built + self._recent:
            first, end = segment.positions.searchsorted([position, position + 1])
            total = segment.view.matrix.vectors[first:end].sum(axis=0, dtype=np.float32)
            if total.any():
                return np.asarray(total / np.linalg.norm(total))
        return None

    @cached_property
    def sample(self) -> np.ndarray:
        """(a few hundred, width) from all over the collection."""
        segments = self._built + self._recent
        step = sum(len(segment.positions) for segment in segments) // _SAMPLE_SIZE + 1
        rows, first = [], 0  # Every process takes the same, however it has merged its segments.
        for segment in segments:
            rows.append(segment.view.matrix.rows(slice(first, None, step)))
            first = (first - len(segment.positions)) % step
        return np.concatenate(rows) if rows else np.zeros((0, 0), np.float32)

    def _add(self, documents: list[tuple[int, np.ndarray]]) -> None:
        positions = np.repeat([at for at, _ in documents], [len(rows) for _, rows in documents])
        rows = np.concatenate([rows for _, rows in documents])
        for _ in range(merged_count([len(each.positions) for each in self._recent], len(rows))):
            last = self._recent.pop()
            positions = np.concatenate([last.positions, positions])
            rows = np.concatenate([last.view.matrix.vectors, rows])
        draft = MemoryDraft()
        draft.save("positions", positions)
        _write_rows(draft, [rows], rows.shape[1])
        self._recent.append(_Segment(draft))


def write_vectors(directory: Path, log: Log, positions: list[int], *, is_own: bool) -> Any:
    """The built segment. Gives what opens its index."""
    draft = Draft(directory.parent)
    draft.directory = directory
    directory.mkdir()
    counts = []

    def rows_at(position: int) -> np.ndarray:
        rows = unit_rows(log.read(position), is_own=is_own)
        counts.append(len(rows))
        return rows

    width = unit_rows(log.read(positions[0]), is_own=is_own).shape[1]
    _write_rows(draft, map(rows_at, positions), width)
    draft.save("positions", np.repeat(positions, counts))
    return write_index(draft, View(Matrix(draft)))


def _write_rows(draft: Draft, blocks: Iterable[np.ndarray], width: int) -> None:
    with draft.stream("vectors", PRECISION, (width,)) as file:
        for block in blocks:
            file.append(block)
    learn_scale(draft)
    write_columns(draft)
