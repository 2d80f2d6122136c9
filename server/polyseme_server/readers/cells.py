"""The cells of a table as plain JSON values."""

import datetime
import math
import re
from collections.abc import Callable, Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from polyseme_server.errors import quoted
from polyseme_server.readers.text_files import SURROGATE

# No leading zero or plus, as zip codes and phone numbers have. Past 19 digits it is a code too.
_WHOLE = r"(0|[1-9][0-9]{0,18})"
_EXPONENT = r"([eE][-+][0-9]{1,2})?"  # With its sign, since `12E3` is a product code.
_SPELLINGS = {
    "boolean": re.compile("true|false", re.IGNORECASE | re.ASCII),
    "1234.5": re.compile(rf"-?({_WHOLE}(\.[0-9]*)?|\.[0-9]+){_EXPONENT}"),
    "1,234.5": re.compile(rf"-?({_WHOLE}|[1-9][0-9]{{0,2}}(,[0-9]{{3}}){{1,5}})(\.[0-9]+)?"),
    "1.234,5": re.compile(
        rf"-?({_WHOLE}(,[0-9]+)?|[1-9][0-9]{{0,2}}(\.[0-9]{{3}}){{1,5}},[0-9]+){_EXPONENT}"
        rf"|-?[1-9][0-9]{{0,2}}(\s[0-9]{{3}}){{1,5}},[0-9]+"
    ),
}
_PARSERS: dict[str, Callable[[str], Any]] = {
    "boolean": lambda cell: cell.lower() == "true",
    "1234.5": lambda cell: int(cell) if cell.lstrip("-").isdigit() else float(cell),
    "1,234.5": lambda cell: _PARSERS["1234.5"](cell.replace(",", "")),
    "1.234,5": lambda cell: _PARSERS["1234.5"](re.sub(r"[.\s]", "", cell).replace(",", ".")),
}
# Among numbers or booleans these mean "no value". In a column of text, `NA` is Namibia.
_MISSING = {
    *("na", "n/a", "<na>", "nan", "null", "none", "\\n", "-", "inf", "-inf"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!"),
}


class CellTypes:
    """Gives each column of text one type. `observe` every row, then `convert` any of them."""

    def __init__(self) -> None:
        self._spellings: dict[str, list[str]] = {}  # Those that fit all of a column so far.
        self._misfits: dict[str, str] = {}  # The cell that made text of a column of values.

    def observe(self, row: Mapping[str, str]) -> None:
        for name, cell in row.items():
            fitting = self._spellings.get(name, _SPELLINGS)
            if fitting and (cell := cell.strip()) and cell.lower() not in _MISSING:
                fitting = [s for s in fitting if _SPELLINGS[s].fullmatch(cell)]
                if not fitting and name in self._spellings:
                    self._misfits[name] = cell
                self._spellings[name] = fitting

    def warnings(self) -> list[str]:
        return [
            f"the column {quoted(name)} is kept as text, because it holds {quoted(cell)}"
            for name, cell in self._misfits.items()
        ]

    def convert(self, row: Mapping[str, str]) -> dict[str, Any]:
        """Empty cells are left out."""
        values: dict[str, Any] = {}
        for name, cell in row.items():
            if not (bare := cell.strip()):
                continue
            fitting = self._spellings.get(name, [])
            # A column of `1,234` and the like fits two spellings that disagree, and stays text.
            if len(fitting) != 1 and "1234.5" not in fitting:
                values[name] = cell
            elif bare.lower() not in _MISSING:
                values[name] = _PARSERS[fitting[0]](bare)
        return values


def typed_rows(rows: Iterable[Mapping[str, str]]) -> list[dict[str, Any]]:
    """For a table that fits in memory."""
    rows, types = list(rows), CellTypes()
    for row in rows:
        types.observe(row)
    return [types.convert(row) for row in rows]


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
