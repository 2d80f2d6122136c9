"""Vectors in a table whose cells have types already: Parquet, JSON records, a DataFrame."""

import itertools
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, Entry, ReadOptions, ReadReport, in_batches
from polyseme_server.readers.cells import is_utf8, plain
from polyseme_server.readers.columns import Kind, choose_columns
from polyseme_server.readers.numbers import is_packed, unpack, wrong_width

Part = Mapping[str, Any]  # Some rows, as a list or an array for each column's name.
PART_ROWS = 1024
_SAMPLE_ROWS = 100
_LARGEST_EXACT = 2**53


def read_parts(
    parts: Iterator[Part],
    options: ReadOptions,
    report: ReadReport,
    row_names: Callable[[], list[str]] | None = None,
) -> Iterator[Batch]:
    """`row_names` is asked for the keys if no column holds them."""
    return in_batches(_entries(parts, options, report, row_names))


def _entries(
    parts: Iterator[Part],
    options: ReadOptions,
    report: ReadReport,
    row_names: Callable[[], list[str]] | None,
) -> Iterator[Entry]:
    if not (first := next(parts, None)):
        return
    names = list(first)
    columns = choose_columns(names, [_kind(first[name]) for name in names], options, report)
    not_fields = {name for column, name in enumerate(names) if column not in columns.fields}
    if columns.key is None and row_names is None:
        raise SourceError(f"no column holds the keys; name one with {option('key_column')}")
    listed = iter(row_names() if row_names and columns.key is None else ())
    row = width = 0
    for part in itertools.chain([first], parts):
        absent = [None] * len(next(iter(part.values())))  # JSON records may lack any column.
        cells = [part.get(names[column], absent) for column in columns.values]
        vectors = [as_vector(cell) for cell in (cells[0] if columns.packed else _rows(cells))]
        sizes = Counter(len(vector) for vector in vectors if vector is not None)
        width = width or max(sizes, key=sizes.__getitem__, default=1)
        limits.check_shape(0, width, "the vectors have")
        words = listed if columns.key is None else key_texts(part.get(names[columns.key], absent))
        fields = _records({name: part[name] for name in part if name not in not_fields}) or absent
        for vector, word, own_fields in zip(vectors, words, fields):
            row += 1
            if vector is None:
                raise SourceError(f"row {row}: {quoted(word)} has no list of numbers")
            if len(vector) != width:
                raise wrong_width(f"row {row}", word, len(vector), width)
            yield word, vector, own_fields


def _records(part: Part) -> list[dict[str, Any]]:
    return [plain(dict(zip(part, row))) for row in zip(*part.values())]


def key_texts(keys: Collection[Any]) -> list[str]:
    """A missing key becomes an empty one. Bytes that are not all text are UUIDs, or hashes."""
    is_binary = any(isinstance(key, bytes) and not is_utf8(key) for key in keys)
    return [key if type(key) is str else _key_text(key, is_binary) for key in keys]


def _key_text(key: Any, is_binary: bool) -> str:
    if is_binary and isinstance(key, bytes):
        return str(UUID(bytes=key)) if len(key) == 16 else key.hex()
    value = plain(key)
    if isinstance(value, list | dict):
        raise SourceError(f"the key {quoted(str(value))} is neither text nor a number")
    if isinstance(value, float) and value.is_integer():  # As pandas holds ids beside a missing one.
        if abs(value) >= (2**24 if isinstance(key, np.float32) else _LARGEST_EXACT):
            raise SourceError(f"the key {value!r} has lost digits; save keys as integers or text")
        value = int(value)
    return "" if value is None else str(value)


def as_vector(cell: Any) -> np.ndarray | None:
    """The numbers of a list, a tensor, a Spark vector or a text such as `[1, 2]`."""
    try:
        if isinstance(cell, str):
            return np.array(unpack(cell), float) if is_packed(cell) else None
        if isinstance(cell, Mapping):
            return _from_struct(cell)
        vector = np.asarray(cell)
        if vector.dtype == object and vector.ndim == 1:
            vector = vector.astype(float)  # A null becomes NaN, which is refused with its row.
    except (TypeError, ValueError, LookupError, OverflowError):
        return None
    is_flat = vector.ndim > 0 and vector.size == max(vector.shape)
    return vector.ravel() if is_flat and vector.dtype.kind in "fiub" else None


def _from_struct(cell: Mapping[str, Any]) -> np.ndarray | None:
    if cell.keys() == {"data", "shape"}:  # Arrow's tensor of variable shape.
        return as_vector(cell["data"])
    if cell.get("indices") is None:
        return as_vector(cell["values"])
    limits.check_shape(0, cell["size"], "a sparse vector has")
    vector = np.zeros(cell["size"])
    vector[np.asarray(cell["indices"], np.uint32)] = cell["values"]
    return vector


def _rows(columns: list[Any]) -> Iterable[Any]:
    is_numeric = all(isinstance(column, np.ndarray) for column in columns)
    return np.column_stack(columns) if is_numeric else zip(*columns)


def _kind(column: Sequence[Any]) -> Kind:
    filled = itertools.islice((cell for cell in column if cell is not None), _SAMPLE_ROWS)
    if isinstance(column, np.ndarray) and column.dtype != object:
        filled = itertools.islice(filled, 1)
    kinds = Counter(map(_cell_kind, filled))
    if kinds["opaque"] and not kinds["vector"]:
        return "opaque"
    # JSON writes 1.0 as 1.
    widenings: list[tuple[Kind, Kind]] = [("integer", "number"), ("integers", "vector")]
    for whole, fractional in widenings:
        kinds[fractional] += kinds.pop(whole, 0) if kinds[fractional] else 0
    del kinds["other"]
    return (+kinds).most_common(1)[0][0] if +kinds else "other"


def _cell_kind(cell: Any) -> Kind:
    if isinstance(cell, bytes):
        return "text" if is_utf8(cell) and b"\0" not in cell else "opaque"
    if isinstance(cell, int | np.integer) and not isinstance(cell, bool):
        return "integer"
    if isinstance(cell, float | np.floating | Decimal):
        return "number"
    if (vector := as_vector(cell)) is not None and len(vector):
        return "vector" if vector.dtype.kind == "f" else "integers"
    if isinstance(cell, str | UUID):
        return "text"
    return "opaque" if _holds_fractions(cell) else "other"


def _holds_fractions(cell: Any) -> bool:
    """Whether a list of floats is somewhere inside."""
    if isinstance(cell, Mapping):
        return any(map(_holds_fractions, cell.values()))
    if isinstance(cell, list | tuple | np.ndarray):
        return any(isinstance(v, float | np.floating) or _holds_fractions(v) for v in cell[:9])
    return False
