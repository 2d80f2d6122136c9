"""An encoder's vectors in segments: one built with an index, and recent ones that are scanned.

Replaced and deleted documents stay in them, and callers leave them out.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.documents.storage.layout import PRECISION, VECTORS
from polyseme_server.storage.folder import Data, Folder
from polyseme_server.storage.in_memory_segments import MemoryDraft, merged_count
from polyseme_server.storage.log import START, Log, Mark, Record
from polyseme_server.storage.matrix import Matrix, blocks, learn_scale, write_columns
from polyseme_server.storage.publish import Draft
from polyseme_server.vectors.indexes.index import Index, open_index
from polyseme_server.vectors.indexes.index_build import write_index
from polyseme_server.vectors.indexes.scan import View
from polyseme_server.vectors.indexes.selection import NO_ROWS, Selection


class _Segment:
    def __init__(self, data: Data, index: dict[str, Any] | None = None) -> None:
        self.positions = data.array("positions")  # (rows,) in the log
        self.view = View(Matrix(data))
        self.index: Index | View = open_index(data, self.view, index) if index else self.view


class Embeddings:
    def __init__(self, folder: Folder, earlier: "Embeddings | None") -> None:
        """`earlier` has read some of the same log."""
        self._end: Mark = folder.log.end()
        self._built: list[_Segment] = []
        self._recent: list[_Segment] = []
        start = START
        if earlier and earlier._end <= self._end:
            self._built, self._recent, start = earlier._built, [*earlier._recent], earlier._end
        elif built := folder.info["vectors"]:
            self._built = [_Segment(Data(folder.directory / VECTORS), built["index"])]
            start = Mark(*built["log_end"])
        records = folder.log.positioned_records(start)
        if new := [(position, _vector(record)) for position, record in records if record.vector]:
            self._add(*map(np.array, zip(*new)))

    def nearest(self, vector: np.ndarray, k: int, among: list[int] | None) -> dict[int, float]:
        """Positions and cosines, best first."""
        found: list[tuple[float, int]] = []
        for segment in self._built + self._recent:
            passing = None if among is None else np.isin(segment.positions, among)
            selection = Selection(k, len(segment.positions), NO_ROWS, passing)
            hits = segment.index.search(vector.astype(np.float64), selection)
            found += zip((-hits.scores).tolist(), segment.positions[hits.rows].tolist())
        return {position: -negated for negated, position in sorted(found)[:k]}

    def _add(self, positions: np.ndarray, rows: np.ndarray) -> None:
        for _ in range(merged_count([len(each.positions) for each in self._recent], len(rows))):
            last = self._recent.pop()
            positions = np.concatenate([last.positions, positions])
            rows = np.concatenate([last.view.matrix.vectors, rows])
        _write_segment(draft := MemoryDraft(), positions, [rows], rows.shape[1])
        self._recent.append(_Segment(draft))


def write_vectors(directory: Path, log: Log, positions: list[int]) -> dict[str, Any]:
    """Gives what opens the built segment."""
    draft = Draft(directory.parent)
    draft.directory = directory
    directory.mkdir()
    width = len(_vector(log.read(positions[0])))
    rows = (
        np.array([_vector(log.read(position)) for position in positions[block]])
        for block in blocks(len(positions), width)
    )
    _write_segment(draft, np.array(positions), rows, width)
    return {"index": write_index(draft, View(Matrix(draft))), "log_end": log.end()}


def _write_segment(
    draft: Draft, positions: np.ndarray, rows: Iterable[np.ndarray], width: int
) -> None:
    draft.save("positions", positions)
    with draft.stream("vectors", PRECISION, (width,)) as file:
        for block in rows:
            file.append(block)
    learn_scale(draft)
    write_columns(draft)


def _vector(record: Record) -> np.ndarray:
    return np.frombuffer(record.vector, PRECISION)
