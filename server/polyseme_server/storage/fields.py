"""The JSON fields of a segment's rows: as they were given, and as columns for filters.

Each field's different values are sorted and numbered, so a condition on any type of value becomes
a range or a set of numbers. Values stay JSON, which keeps long integers exact.
"""

import json
from array import array
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from polyseme_server.errors import SourceError, UserError
from polyseme_server.fields.filters import (
    And,
    Comparison,
    Condition,
    Filter,
    Kind,
    Not,
    OneOf,
    Or,
    flatten,
    kind_of,
)
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.texts import Texts, TextWriter, write_texts

MAX_FIELDS = 1000  # different dotted paths in a space
MAX_BYTES = 256 << 10  # of one entry's, as JSON
MAX_DEPTH = 20

_Key = tuple[Kind, Any]  # Sorts values by kind first, so that only those of one kind compare.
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
    if text.count("{") + text.count("[") > MAX_DEPTH and _is_deeper(fields, MAX_DEPTH):
        raise BadFields(f"they are nested more than {MAX_DEPTH} deep")
    return text


def _is_deeper(value: object, depth: int) -> bool:
    if not isinstance(value, dict | list):
        return False
    items = value.values() if isinstance(value, dict) else value
    return depth == 0 or any(_is_deeper(item, depth - 1) for item in items)


class _Column(NamedTuple):
    """As the manifest has it."""

    kinds: dict[Kind, tuple[int, int]]  # the span of each kind's numbers
    start: int  # of its cells, in `field_numbers` and `field_rows`
    stop: int
    is_dense: bool  # Each row has exactly one cell.


class Fields:
    def __init__(self, data: Data, size: int, info: Mapping[str, Any]) -> None:
        """`info` is what the writer gave. A segment without fields has none, and no files."""
        self._size = size
        self._columns = {path: _Column(**column) for path, column in info.items()}
        if info:
            self._objects = Texts(data, "fields")  # by row
            self._values = Texts(data, "field_values")  # by number
            self._numbers = data.array("field_numbers")  # (cells,) int32
            self._rows = data.array("field_rows")  # (cells,) int32

    def as_json(self, rows: Sequence[int]) -> list[str]:
        return self._objects.get(rows) if self._columns else ["{}"] * len(rows)

    def passing(self, tree: Filter) -> np.ndarray:
        """(size,) bool, newly made."""
        if isinstance(tree, Not):
            return ~self.passing(tree.part)
        if not isinstance(tree, And | Or):
            return self._meeting(tree)
        if not tree.parts:
            return np.full(self._size, isinstance(tree, And))
        combine = np.logical_and if isinstance(tree, And) else np.logical_or
        return reduce(combine, map(self.passing, tree.parts))

    def _meeting(self, condition: Condition) -> np.ndarray:
        passing = np.zeros(self._size, np.bool_)
        if not (column := self._columns.get(condition.field)):
            return passing
        cells = slice(column.start, column.stop)
        numbers = self._numbers[cells]
        if isinstance(condition, OneOf):
            spans = (self._span(column, value) for value in condition.values)
            meets = _is_among(numbers, [low for _, low, high, _ in spans if low < high])
        elif isinstance(condition, Comparison):
            first, low, high, last = self._span(column, condition.value)
            bounds = {"$lt": (first, low), "$lte": (first, high), "$gt": (high, last)}
            start, stop = bounds.get(condition.operator, (low, last))
            meets = (numbers >= start) & (numbers < stop)
        else:
            meets = np.ones(len(numbers), np.bool_)
        if column.is_dense:
            return meets
        passing[self._rows[cells][meets]] = True
        return passing

    def _span(self, column: _Column, value: Any) -> tuple[int, int, int, int]:
        """The numbers at which the value's kind starts, it starts, it ends, and its kind ends."""
        first, last = column.kinds.get(kind_of(value), (0, 0))
        if value is None:
            return first, first, last, last

        def stored(number: int) -> Any:
            return json.loads(self._values.get([number])[0])

        low = bisect_left(range(last), value, first, key=stored)
        return (
            first,
            low,
            bisect_right(range(last), value, low, min(low + 1, last), key=stored),
            last,
        )


def _is_among(numbers: np.ndarray, wanted: list[int]) -> np.ndarray:
    if not 0 < len(wanted) <= _FEW_VALUES:
        return np.isin(numbers, np.array(wanted, np.int32), kind="table")
    return reduce(np.logical_or, (numbers == number for number in wanted))


class _Cells:
    """One field's, with its values numbered as they come."""

    def __init__(self) -> None:
        self.seen: dict[_Key, int] = {}
        self.numbers, self.rows = array("i"), array("i")


class FieldWriter:
    def __init__(self, objects: TextWriter) -> None:
        self.info: dict[str, Any] = {}  # for the manifest, once the writer is closed
        self.cells: dict[str, _Cells] = defaultdict(_Cells)
        self.size = 0
        self._objects = objects

    def add(self, objects: Sequence[str]) -> None:
        """A JSON object for each of the next rows."""
        self._objects.add(objects)
        for row, text in enumerate(objects, self.size):
            for path, value in flatten(json.loads(text)) if text != "{}" else ():
                cells, kind = self.cells[path], kind_of(value)
                key = kind, 0 if kind in ("null", "object") else value
                cells.numbers.append(cells.seen.setdefault(key, len(cells.seen)))
                cells.rows.append(row)
            if len(self.cells) > MAX_FIELDS:
                raise SourceError(
                    f"the entries have over {MAX_FIELDS:,} different fields, the limit"
                )
        self.size += len(objects)


@contextmanager
def write_fields(draft: Draft) -> Iterator[FieldWriter]:
    with write_texts(draft, "fields") as objects:
        yield (writer := FieldWriter(objects))
    with (
        write_texts(draft, "field_values") as values,
        draft.stream("field_numbers", np.int32) as numbers,
        draft.stream("field_rows", np.int32) as rows,
    ):
        first = start = 0
        for path, cells in writer.cells.items():
            keys = sorted(cells.seen)
            renumbered = np.empty(len(keys), np.int32)
            renumbered[[cells.seen[key] for key in keys]] = range(first, first + len(keys))
            values.add([json.dumps(value) for _, value in keys])
            numbers.append(renumbered[np.asarray(cells.numbers)])
            rows.append(np.asarray(cells.rows))
            is_dense = np.array_equal(cells.rows, np.arange(writer.size))
            column = _Column(_kind_spans(keys, first), start, start + len(cells.rows), is_dense)
            writer.info[path] = column._asdict()
            first, start = first + len(keys), column.stop


def _kind_spans(keys: Iterable[_Key], first: int) -> dict[Kind, tuple[int, int]]:
    spans: dict[Kind, tuple[int, int]] = {}
    for number, (kind, _) in enumerate(keys, first):
        spans[kind] = spans.get(kind, (number,))[0], number + 1
    return spans
