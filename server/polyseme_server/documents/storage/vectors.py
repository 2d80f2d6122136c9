"""An encoder's vectors in segments: one built with an index, and recent ones that are scanned.

Replaced and deleted documents stay in them, and callers sift them out.
"""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.documents.storage.log import PRECISION, Log, vector_of
from polyseme_server.storage.folder import Data
from polyseme_server.storage.matrix import Matrix, blocks, learn_scale, write_columns
from polyseme_server.storage.memory import MemoryDraft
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


class Vectors:
    def __init__(
        self, directory: Path, built: dict[str, Any] | None, log: Log, earlier: "Vectors | None"
    ) -> None:
        self._end = log.end
        self._built: list[_Segment] = []
        self._recent: list[_Segment] = []
        start = 0
        if earlier and earlier._end <= log.end:
            self._built, self._recent, start = earlier._built, [*earlier._recent], earlier._end
        elif built:
            self._built, start = [_Segment(Data(directory), built["index"])], built["log_bytes"]
        if new := [(at, vector_of(record)) for at, record in log.records(start) if record.vector]:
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
        """Segments of like size are merged, so a row is copied only a few times."""
        while self._recent and len(self._recent[-1].positions) < 4 * len(rows):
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
    width = len(vector_of(log.read(0)))
    rows = (
        np.array([vector_of(log.read(position)) for position in positions[block]])
        for block in blocks(len(positions), width)
    )
    _write_segment(draft, np.array(positions), rows, width)
    return {"index": write_index(draft, View(Matrix(draft))), "log_bytes": log.end}


def _write_segment(
    draft: Draft, positions: np.ndarray, rows: Iterable[np.ndarray], width: int
) -> None:
    draft.save("positions", positions)
    with draft.stream("vectors", PRECISION, (width,)) as file:
        for block in rows:
            file.append(block)
    learn_scale(draft)
    write_columns(draft)
