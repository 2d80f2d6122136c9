"""A sheet of an Excel workbook, as the CSV that saving it would give."""

import csv
import datetime
import re
import warnings
from typing import IO, Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.messages import library_errors, listing

_ZEROS = re.compile("0{2,}")  # the number format that shows a zip code


def write_sheet(workbook: IO[bytes], name: str | None, target: IO[str]) -> list[str]:
    """By default the first one shown that has several columns, since others hold notes.

    Gives warnings."""
    import openpyxl  # Most commands are spared its slow import.

    # It warns of styles and extensions that it would not keep on saving.
    with library_errors("not a readable workbook"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(workbook, read_only=True, data_only=True)
        shown = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if name is not None and name not in book.sheetnames:
            raise SourceError(f"no sheet is named {quoted(name)}; there are {listing(shown)}")
        titles = shown if name is None else [name]
        for title in [*titles, titles[0]]:
            rows = _rows(book[title])
            width = max(map(len, rows), default=0)
            if width > 1:
                break
    csv.writer(target, quoting=csv.QUOTE_ALL).writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    others = [other for other in titles if other != title]
    return [f"only the sheet {quoted(title)} is read, not {listing(others)}"] if others else []


def _rows(sheet: Any) -> list[list[str]]:
    sheet.reset_dimensions()  # Some programs state too few rows.
    rows, width = [], 1
    for row in sheet.iter_rows():
        rows.append([_text(cell) for cell in row])
        width = max(width, len(row))
        if len(rows) * width > limits.MAX_SHEET_CELLS:
            raise SourceError(f"the sheet is over the limit of {limits.MAX_SHEET_CELLS:,} cells")
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int) and _ZEROS.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return "" if value is None else str(value)
