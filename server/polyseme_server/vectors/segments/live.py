"""Recent writes to entries, laid out in memory as a few segments."""

import threading
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np

from polyseme_server.methods.sparse_coding import encode
from polyseme_server.storage.codes import Codes, round_codes, write_codes
from polyseme_server.storage.entries import Entries, write_entries
from polyseme_server.storage.in_memory_segments import MemoryDraft, merged_count
from polyseme_server.storage.log import Record
from polyseme_server.storage.matrix import blocks, copy_scale, write_columns
from polyseme_server.vectors.segments.arrays import ArraySegment
from polyseme_server.vectors.segments.model import Model, code_precision
from polyseme_server.vectors.segments.segment import Segment


class LiveSegment(ArraySegment):
    def __init__(self, model: Model, new: Entries, merged: Sequence["LiveSegment"]) -> None:
        """Of new entries, and those that some segments hold."""
        entries = _in_rank_order([new, *(each._entries() for each in merged)])
        laid_out = [(each._fields, each._places_among(entries.ranks)) for each in merged]
        self._model = model
        self._draft = draft = MemoryDraft()
        self._encoding = threading.Lock()
        self._single_codes: dict[int, tuple[np.ndarray, np.ndarray]] = {}  # by row
        fields = write_entries(draft, [entries], model.precision, laid_out)
        copy_scale(model.scale, draft)
        write_columns(draft)
        super().__init__(draft, fields)

    def codes(self, ranks: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """Only these are encoded, since all the rows may take seconds."""
        if self._draft.has("list_rows"):
            return super().codes(ranks)
        senses, known, rows = self._model.senses, self._single_codes, self._own_rows(ranks).tolist()
        assert senses
        if new := [row for row in dict.fromkeys(rows) if row not in known]:
            block = encode(senses, self.matrix.rows(np.array(new)))
            round_codes(block, code_precision(senses, self._model.precision))
            ends = block.indptr[1:-1]
            own_senses = np.split(block.indices.astype(np.int64), ends)
            known.update(zip(new, zip(own_senses, np.split(block.data, ends))))
        return [(known[row][0].copy(), known[row][1].copy()) for row in rows]

    def _entries(self) -> Entries:
        ranks = self.ranks()
        return Entries(self.keys(ranks), ranks, self.vectors(ranks), self.fields(ranks))

    def _places_among(self, ranks: np.ndarray) -> np.ndarray:
        """(rows,) for ranks that ascend; -1 for a row that is not held."""
        places = ranks.searchsorted(self._draft.array("ranks"))
        return places if self._is_held is None else np.where(self._is_held, places, -1)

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
    model: Model, segments: Sequence[Segment], records: Iterable[Record]
) -> list[Segment]:
    """The built segment and the live ones, oldest first, as they are after the writes."""
    newest = {record.rank: record for record in records}
    ranks = np.array(list(newest), np.int64)
    deleted = np.array([not record.fields for record in newest.values()])
    kept = [segment.hiding(ranks, deleted) for segment in segments]
    if deleted.all():
        return kept
    keys, fields, vectors, _ = zip(*(record for record in newest.values() if record.fields))
    rows = np.frombuffer(b"".join(vectors), "<f4").reshape(len(keys), -1)
    new = Entries(keys, ranks[~deleted], rows, fields)
    staying = len(kept) - merged_count([segment.size for segment in kept[1:]], len(keys))
    return [*kept[:staying], LiveSegment(model, new, cast(list[LiveSegment], kept[staying:]))]


def _in_rank_order(parts: list[Entries]) -> Entries:
    keys = [key for part in parts for key in part.keys]
    fields = [text for part in parts for text in part.fields]
    ranks = np.concatenate([part.ranks for part in parts])
    order = ranks.argsort().tolist()
    vectors = np.concatenate([part.vectors for part in parts])[order]
    return Entries([keys[at] for at in order], ranks[order], vectors, [fields[at] for at in order])
