"""Text that spells a number."""

import re
from typing import NamedTuple

_CURRENCY = (
    r"[$\u00a2-\u00a5\u20a0-\u20bf]|(?:US|CA|AU|NZ|HK|MX|[ACRS])\$|zł|Kč|kr"
    r"|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR"
)
_AMOUNT = re.compile(
    rf"([-+−]?)(?:({_CURRENCY})\s?)?([-−]?)([0-9.][-+0-9.,eE\s]*?)(?:\s?({_CURRENCY}|%))?"
)
_PHONE = re.compile(r"\+[0-9]{7}")
_WHOLE = r"0|[1-9][0-9]{0,18}"
_LEAD = r"[1-9][0-9]{0,2}"
_EXPONENT = r"([eE][-+][0-9]{1,2})?"  # With its sign, since `12E3` is a product code.
_WITH_POINT = re.compile(
    rf"(({_WHOLE}|{_LEAD}([,\u00a0\u202f][0-9]{{3}}){{1,5}})(\.[0-9]*)?|\.[0-9]+){_EXPONENT}"
)
_WITH_COMMA = re.compile(
    rf"({_WHOLE}|{_LEAD}([.\s][0-9]{{3}}){{1,5}}),[0-9]+{_EXPONENT}|({_WHOLE}){_EXPONENT}"
    rf"|{_LEAD}([.\u00a0\u202f][0-9]{{3}}){{1,2}}"  # With a third group it may be an IP address.
)
_POINT_DIGITS = str.maketrans("", "", ",\u00a0\u202f")
_LONGEST = 60


class Numeral(NamedTuple):
    """`1,250` has two readings, and `25,5` only one."""

    with_point: int | float | None  # if the decimal mark is a point
    with_comma: int | float | None
    unit: str = ""  # a currency, or percent
    is_code: bool = False  # A leading zero or a twentieth digit: it is ordered as a number only.


def read_numeral(text: str) -> Numeral | None:
    """The number that the text spells, if it spells one."""
    if len(text) > _LONGEST:
        return None
    text = text.strip()
    if text.isascii() and text.isdigit():
        is_code = len(text) > 19 or (len(text) > 1 and text[0] == "0")
        return Numeral(int(text), int(text), is_code=is_code)
    is_debit = text.startswith("(") and text.endswith(")")  # as accountants write -$7.00
    found = _AMOUNT.fullmatch(f"-{text[1:-1]}" if is_debit else text)
    if not found or (found[1] and found[3]) or _PHONE.match(text):
        return None
    sign = "" if found[1] + found[3] in ("", "+") else "-"
    digits, unit = found[4], found[2] or found[5] or ""
    if is_debit and not unit:
        return None
    with_point = with_comma = None
    if _WITH_POINT.fullmatch(digits):
        with_point = _number(sign + digits.translate(_POINT_DIGITS))
    if _WITH_COMMA.fullmatch(digits):
        with_comma = _number(sign + "".join(digits.replace(".", "").split()).replace(",", "."))
    if with_point is None and with_comma is None:
        return None
    return Numeral(with_point, with_comma, unit)


def _number(text: str) -> int | float:
    return int(text) if text.lstrip("-").isdigit() else float(text)
