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
    """By default the first sheet that is not hidden. Gives warnings."""
    import openpyxl  # It takes a fifth of a second.

    # It warns of styles and extensions that it would not keep on saving.
    with library_errors("not a readable workbook"), warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(workbook, read_only=True, data_only=True)
        shown = [sheet.title for sheet in book.worksheets if sheet.sheet_state == "visible"]
        if name is not None and name not in book.sheetnames:
            raise SourceError(f"no sheet is named {quoted(name)}; there are {listing(shown)}")
        sheet = book[name or shown[0]]
        sheet.reset_dimensions()  # Some programs state too few rows.
        rows, width = [], 0
        for row in sheet.iter_rows():
            rows.append([_text(cell) for cell in row])
            width = max(width, len(row))
            if len(rows) * max(width, 1) > limits.MAX_SHEET_CELLS:
                raise SourceError(f"over the limit of {limits.MAX_SHEET_CELLS:,} cells")
    csv.writer(target, quoting=csv.QUOTE_ALL).writerows(
        row + [""] * (width - len(row)) for row in rows
    )
    if name is None and len(shown) > 1:
        return [f"only the sheet {quoted(shown[0])} is read, not {listing(shown[1:])}"]
    return []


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
