"""Printing results. Users' words are shown as text: never as markup or terminal codes."""

import dataclasses
import json
import sys
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from rich.console import Console
from rich.table import Table
from rich.text import Text

_BAR_WIDTH = 12
_INVISIBLE = {"Cc", "Cs", "Zl", "Zp"}
_BIDI_CONTROLS = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def printable(text: str) -> str:
    """With control characters escaped."""
    return "".join(
        ascii(character)[1:-1]
        if unicodedata.category(character) in _INVISIBLE or character in _BIDI_CONTROLS
        else character
        for character in text
    )


def bar(value: float, largest: float) -> str:
    """The value, and a bar that is full at `largest`."""
    length = round(_BAR_WIDTH * value / largest) if largest > 0 else 0
    return f"{value:.2f} {'█' * length:<{_BAR_WIDTH}}"


def print_table(headings: Sequence[str], rows: Iterable[Sequence[Any]], title: str = "") -> None:
    """Numbers are set to the right; floats get three decimals. Empty headings print no row."""
    rows = list(rows)
    table = Table(box=None, pad_edge=False, show_header=any(headings))
    for at, heading in enumerate(headings):
        numeric = all(isinstance(row[at], int | float) for row in rows)
        table.add_column(Text(heading), justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        table.add_row(*(Text(printable(cell)) for cell in cells))
    console = Console(width=None if sys.stdout.isatty() else 10_000)
    if title:
        console.print(Text(printable(title), style="bold"))
    with console.capture() as captured:
        console.print(table)
    for line in captured.get().splitlines():
        print(line.rstrip())


def print_note(note: str) -> None:
    print(printable(note), file=sys.stderr)


def print_json(result: Any) -> None:
    print(json.dumps(_plain(result), indent=2))


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return _plain(vars(value))
    if hasattr(value, "_asdict"):
        return _plain(value._asdict())
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value] if isinstance(value, list) else value
