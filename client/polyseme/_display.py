"""Results as HTML, for notebooks. Styles are inline and inherit the notebook's text color."""

from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any

_MOST_ROWS = 25
_SHOWN_VALUES = 6
_BAR_PIXELS = 100
_CELL_STYLE = "text-align:left;padding:2px 8px"


class _Markup(str):
    """HTML made here. Any other cell is text, and is escaped."""


def ranking(
    words: Sequence[Sequence[Any]],
    notes: Iterable[str] = (),
    headings: Sequence[str] = ("word", "score"),
) -> str:
    """Each row begins with a name and a score, which may be None."""
    full = max([1.0, *(abs(row[1] or 0) for row in words)])  # Cosines fill the bar at 1.
    return table(headings, words, lambda row: (row[0], bar(row[1], full)), notes)


def facts(result: object) -> str:
    """A row for each attribute that has something to show."""
    rows = [
        (name, ", ".join(map(str, value)) if isinstance(value, list | dict) else value)
        for name, value in vars(result).items()
        if name != "limits" and value not in ("", [], {})
    ]
    return table([], rows)


def marked(text: str, marks: Iterable[tuple[int, int]]) -> str:
    """The text with each `text[start:end]` highlighted."""
    parts, done = [], 0
    for start, end in marks:
        parts += [_html(text[done:start]), f"<mark>{_html(text[start:end])}</mark>"]
        done = end
    return _Markup("".join(parts) + _html(text[done:]))


def values(vector: Sequence[float]) -> str:
    """A vector's first few."""
    shown = ", ".join(f"{value:.3f}" for value in vector[:_SHOWN_VALUES])
    return shown if len(vector) <= _SHOWN_VALUES else f"{shown}, … ({len(vector)} values)"


def word_notes(skipped: Sequence[str] = (), guessed: Sequence[str] = ()) -> list[str]:
    """The lines under a table that name the words that the space lacks."""
    return [
        f"{heading}: {', '.join(words[:_MOST_ROWS])}{', …' if len(words) > _MOST_ROWS else ''}"
        for heading, words in (("Not in the space", skipped), ("Guessed", guessed))
        if words
    ]


def bar(value: float | None, full: float) -> str:
    """The value, and a bar that is longest at `full`."""
    if value is None:
        return ""
    width = round(_BAR_PIXELS * min(1, abs(value) / (full or 1)))
    color = "#e06428" if value < 0 else "#6b6be0"
    style = f"display:inline-block;height:.7em;width:{width}px;background:{color}"
    return _Markup(
        f'<span style="white-space:nowrap">{value:.3f} <span style="{style}"></span></span>'
    )


def table(
    headings: Sequence[str],
    items: Sequence[Any],
    cells_of: Callable[[Any], Sequence[object]] = tuple,
    notes: Iterable[str] = (),
    total: int = 0,
) -> str:
    """A row for each of the first items. `total` is their count, if not all are given."""
    rows, total = [cells_of(item) for item in items[:_MOST_ROWS]], total or len(items)

    def line(tag: str, cells: Sequence[object]) -> str:
        inside = "".join(f'<{tag} style="{_CELL_STYLE}">{_html(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inside}</tr>"

    more = [f"… and {total - len(rows):,} more"] if total > len(rows) else []
    below = "".join(f"<p><small>{_html(note)}</small></p>" for note in [*more, *notes])
    body = "".join(line("td", row) for row in rows)
    whole = f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"
    # These classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{whole}{below}</div>'


def _html(cell: object) -> str:
    return cell if isinstance(cell, _Markup) else escape(str(cell))
