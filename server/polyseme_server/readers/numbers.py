"""Numbers written as text, for the rows that the text kernel leaves and for tables."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from polyseme_server.errors import SourceError, quoted

DECIMAL = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_NOT_FINITE = re.compile(r"[-+]?(nan|inf|infinity)", re.IGNORECASE)
_PACKED = re.compile(r"[\[({][^\]})]*[\])}]")
unpack = re.compile(r"[^\s,\[\](){}]+").findall  # The numbers of a list in one cell.


def is_number(text: str) -> bool:
    return bool(DECIMAL.fullmatch(text) or _NOT_FINITE.fullmatch(text))


def is_packed(cell: str) -> bool:
    """`[0.5, 1]` or `0.5 1`, but not `(1999)`, which is a word."""
    fields = unpack(cell)
    if len(fields) < 2 or not all(map(is_number, fields[:2])):
        return False
    if cell[0] in "[({":
        return bool(_PACKED.fullmatch(cell))
    return "." in cell and all(map(is_number, fields))


def parse_row(fields: Sequence[str], line: int, word: str) -> NDArray[np.float32]:
    """One finite vector, or an error with the line, the word and the offending value."""
    try:
        with np.errstate(over="ignore"):
            row = np.fromiter(map(float, fields), np.float64, len(fields)).astype(np.float32)
        # Python also reads 1_0, and digits of other scripts. No writer of vectors means those.
        text = "".join(fields)
        if np.isfinite(row).all() and "_" not in text and text.isascii():
            return row
    except ValueError:
        pass
    bad = next(field for field in fields if not _is_finite(field.strip(" \t\r\n")))
    problem = f"{quoted(bad)}, which is not a finite number" if bad.strip() else "a missing number"
    raise SourceError(f"line {line}: {quoted(word)} has {problem}")


def _is_finite(text: str) -> bool:
    return bool(DECIMAL.fullmatch(text)) and abs(float(text)) <= float(np.finfo(np.float32).max)


def wrong_width(place: str, word: str, found: int, expected: int, hint: str = "") -> SourceError:
    numbers = "1 number" if found == 1 else f"{found} numbers"
    return SourceError(f"{place}: {quoted(word)} has {numbers}, expected {expected}{hint}")
