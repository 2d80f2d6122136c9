"""Types of command-line arguments."""

import argparse
import json
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from polyseme_server.fields.dates import DATE_ORDERS

_INT32_MAX = 2**31 - 1
_OPERATORS = {"!=": "$ne", "<=": "$lte", ">=": "$gte", "=": "$eq", "<": "$lt", ">": "$gt"}
_OPERATORS |= {"*=": "$contains", "^=": "$prefix"}  # as in CSS
_TEST = re.compile(f"(.+?)({'|'.join(map(re.escape, _OPERATORS))})(.*)", re.DOTALL)


def whole_number(low: int, high: int = _INT32_MAX) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or not low <= int(text) <= high:
            span = f"of {low} or more" if high == _INT32_MAX else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"expected a whole number {span}, not {text!r}")
        return int(text)

    return parse


def or_default(word: str, parse: Callable[[str], Any]) -> Callable[[str], Any]:
    """The word gives None, which undoes an option that an earlier build was given."""
    return lambda given: None if given == word else parse(given)


def filter_test(given: str) -> dict[str, Any]:
    """A JSON object, or FIELD, a sign and VALUE. A value that is not JSON is text."""
    try:
        if text(given).lstrip().startswith("{"):
            return dict(json.loads(given))
        if not (test := _TEST.fullmatch(given)):
            raise ValueError("expected FIELD=VALUE, a comparison such as 'price<20', or JSON")
    except (ValueError, RecursionError) as error:
        raise argparse.ArgumentTypeError(f"{given!r:.60}: {error}") from None
    name, sign, value = test.groups()
    # For equality a number stays text, so that the field decides what `1.250` or `12E3` means.
    if sign[0] in "<>" or value == "null" or value.startswith('"'):
        with suppress(ValueError, RecursionError):
            value = json.loads(value, parse_constant=str)
    return {name: value if sign == "=" else {_OPERATORS[sign]: value}}


def add_date_order(add: Callable[..., Any]) -> None:
    add("--date-order", choices=DATE_ORDERS, help="how to read 3/5/2024 where no other date tells")


def text(given: str) -> str:
    try:
        given.encode()
    except UnicodeEncodeError:
        raise argparse.ArgumentTypeError(f"{given!r} is not valid UTF-8") from None
    return given


def numbers(given: str) -> list[int]:
    """As in 3,17,40-49."""
    found: list[int] = []
    for part in given.replace(",", " ").split():
        first, dash, last = part.partition("-")
        start = whole_number(0, 1 << 20)(first)
        found += range(start, whole_number(start, 1 << 20)(last) + 1) if dash else [start]
    return found


def vector(given: str) -> list[float]:
    """As in [0.5, -1, 2], with or without the brackets."""
    return [float(part) for part in given.strip().strip("[]").replace(",", " ").split()]


def expand_words(arguments: Sequence[str], encoding: str) -> list[str]:
    """@FILE stands for the words in the file; @@word for a word that starts with @."""
    from polyseme_server.readers import read_word_list

    words = []
    for argument in arguments:
        if argument.startswith("@") and argument[1:2] not in ("", "@"):
            words += read_word_list(Path(argument[1:]).expanduser(), encoding)
        else:
            words.append(argument[1:] if argument.startswith("@@") else argument)
    return words
