"""Finding named columns in a table."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.readers import Row

_TITLE_ROWS = 10


class Header(NamedTuple):
    start: int  # the index of the first row of data
    columns: list[int]
    width: int  # no row may have more cells


def heading(cell: str) -> str:
    """`Word 1`, `word_1` and `WORD1` are one heading."""
    return re.sub(r"[\W_]+", "", cell).lower()


def find_columns(names: Sequence[str], wanted: Sequence[Sequence[str]]) -> list[int] | None:
    """Where each wanted column is. Each has several accepted headings, the likeliest first."""
    headings = list(map(heading, names))
    found = [[headings.index(name) for name in accepted if name in headings] for accepted in wanted]
    return [columns[0] for columns in found] if all(found) else None


def find_header(rows: list[Row], wanted: Sequence[Sequence[str]]) -> Header | None:
    """Titles may stand above it."""
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        if columns := find_columns(cells, wanted):
            return Header(index + 1, columns, len(cells))
    return None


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
