"""Which row of a table is its header, and which column has a heading."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.tables import Row, is_value, trimmed

Headings = Sequence[Sequence[str]]  # For each column, those that it may have, the likeliest first.

_PUNCTUATION = re.compile(r"[\W_]+")


def heading(cell: str) -> str:
    """`Word 1`, `word_1` and `WORD1` are one heading."""
    return _PUNCTUATION.sub("", cell[:200]).casefold() or cell.strip()


def find_columns(names: Sequence[str], wanted: Headings) -> list[int] | None:
    """Where each wanted column is, if all are there."""
    headings = list(map(heading, names))
    found = [[headings.index(h) for h in map(heading, some) if h in headings] for some in wanted]
    return [columns[0] for columns in found] if all(found) else None


def find_header(rows: Sequence[Row], wanted: Headings = ()) -> int | None:
    """The index of the first row with the wanted headings, or without any, below the titles."""
    rows = rows[: limits.MAX_HEADER_LINES]
    if wanted:
        return next((at for at, row in enumerate(rows) if find_columns(row.cells, wanted)), None)
    widths = [len(trimmed(row.cells)) for row in rows]
    usual = min(statistics.multimode(width for width in widths if width > 1), default=1)
    for at, (row, below) in enumerate(zip(rows, rows[1:])):  # noqa: RUF007
        stands_apart = below.line > row.line + 1
        if widths[at] < usual:  # Yet a header may lack a heading, over notes or R's row names.
            is_title = widths[at] == 1 or _has_values(row) or not _has_values(below)
        else:
            is_unlike = widths[at] < widths[at + 1] or _has_values(row)
            is_title = stands_apart and is_unlike and not _has_values(below)
        if not is_title:
            return at
    return len(rows) - 1 if rows else None


def column_names(headings: Sequence[str]) -> list[str]:
    """A column without a heading is named by its place."""
    names = [name.strip() or f"column {number}" for number, name in enumerate(headings, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise SourceError(f"several columns are named {quoted(repeated[0])}")
    return names


def _has_values(row: Row) -> bool:
    return any(map(is_value, row.cells))
