"""The cells of a table as plain JSON values."""

import datetime
import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np

from polyseme_server.errors import quoted
from polyseme_server.fields.dates import read_date
from polyseme_server.fields.numerals import read_numeral
from polyseme_server.readers.text_files import SURROGATE

# Among numbers or booleans these mean "no value". In a column of text, `NA` is Namibia.
_MISSING = {
    *("na", "n/a", "<na>", "nan", "null", "none", "\\n", "-", "inf", "-inf"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!"),
}


@dataclass
class _Column:
    type: str  # "number", "date", "boolean" or "text"
    # Numbers and dates have two conventions each. These are the ones that fit every cell.
    fitting: set[int] = field(default_factory=lambda: {0, 1})
    doubtful: str = ""  # a cell such as `1,234` or `3/5/2024`
    misfit: str = ""  # the cell that made text of a column of values
    is_plain: bool = True  # Nothing is lost if its cells become JSON's numbers or booleans.

    @property
    def is_settled(self) -> bool:
        return len(self.fitting) == 1 or not self.doubtful


class ColumnTypes:
    """Gives each column of text one type. `observe` every row, then `convert` any of them."""

    def __init__(self) -> None:
        self._columns: dict[str, _Column] = {}

    def observe(self, row: Mapping[str, str]) -> None:
        for name, cell in row.items():
            column = self._columns.get(name)
            if (column and column.type == "text") or is_missing(cell):
                continue
            type_, readings, is_plain = _read(cell)
            if not column:
                column = self._columns[name] = _Column(type_)
            column.is_plain &= is_plain
            if None in readings:
                column.fitting.discard(readings.index(None))
            elif readings[0] != readings[1] and (type_ == "date" or "," in cell):
                column.doubtful = cell
            if type_ != column.type or not column.fitting:
                column.type, column.misfit, column.is_plain = "text", cell, False

    def forget(self, name: str) -> None:
        """For a column that turns out to hold keys or prose."""
        self._columns.pop(name, None)

    def names(self) -> dict[str, str]:
        """The type of each column that has a value."""
        return {name: column.type for name, column in self._columns.items()}

    def warnings(self) -> list[str]:
        found = []
        for name, column in self._columns.items():
            if column.misfit:
                reason = f"is kept as text, because it holds {quoted(column.misfit)}"
                found.append(f"the column {quoted(name)} {reason}")
            elif column.type == "date" and not column.is_settled:
                found.append(
                    f"the dates of {quoted(name)}, such as {quoted(column.doubtful)}, could have "
                    "the day or the month first; they compare only under a date order"
                )
            elif column.type == "number" and not column.is_settled:
                found.append(
                    f"in the column {quoted(name)}, the comma of {quoted(column.doubtful)} is "
                    "taken to separate thousands; the cells are kept as they are"
                )
        return found

    def convert(self, row: Mapping[str, str]) -> dict[str, Any]:
        """Plain numbers and booleans become JSON's, and empty cells are left out."""
        values: dict[str, Any] = {}
        for name, cell in row.items():
            column = self._columns.get(name)
            if not column or not column.is_plain or not column.is_settled:
                if cell.strip():
                    values[name] = cell
            elif not is_missing(cell):
                convention = min(column.fitting)
                values[name] = _read(cell)[1][convention]
        return values


def cell_type(cell: str) -> str:
    """`number`, `date`, `boolean` or `text`."""
    return _read(cell)[0]


def is_missing(cell: str) -> bool:
    """Whether it means "no value" among numbers."""
    bare = cell.strip()
    return not bare or (len(bare) < 8 and bare.lower() in _MISSING)


def _read(cell: str) -> tuple[str, tuple[Any, Any], bool]:
    """The cell's type, its value under each convention, and whether it is plain."""
    if numeral := read_numeral(cell):
        if numeral.is_code:
            return "text", (cell, cell), False
        return "number", numeral[:2], not numeral.unit and "+" not in cell[:1]
    if date := read_date(cell):
        return "date", date, False
    word = cell.strip().lower()
    if word in ("true", "false"):
        return "boolean", (word == "true", word == "true"), True
    return "text", (cell, cell), False


def plain(value: Any) -> Any:
    """A value of JSON, NumPy, Arrow or pandas as plain JSON; None if it is missing or has none."""
    if isinstance(value, np.float32 | np.float16):
        value = float(str(value))  # 19.99, not 19.989999771118164.
    elif isinstance(value, np.datetime64):
        value = value.astype("M8[us]").item()
    elif isinstance(value, np.generic):
        value = value.item()
    match value:
        case None | bool() | int():
            return value
        case str():  # JSON can spell half an emoji, and UTF-8 cannot.
            return value if value.isascii() else SURROGATE.sub("\ufffd", value)
        case Decimal() if value.is_finite() and value == int(value):
            return int(value)
        case float() | Decimal():
            return float(value) if math.isfinite(value) else None
        case datetime.date() | datetime.time():
            return value.isoformat()
        case datetime.timedelta():
            return value.total_seconds()
        case bytes():
            return value.decode() if is_utf8(value) else None
        case Mapping():
            pairs = ((str(plain(name)), plain(item)) for name, item in value.items())
            return {name: item for name, item in pairs if item is not None}
        case list() | tuple() | np.ndarray():
            return [plain(item) for item in value]
        case set() | frozenset():
            return sorted(map(plain, value), key=str)
    return str(value)


def is_utf8(value: bytes) -> bool:
    return value.decode(errors="ignore").encode() == value
