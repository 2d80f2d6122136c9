"""Finding named columns in a table."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.readers import Row
from polyseme_server.readers.headers import Headings, find_columns, find_header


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
    """The rows of data. Files that were joined repeat their header."""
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
            yield Row(line, cells)


def cells_under(header: Header, rows: list[Row], names: Sequence[str]) -> Iterator[Row]:
    """The header's columns of each row of data, none of them empty."""
    for line, cells in rows_under(header, rows):
        chosen = [cells[column].strip() if column < len(cells) else "" for column in header.columns]
        if "" in chosen:
            raise SourceError(f"line {line}: a {names[chosen.index('')]} is missing")
        yield Row(line, chosen)
