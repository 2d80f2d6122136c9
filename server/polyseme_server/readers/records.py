"""A file as records: CSV and its kin, a workbook, JSON, JSON Lines or Parquet."""

import itertools
import re
from collections.abc import Collection, Iterator
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.cells import ColumnTypes
from polyseme_server.readers.headers import Headings, column_names, find_header
from polyseme_server.readers.json_values import json_values
from polyseme_server.readers.parquet import open_parts
from polyseme_server.readers.streams import Source
from polyseme_server.readers.tables import DELIMITERS, Row, read_table, trimmed

Placed = tuple[str, dict[str, Any]]  # a record, after a place such as `line 3`

# The zeros and marks are those of UTF-16. JSON under a comment is refused as JSON, and not read as
# a table. But a table's first heading may be `[sku]`, `[[sku]]` or `[]`.
_ARRAY = rb'\[[\s\0]*([{"]|$|\](?!\0*[,;|\t])|\[(?!\0*[^\s\0\d"{\[\]-]))'
_JSON = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s\0]*([#/`].*\n)?(\{|" + _ARRAY + rb")")
_OPENS_OBJECT = re.compile(rb"[\xef\xbb\xbf\xfe\xff\s\0]*\{")
_INNER_OBJECT = re.compile(rb":[\s\0\[]*\{")
_RECORD_NAMES = {"id", "key", "word", "text"}  # An object with one of these wraps no others.


class Records:
    """To be read once. A table's cells come as written, and Parquet's as pyarrow gives them."""

    def __init__(
        self, source: Source, encoding: str, wanted: Headings = (), *, bare_quotes: bool = False
    ) -> None:
        """A table's header is the row with the `wanted` headings, if one has them."""
        self._source, self._encoding, self._wanted = source, encoding, wanted
        self._bare_quotes = bare_quotes
        self.format = "json" if _JSON.match(source.head) and not source.is_sheet else "table"
        if source.head.startswith(b"PAR1"):
            self.format = "parquet"
        self.types = ColumnTypes()  # of a table, once it has been read
        self._warnings = list(source.warnings)

    def __iter__(self) -> Iterator[Placed]:
        if self.format == "json":
            names = {name.lower() for names in self._wanted for name in names}
            return json_records(self._source, self._encoding, limits.MAX_RECORD_LENGTH, names)
        return self._parquet_records() if self.format == "parquet" else self._table_records()

    def warnings(self) -> list[str]:
        return self._warnings + self.types.warnings()

    def _parquet_records(self) -> Iterator[Placed]:
        with open_parts(self._source) as (parts, _):
            rows = (dict(zip(part, cells)) for part in parts for cells in zip(*part.values()))
            yield from ((f"row {number}", row) for number, row in enumerate(rows, 1))

    def _table_records(self) -> Iterator[Placed]:
        delimiter, header, rows = self._open_table()
        names, headings = column_names(header.cells), trimmed(header.cells)
        for line, cells in rows:
            filled = trimmed(cells)
            # A spreadsheet pads its header as far as any row reaches.
            if len(filled) > len(headings) and len(cells) > len(names):
                raise SourceError(
                    f"line {line}: {len(filled)} cells under {len(headings)} headings; "
                    f"put quotes around a text that holds {delimiter!r}"
                )
            if len(cells) == 1 < len(headings) and not self._bare_quotes:
                raise SourceError(
                    f"line {line}: {quoted(cells[0])} has no {delimiter!r}; "
                    "put quotes around a text that holds a line break"
                )
            if filled != headings:  # Joined files repeat their header.
                record = dict.fromkeys(names[: len(headings)], "")
                record.update((name, cell) for name, cell in zip(names, filled) if cell.strip())
                self.types.observe(record)
                yield f"line {line}", record

    def _open_table(self) -> tuple[str, Row, Iterator[Row]]:
        """Its separator, its header, and the rows below."""
        lines = self._source.lines(self._encoding, limits.MAX_RECORD_LENGTH)
        head = list(itertools.islice(lines, limits.MAX_HEADER_LINES))
        at, delimiter = self._wanted_line(head)
        is_found = delimiter is not None
        titles = sum(bool(re.search(r"\w", line)) for line in head[:at] if "sep=" not in line[:5])
        table = read_table(
            itertools.chain(["\n"] * at, head[at:], lines),  # A title may have a stray quote.
            delimiter="," if self._source.is_sheet else delimiter,
            longest=limits.MAX_RECORD_LENGTH,
            bare_quotes=self._bare_quotes,
            keep_padding=True,
        )
        sample = list(itertools.islice(table.rows, limits.MAX_HEADER_LINES))
        if not sample:
            return ",", Row(1, []), iter(())
        at = 0 if is_found or not table.delimiter else find_header(sample) or 0
        if titles + at:
            self._warnings.append(f"lines above the table, left out: {titles + at}")
        return table.delimiter or ",", sample[at], itertools.chain(sample[at + 1 :], table.rows)

    def _wanted_line(self, lines: list[str]) -> tuple[int, str | None]:
        """With its separator. Prose is too full of commas for the other rows to tell that."""
        found = []
        for delimiter in DELIMITERS if self._wanted else ():
            rows = [Row(0, line[: limits.MAX_LINE_BYTES].split(delimiter)) for line in lines]
            at = find_header(rows, self._wanted)
            if at is not None:
                found.append((at, delimiter))
        return min(found, key=lambda pair: pair[0], default=(0, None))


def json_records(
    source: Source,
    encoding: str,
    longest: int,
    names: Collection[str] = (),
    *,
    keep_nan: bool = False,
) -> Iterator[Placed]:
    """`names` are some that a record has, in lower case."""
    head = source.head
    if _OPENS_OBJECT.match(head) and _INNER_OBJECT.search(head) and head.count(b"\n{") < 2:
        longest = limits.MAX_JSON_BYTES  # The records may all be inside one object.
    values = json_values(source.pieces(encoding), longest, keep_nan=keep_nan)
    first = list(itertools.islice(values, 2))
    if len(first) == 1 and first[0][0].startswith("line") and isinstance(first[0][1], dict):
        first = _unwrapped(first[0][1], _RECORD_NAMES.union(names)) or first
    for place, value in itertools.chain(first, values):
        if not isinstance(value, dict):
            raise SourceError(f"{place}: not a JSON object")
        yield place, value


def _unwrapped(whole: dict[str, Any], names: set[str]) -> list[tuple[str, Any]]:
    """The records of `{"data": [...]}`, or of a map from keys to objects or to vectors."""
    contents = whole.values()
    lists = [each for each in contents if isinstance(each, list)]
    inner = [each for each in lists if each and isinstance(each[0], dict)]
    if len(inner) == 1 and names.isdisjoint(name.lower() for name in whole):
        records = inner[0]
    elif all(isinstance(content, dict) for content in contents):
        records = [content | {"key": key} for key, content in whole.items()]
    elif len(lists) == len(whole):
        records = [{"key": key, "vector": content} for key, content in whole.items()]
    else:
        return []
    return [(f"item {number}", record) for number, record in enumerate(records, 1)]
