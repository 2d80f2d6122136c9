"""Which columns of a table hold the words and which the numbers. CSV and Parquet share this."""

import re
from collections import defaultdict
from dataclasses import dataclass
from typing import Literal

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers.messages import listing
from polyseme_server.readers.records import ReadOptions, ReadReport

# `integer` may be a key or a dimension; `vector` is a whole list of numbers in one cell.
Kind = Literal["text", "integer", "number", "vector", "other"]

WORD_HEADINGS = ("word", "words", "token", "tokens", "term", "terms")
KEY_HEADINGS = (*WORD_HEADINGS, "key", "id", "name", "label")
_ROW_NUMBER_HEADINGS = ("", "index", "unnamed: 0", "__index_level_0__")  # As pandas writes them.
_NUMBERED = re.compile(r"(\D*)(\d{1,9})\D?")


@dataclass(frozen=True)
class Columns:
    key: int | None  # None when a separate list names the rows.
    values: list[int]
    packed: bool  # The one column of `values` holds whole vectors.


def choose_columns(
    names: list[str] | None, kinds: list[Kind], options: ReadOptions, report: ReadReport
) -> Columns:
    headings = [name.strip().lower() for name in names] if names else None
    key = _key(names, kinds, options)
    others = [column for column in range(len(kinds)) if column != key]
    packed = [column for column in others if kinds[column] == "vector"]
    if options.vector_column is not None:
        return Columns(key, [column_named(names, options.vector_column, "--vector-column")], True)
    if len(packed) > 1:
        choices = listing([names[column] if names else str(column + 1) for column in packed])
        raise SourceError(f"several columns hold vectors; choose with --vector-column: {choices}")
    if packed:
        return Columns(key, packed, True)

    values = [column for column in others if kinds[column] in ("integer", "number")]
    if headings:
        values = [column for column in values if headings[column] not in _ROW_NUMBER_HEADINGS]
        series = _numbered_series(headings, others)
        values = series if 2 * len(series) > len(values) else values
    if not values:
        raise SourceError("no column holds numbers")
    used = set(values)
    unused = [
        names[column] if names else str(column + 1)
        for column in others
        if column not in used
        and kinds[column] != "other"
        and not (headings and headings[column] in _ROW_NUMBER_HEADINGS)
    ]
    if unused:
        report.warnings.append(f"columns left out of the vectors: {listing(unused)}")
    return Columns(key, values, False)


def column_named(names: list[str] | None, wanted: str, option: str) -> int:
    """By its heading, in any case."""
    for fold in (str, str.lower):
        folded = [fold(name.strip()) for name in names or []]
        if fold(wanted) in folded:
            return folded.index(fold(wanted))
    found = f"the columns are {listing(names)}" if names else "the table has no header"
    raise SourceError(f"{option}: no column is named {quoted(wanted)}; {found}")


def _key(names: list[str] | None, kinds: list[Kind], options: ReadOptions) -> int | None:
    if options.words is not None:
        return None
    if options.key_column is not None:
        return column_named(names, options.key_column, "--key-column")
    headings = [name.strip().lower() for name in names or []]
    ids = [
        h for h, kind in zip(headings, kinds) if h.endswith("_id") and kind in ("text", "integer")
    ]
    # Beside an id, a label is usually a class that many rows share.
    for heading in sorted([*KEY_HEADINGS, *ids], key=lambda heading: heading == "label"):
        if heading in headings and kinds[headings.index(heading)] != "vector":
            return headings.index(heading)
    series = set(_numbered_series(headings, list(range(len(headings)))))
    if kinds[0] == "text":
        return 0
    for kind in ("text", "integer"):
        for column in range(len(kinds) if headings else 1):
            if kinds[column] == kind and column not in series:
                return column
    return 1 if kinds[:2] == ["other", "text"] else None


def _numbered_series(headings: list[str], columns: list[int]) -> list[int]:
    """Columns headed like d1, d2, d3, in that order. A `count` beside them is no dimension."""
    by_stem = defaultdict(list)
    for column in columns:
        if match := _NUMBERED.fullmatch(headings[column]):
            by_stem[match[1]].append((int(match[2]), column))
    return [column for run in by_stem.values() if len(run) > 1 for _, column in sorted(run)]
