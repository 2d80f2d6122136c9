"""Replacing each chunk of many texts by what is known of it, in compiled code.

A dict of strings takes ten times as long, as each look-up touches four places in memory.
"""

import itertools
import secrets
from array import array
from collections.abc import Callable, Sequence

import numpy as np

from polyseme_server.compute.jit import kernel

_SLOTS = 1 << 21
_MOST_TEXT_BYTES = _SLOTS // 2  # Their chunks fill at most a quarter of the slots.
_MOST_VALUE_BYTES = 64 << 20
_MIXER = np.uint64(0x9E3779B97F4A7C15)
# Bytes that are copied at once. Most values then take one step, which the processor can predict.
_STRIDE = np.uint64(12)
_SPACE, _TAB, _RETURN = b" \t\r"


class ChunkTable:
    """For one thread. Chunks are told apart by a hash of 64 bits, with a random seed."""

    def __init__(self, convert: Callable[[str], bytes]) -> None:
        """What `convert` gives for a text must be what it gives for each chunk, in a row."""
        self._convert, self._seed = convert, np.uint64(secrets.randbits(64))
        self._clear()

    def of(self, texts: Sequence[str]) -> list[bytes]:
        """What `convert` would give for each."""
        encoded = [text.encode() for text in texts]
        data = b" ".join([*encoded, b""])
        if len(data) > _MOST_TEXT_BYTES:
            return list(map(self._convert, texts))
        if len(self._edges) > _SLOTS // 2 or self._edges[-1] > _MOST_VALUE_BYTES:
            self._clear()
        ends = np.cumsum([len(text) + 1 for text in encoded], dtype=np.int64)
        numbers, counts, spans = _number_chunks(
            np.frombuffer(data, np.uint8), ends, self._slots, len(self._edges) - 1, self._seed
        )
        for start, end in spans.tolist():
            value = self._convert(data[start:end].decode())
            self._values[self._edges[-1] : self._edges[-1]] = value
            self._edges.append(self._edges[-1] + len(value))
        values, edges = np.frombuffer(self._values, np.uint8), np.frombuffer(self._edges, np.int64)
        joined, cuts = _join_values(numbers, counts, values, edges)
        return [joined[start:end].tobytes() for start, end in itertools.pairwise(cuts.tolist())]

    def _clear(self) -> None:
        self._slots = np.zeros((_SLOTS, 2), np.uint64)  # a chunk's hash or 0, and its number
        self._values = bytearray(int(_STRIDE))  # It ends in room for a last step.
        self._edges = array("q", [0])  # of the values, by their chunks' numbers


@kernel
def _number_chunks(
    data: np.ndarray, ends: np.ndarray, slots: np.ndarray, known: int, seed: np.uint64
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each chunk's number, how many chunks each text has, and (new chunks, 2) spans in `data`.

    Each text ends in a space. Rarer kinds of space stay inside chunks, for `convert` to split.
    """
    hashes, spans = np.empty(len(data) // 2, np.uint64), np.empty((len(data) // 2, 2), np.int32)
    counts = np.zeros(len(ends), np.int64)
    found, start, state = 0, 0, seed
    for text in range(len(ends)):
        for at in range(start, ends[text]):
            if data[at] != _SPACE and not _TAB <= data[at] <= _RETURN:
                state = (state ^ data[at]) * _MIXER
                state ^= state >> np.uint64(32)
                continue
            if at > start:
                hashes[found], spans[found, 0], spans[found, 1] = state | np.uint64(1), start, at
                found += 1
                counts[text] += 1
            start, state = at + 1, seed
    # In a loop of its own, the processor fetches several slots at once.
    numbers, new = np.empty(found, np.int64), 0
    for chunk in range(found):
        slot = np.int64(hashes[chunk] >> np.uint64(32)) & (_SLOTS - 1)
        while slots[slot, 0] and slots[slot, 0] != hashes[chunk]:
            slot = (slot + 1) & (_SLOTS - 1)
        if not slots[slot, 0]:
            slots[slot, 0], slots[slot, 1] = hashes[chunk], known + new
            spans[new, 0], spans[new, 1] = spans[chunk, 0], spans[chunk, 1]
            new += 1
        numbers[chunk] = slots[slot, 1]
    return numbers, counts, spans[:new]


@kernel
def _join_values(
    numbers: np.ndarray, counts: np.ndarray, values: np.ndarray, edges: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The chunks' values in a row, and (texts + 1,) where each text's start."""
    starts, sizes = np.empty(len(numbers), np.uint64), np.empty(len(numbers), np.uint64)
    for chunk, number in enumerate(numbers):
        starts[chunk], sizes[chunk] = edges[number], edges[number + 1] - edges[number]
    joined = np.empty(sizes.sum() + _STRIDE, np.uint8)
    cuts, first, filled = np.zeros(len(counts) + 1, np.int64), 0, np.uint64(0)
    for text in range(len(counts)):
        for chunk in range(first, first + counts[text]):
            for done in range(np.uint64(0), sizes[chunk], _STRIDE):
                source, target = starts[chunk] + done, filled + done
                for at in range(_STRIDE):
                    joined[target + at] = values[source + at]
            filled += sizes[chunk]
        first += counts[text]
        cuts[text + 1] = filled
    return joined, cuts
