"""The sparse sense codes of a space, stored by word and by sense."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft

_INVERSION_WORDS = 131_072


class Codes:
    """A word's senses and weights: CSR."""

    def __init__(self, data: Data) -> None:
        self.starts = data.array("code_starts")  # (words + 1,)
        self.senses = data.array("code_senses")  # (entries,) uint16
        self.weights = data.array("code_weights")  # (entries,)
        self._data = data

    @cached_property
    def lists(self) -> "Lists":
        return Lists(self._data)

    def of(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        start, end = self.starts[row : row + 2].tolist()
        return self.senses[start:end].astype(np.int64), self.weights[start:end].astype(np.float32)

    def block(self, start: int, stop: int, sense_count: int) -> sparse.csr_array:
        starts = self.starts[start : stop + 1]
        entries = slice(starts[0], starts[-1])
        parts = self.weights[entries].astype(np.float32), self.senses[entries], starts - starts[0]
        return sparse.csr_array(parts, shape=(len(starts) - 1, sense_count))


class Lists:
    """A sense's words, in rank order, and their weights: CSC."""

    def __init__(self, data: Data) -> None:
        self.starts = data.array("list_starts")  # (senses + 1,)
        self.rows = data.array("list_rows")  # (entries,) int32
        self.weights = data.array("list_weights")  # (entries,)
        self.norms = data.array("code_norms")  # (words,) the length of each word's code


def round_codes(block: sparse.csr_array, dtype: DTypeLike) -> None:
    """In place, to what they would be if they were stored and read back."""
    block.data = block.data.astype(dtype).astype(np.float32)
    block.eliminate_zeros()
    block.sort_indices()


def write_codes(
    draft: Draft, blocks: Iterable[sparse.csr_array], sense_count: int, dtype: DTypeLike
) -> None:
    lengths = [np.zeros(1, np.int64)]
    list_lengths = np.zeros(sense_count, np.int64)
    with (
        draft.stream("code_senses", np.uint16) as senses,
        draft.stream("code_weights", dtype) as weights,
        draft.stream("code_norms", np.float32) as norms,
    ):
        for block in blocks:
            round_codes(block, dtype)
            senses.append(block.indices)
            weights.append(block.data)
            norms.append(np.sqrt(block.astype(np.float64).power(2).sum(axis=1)))
            lengths.append(np.diff(block.indptr))
            list_lengths += np.bincount(block.indices, minlength=sense_count)
    draft.save("code_starts", np.concatenate(lengths).cumsum())
    _write_lists(draft, Codes(draft), list_lengths)


def _write_lists(draft: Draft, codes: Codes, list_lengths: np.ndarray) -> None:
    starts = np.concatenate([[0], list_lengths.cumsum()])
    draft.save("list_starts", starts)
    cursors = starts[:-1].tolist()
    size = len(codes.starts) - 1
    with (
        draft.stream("list_rows", np.int32) as rows,
        draft.stream("list_weights", codes.weights.dtype) as weights,
    ):
        for first in range(0, size, _INVERSION_WORDS):
            block = codes.block(first, first + _INVERSION_WORDS, len(cursors)).tocsc()
            for sense in np.flatnonzero(np.diff(block.indptr)).tolist():
                start, end = block.indptr[sense : sense + 2]
                rows.place(cursors[sense], block.indices[start:end] + first)
                weights.place(cursors[sense], block.data[start:end])
                cursors[sense] += int(end - start)
