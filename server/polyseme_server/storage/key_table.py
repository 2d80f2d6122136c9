"""A mapped hash table from strings to integers: nothing is loaded when a space opens."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from polyseme_server.compute.jit import kernel
from polyseme_server.compute.primitives import prefetch
from polyseme_server.storage.array_file import ArrayFile
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.texts import END, Texts, TextWriter, joined, write_texts

MISSING = -1
# The hash is FNV-1a. It is part of the stored format.
_FNV_OFFSET, _FNV_PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)


class KeyTable(Texts):
    """`get` gives keys by the order in which they were added."""

    def __init__(self, data: Data, name: str) -> None:
        super().__init__(data, name)
        self._values = data.array(f"{name}_values")  # (keys,)
        self._slots = data.array(f"{name}_slots")  # (2 * keys + 1,) a key's number, or MISSING

    def __len__(self) -> int:
        return len(self._values)

    def find(self, keys: Sequence[str]) -> np.ndarray:
        """The value of each key, or MISSING."""
        found = np.empty(len(keys), np.int64)
        _find(self.text, self.starts, self._values, self._slots, joined(keys), found)
        return found


class KeyWriter:
    def __init__(self, keys: TextWriter, values: ArrayFile) -> None:
        self._keys = keys
        self._values = values

    def add(self, keys: Sequence[str], values: Sequence[int] | np.ndarray) -> None:
        """Of equal keys, the first is the one found."""
        self._keys.add(keys)
        self._values.append(np.asarray(values))


@contextmanager
def write_key_table(draft: Draft, name: str) -> Iterator[KeyWriter]:
    with write_texts(draft, name) as keys, draft.stream(f"{name}_values", np.int32) as values:
        yield KeyWriter(keys, values)
    written = Texts(draft, name)
    slots = np.full(2 * len(written.starts) - 1, MISSING, np.int32)
    _fill(written.text, written.starts, slots)
    draft.save(f"{name}_slots", slots)


@kernel
def _first_slots(keys: np.ndarray, slots: np.ndarray, firsts: np.ndarray) -> None:
    """Fill `firsts` with the slot at which the search for each of the joined keys starts."""
    digest, done = _FNV_OFFSET, 0
    for byte in keys:
        if byte == END:
            firsts[done] = digest % np.uint64(len(slots))
            prefetch(slots, firsts[done])
            digest, done = _FNV_OFFSET, done + 1
        else:
            digest = (digest ^ np.uint64(byte)) * _FNV_PRIME


@kernel
def _slot_of(
    text: np.ndarray, starts: np.ndarray, slots: np.ndarray, key: np.ndarray, slot: Any
) -> int:
    """From the key's first slot on: the one that holds it, or the free one where it belongs."""
    while slots[slot] != MISSING:
        start, at = starts[slots[slot]], 0
        while at < len(key) and key[at] == text[start + at]:
            at += 1
        if at == len(key):
            break
        slot = (slot + 1) % len(slots)
    return slot


@kernel
def _fill(text: np.ndarray, starts: np.ndarray, slots: np.ndarray) -> None:
    firsts = np.empty(len(starts) - 1, np.int64)
    _first_slots(text, slots, firsts)
    for number, first in enumerate(firsts):
        slot = _slot_of(text, starts, slots, text[starts[number] : starts[number + 1]], first)
        if slots[slot] == MISSING:
            slots[slot] = number


@kernel
def _find(
    text: np.ndarray,
    starts: np.ndarray,
    values: np.ndarray,
    slots: np.ndarray,
    keys: np.ndarray,
    found: np.ndarray,
) -> None:
    # A key takes three reads, each of which waits for the last. Those of different keys overlap.
    _first_slots(keys, slots, found)
    for slot in found:
        prefetch(starts, slots[slot])
        prefetch(values, slots[slot])
    for slot in found:
        prefetch(text, starts[slots[slot]])
    start = done = 0
    for at in range(len(keys)):
        if keys[at] == END:
            number = slots[_slot_of(text, starts, slots, keys[start : at + 1], found[done])]
            found[done] = MISSING if number == MISSING else values[number]
            start, done = at + 1, done + 1
