"""Finding named columns in a table."""

from collections.abc import Iterator
from typing import NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.readers.headers import Headings, find_columns, find_header
from polyseme_server.readers.tables import Row


class Header(NamedTuple):
    start: int  # the index of the first row of data
    columns: list[int]
    width: int  # no row may have more cells


def named_columns(rows: list[Row], wanted: Headings) -> Header | None:
    """Titles may stand above the header."""
    index = find_header(rows, wanted)
    if index is None:
        return None
    cells = rows[index].cells
    return Header(index + 1, find_columns(cells, wanted) or [], len(cells))


def rows_under(header: Header, rows: list[Row]) -> Iterator[Row]:
    """The rows of data, padded to one width. Files that were joined repeat their header."""
    if header.start == len(rows):
        raise SourceError("the table has a header but no rows")
    repeated_header = rows[header.start - 1].cells if header.start else None
    for line, cells in rows[header.start :]:
        if len(cells) > header.width:
            raise SourceError(
                f"line {line}: {len(cells)} cells, but the table has {header.width} columns; "
                "put quotes around a cell that holds the separator"
            )
        if cells != repeated_header:
            yield Row(line, cells + [""] * (header.width - len(cells)))
