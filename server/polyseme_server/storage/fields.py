"""The JSON fields of a segment's rows: as they were given, and as columns for filters.

A column's different keys are sorted and numbered, so a filter's keys become a range or a set of
numbers.
"""

import json
import re
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial, reduce
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.errors import SourceError, UserError
from polyseme_server.fields.filters import Column, KeyFilter, Keys, KeysHolding, Reread, evaluate
from polyseme_server.fields.rereading import Remembered, record_test
from polyseme_server.fields.values import (
    AFTER_ALL,
    MAX_FIELDS,
    PLAIN_CHARACTERS,
    flatten,
    folded_name,
    is_cut,
    is_deeper,
    keys_of,
)
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.texts import Texts, TextWriter, write_texts

MAX_BYTES = 1 << 20  # of one entry's, as JSON
MAX_DEPTH = 20

_READ_AT_ONCE = 256  # rows
_FEW_VALUES = 8  # Comparing a column with each is quicker than looking its numbers up in a table.


class BadFields(UserError):
    """Its message follows the name of the entry."""


def fields_text(fields: object) -> str:
    """An entry's fields as they are stored."""
    if not isinstance(fields, dict):
        raise BadFields("they are not a JSON object")
    if not fields:
        return "{}"
    try:
        text = json.dumps(fields, ensure_ascii=False, allow_nan=False, separators=(",", ":"))
        size = len(text.encode())
    except ValueError:
        raise BadFields("they hold NaN, an infinite number or half a character") from None
    if size > MAX_BYTES:
        raise BadFields(f"they take {size:,} bytes, and the limit is {MAX_BYTES:,}")
    if text.count("{") + text.count("[") > MAX_DEPTH and is_deeper(fields, MAX_DEPTH):
        raise BadFields(f"they are nested more than {MAX_DEPTH} deep")
    return text


class _Layout(NamedTuple):
    """Of a column, as the manifest has it."""

    first: int  # the number of its first key
    last: int  # and the one after its last
    start: int  # of its cells, in `field_numbers` and `field_rows`
    stop: int
    is_dense: bool  # Each row has exactly one cell.


class Fields:
    def __init__(self, data: Data, size: int, info: Mapping[str, Any]) -> None:
        """`info` is what the writer gave. A segment without fields has none, and no files."""
        self._size = size
        self._remembered: Remembered[np.ndarray] = Remembered()
        self._columns = {
            Column(folded_name(path), tag): _Layout(*layout)
            for path, layouts in info.items()
            for tag, layout in layouts.items()
        }
        if info:
            self._objects = Texts(data, "fields")  # by row
            self._keys = Texts(data, "field_values")  # by number
            self._numbers = data.array("field_numbers")  # (cells,) int32
            self._rows = data.array("field_rows")  # (cells,) int32

    def as_json(self, rows: Sequence[int]) -> list[str]:
        return self._objects.get(rows) if self._columns else ["{}"] * len(rows)

    def passing(self, tree: KeyFilter) -> np.ndarray:
        """(size,) bool, newly made."""
        all_of = partial(self._combined, np.logical_and)
        any_of = partial(self._combined, np.logical_or)
        return evaluate(tree, self._having, all_of, any_of, np.logical_not)

    def is_in_use(self, column: Column, is_held: np.ndarray | None) -> bool:
        """Whether one of the rows that are held has a key in it."""
        if column not in self._columns or is_held is None:
            return column in self._columns
        rows = self._rows[self._columns[column].start : self._columns[column].stop]
        return bool(is_held[rows[-1]] or is_held[rows].any())

    def commonest(self, column: Column, is_held: np.ndarray | None, size: int) -> dict[str, int]:
        """The keys that the most rows have, among those that are held, with their counts."""
        layout = self._columns.get(column)
        if not layout:
            return {}
        cells = slice(layout.start, layout.stop)
        numbers = self._numbers[cells]
        if is_held is not None:
            numbers = numbers[is_held[self._rows[cells]]]
        counts = np.bincount(numbers - layout.first)
        best = np.argsort(-counts, kind="stable")[: min(size, np.count_nonzero(counts))]
        return dict(zip(self._keys.get((best + layout.first).tolist()), counts[best].tolist()))

    def cells(
        self, places: np.ndarray
    ) -> Iterator[tuple[Column, list[str], np.ndarray, np.ndarray]]:
        """Of the rows that have a place in another segment, which is -1 for the others.

        Each column, its keys, and for each cell a number among those keys and a place.
        """
        for column, layout in self._columns.items():
            moved = places[self._rows[layout.start : layout.stop]]
            if (is_kept := moved >= 0).any():
                numbers = self._numbers[layout.start : layout.stop][is_kept] - layout.first
                is_used = np.bincount(numbers) > 0
                keys = self._keys.get((is_used.nonzero()[0] + layout.first).tolist())
                yield column, keys, is_used.cumsum()[numbers] - 1, moved[is_kept]

    def _combined(self, combine: np.ufunc, masks: Iterator[np.ndarray]) -> np.ndarray:
        first = next(masks, None)
        if first is None:
            return np.full(self._size, combine.identity)
        return reduce(combine, masks, first)

    def _having(self, keys: Keys | KeysHolding | Reread) -> np.ndarray:
        if isinstance(keys, Reread):
            return self._remembered.answer(keys, self._reread).copy()
        layout = self._columns.get(keys.column)
        if not layout:
            return np.zeros(self._size, np.bool_)
        cells = slice(layout.start, layout.stop)
        numbers = self._numbers[cells]
        if isinstance(keys, KeysHolding):
            meets = self._holding(layout, keys.digits)[numbers - layout.first]
        elif keys.among:
            places = ((self._place(layout, key), key) for key in keys.among)
            found = [at for at, key in places if at < layout.last and self._key(at) == key]
            meets = _is_among(numbers, found)
        else:
            meets = numbers >= self._place(layout, keys.start)
            meets &= numbers < self._place(layout, keys.stop)
        if layout.is_dense:
            return meets
        passing = np.zeros(self._size, np.bool_)
        passing[self._rows[cells][meets]] = True
        return passing

    def _reread(self, leaf: Reread) -> np.ndarray:
        passing, passes = self.passing(leaf.candidates), record_test(leaf.filter)
        rows = np.flatnonzero(passing)
        for start in range(0, len(rows), _READ_AT_ONCE):
            some = rows[start : start + _READ_AT_ONCE]
            passing[some] = [passes(json.loads(text)) for text in self.as_json(some.tolist())]
        return passing

    def _holding(self, layout: _Layout, digits: str) -> np.ndarray:
        """(the column's keys,) bool: which hold the digits, or are cut."""
        starts = self._keys.starts[layout.first : layout.last + 1]
        # The digits are hexadecimal. A match runs to the end of its key, so each key has one.
        pattern = re.compile(f"{digits}[0-9a-f]*".encode())
        matches = pattern.finditer(self._keys.text.data, int(starts[0]), int(starts[-1]))
        holds = np.zeros(len(starts) - 1, np.bool_)
        holds[np.searchsorted(starts, [match.start() for match in matches], "right") - 1] = True
        for at in np.flatnonzero(~holds & (np.diff(starts) > 2 * PLAIN_CHARACTERS)).tolist():
            holds[at] = is_cut(self._key(layout.first + at))
        return holds

    def _place(self, layout: _Layout, key: str) -> int:
        """The number of the first key that is no less."""
        if key in ("", AFTER_ALL):
            return layout.last if key else layout.first
        return bisect_left(range(layout.last), key, layout.first, key=self._key)

    def _key(self, number: int) -> str:
        return self._keys.get([number])[0]


def _is_among(numbers: np.ndarray, wanted: list[int]) -> np.ndarray:
    if not 0 < len(wanted) <= _FEW_VALUES:
        return np.isin(numbers, np.array(wanted, np.int32), kind="table")
    return reduce(np.logical_or, (numbers == number for number in wanted))


class _Cells:
    """One column's, with its keys numbered as they come."""

    def __init__(self) -> None:
        self.seen: dict[str, int] = {}
        self.numbers, self.rows = array("i"), array("i")


class FieldWriter:
    def __init__(self, objects: TextWriter) -> None:
        self.info: dict[str, Any] = {}  # for the manifest, once the writer is closed
        self.paths: dict[str, str] = {}  # the first spelling of each folded name
        self.cells: dict[tuple[str, str], _Cells] = defaultdict(_Cells)
        self.size = 0
        self._objects = objects
        self._copied: set[int] = set()  # rows

    def copy(self, source: Fields, places: np.ndarray) -> None:
        """Take over the keys of rows that are yet to be added, which spares reading their JSON.

        `places` has the row here of each of the source's rows, or -1.
        """
        self._copied.update(places.tolist())
        for (name, tag), keys, numbers, rows in source.cells(places):
            cells = self.cells[self.paths.setdefault(name, name), tag]
            own = np.array([cells.seen.setdefault(key, len(cells.seen)) for key in keys], np.int32)
            cells.numbers.frombytes(own[numbers].tobytes())
            cells.rows.frombytes(rows.astype(np.int32).tobytes())

    def add(self, objects: Sequence[str]) -> None:
        """A JSON object for each of the next rows."""
        self._objects.add(objects)
        for row, text in enumerate(objects, self.size):
            if text == "{}" or row in self._copied:
                continue
            for spelling, value in flatten(json.loads(text)):
                path = self.paths.setdefault(folded_name(spelling), spelling)
                for tag, digits in keys_of(value):
                    cells = self.cells[path, tag]
                    cells.numbers.append(cells.seen.setdefault(digits, len(cells.seen)))
                    cells.rows.append(row)
            if len(self.paths) > MAX_FIELDS:
                raise SourceError(
                    f"the entries have over {MAX_FIELDS:,} different fields, the limit"
                )
        self.size += len(objects)


@contextmanager
def write_fields(draft: Draft) -> Iterator[FieldWriter]:
    with write_texts(draft, "fields") as objects:
        yield (writer := FieldWriter(objects))
    with (
        write_texts(draft, "field_values") as texts,
        draft.stream("field_numbers", np.int32) as numbers,
        draft.stream("field_rows", np.int32) as rows,
    ):
        first = start = 0
        for (path, tag), cells in writer.cells.items():
            keys = sorted(cells.seen)
            last, stop = first + len(keys), start + len(cells.rows)
            renumbered = np.empty(len(keys), np.int32)
            renumbered[[cells.seen[key] for key in keys]] = range(first, last)
            texts.add(keys)
            order = np.argsort(cells.rows, kind="stable")  # Copied cells came first.
            numbers.append(renumbered[np.asarray(cells.numbers)[order]])
            rows.append(ordered := np.asarray(cells.rows)[order])
            is_dense = np.array_equal(ordered, np.arange(writer.size))
            writer.info.setdefault(path, {})[tag] = _Layout(first, last, start, stop, is_dense)
            first, start = last, stop
