"""Recent writes, in memory.

They are kept as a few segments of falling size. A write adds a small one, and those of like size
are merged, so an entry is copied only a few times however many are written.
"""

import threading
from collections.abc import Sequence

import numpy as np

from polyseme_server.methods.sparse_coding import encode
from polyseme_server.storage.codes import Codes, write_codes
from polyseme_server.storage.entries import Entries, write_entries
from polyseme_server.storage.matrix import blocks, copy_scale, write_columns
from polyseme_server.storage.memory import MemoryDraft
from polyseme_server.storage.write_log import Write
from polyseme_server.vectors.segments.arrays import ArraySegment
from polyseme_server.vectors.segments.model import Model, code_precision
from polyseme_server.vectors.segments.segment import Segment

_GROWTH = 8  # Each segment is this many times the size of the next, or more.
_SMALLEST = 64  # Copying fewer rows costs less than laying out a segment does.
MOST_ROWS = 32_768  # Merging stops here, since a reader waits for it: about 0.2 s at width 300.


class LiveSegment(ArraySegment):
    def __init__(self, model: Model, entries: Entries) -> None:
        self._model = model
        self._draft = draft = MemoryDraft()
        self._encoding = threading.Lock()
        fields = write_entries(draft, [entries], model.precision)
        copy_scale(model.scale, draft)
        write_columns(draft)
        super().__init__(draft, fields)

    def entries(self) -> Entries:
        ranks = self.ranks()
        return Entries(self.keys(ranks), ranks, self.vectors(ranks), self.fields(ranks))

    def _codes(self) -> Codes:
        """Encoding costs more than all the rest of a write, and many spaces never need it."""
        senses, matrix = self._model.senses, self.matrix
        assert senses
        with self._encoding:
            if not self._draft.has("list_rows"):
                codes = (encode(senses, matrix.rows(b)) for b in blocks(matrix.size, matrix.width))
                precision = code_precision(senses, self._model.precision)
                write_codes(self._draft, codes, len(senses.atoms), precision)
        return super()._codes()


def apply_writes(
    model: Model, segments: Sequence[Segment], writes: Sequence[Write]
) -> list[Segment]:
    """The segments, oldest first, as they are after writes to different entries."""
    ranks = np.array([write.rank for write in writes], np.int64)
    deleted = np.array([not write.vector for write in writes])
    kept = [segment.hiding(ranks, deleted) for segment in segments]
    if not (written := [write for write in writes if write.vector]):
        return kept
    _, keys, fields, vectors = zip(*written)
    rows = np.frombuffer(b"".join(vectors), "<f4").reshape(len(written), -1)
    parts, size = [Entries(keys, ranks[~deleted], rows, fields)], len(written)
    while isinstance(last := kept[-1], LiveSegment) and _should_merge(last.size, size):
        parts.append(last.entries())
        size += kept.pop().size
    return [*kept, LiveSegment(model, _in_rank_order(parts))]


def _should_merge(older: int, newer: int) -> bool:
    return older < max(_GROWTH * newer, _SMALLEST) and older + newer <= MOST_ROWS


def _in_rank_order(parts: list[Entries]) -> Entries:
    keys = [key for part in parts for key in part.keys]
    fields = [text for part in parts for text in part.fields]
    ranks = np.concatenate([part.ranks for part in parts])
    order = ranks.argsort().tolist()
    vectors = np.concatenate([part.vectors for part in parts])[order]
    return Entries([keys[at] for at in order], ranks[order], vectors, [fields[at] for at in order])
