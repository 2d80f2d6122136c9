"""Results as HTML, for notebooks. Styles are inline and inherit the notebook's text color."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from polyseme import results, search_results

_MOST_ROWS = 25
_SHOWN_VALUES = 6
_BAR_PIXELS = 100
_CELL_STYLE = "text-align:left;padding:2px 8px"


class _Markup(str):
    """HTML made here. Any other cell is text, and is escaped."""


def ranking(words: Sequence[results.ScoredWord], notes: Iterable[str] = ()) -> str:
    full = max([1.0, *(abs(item.score) for item in words)])  # Cosines fill the bar at 1.
    rows = [(item.word, _bar(item.score, full)) for item in words[:_MOST_ROWS]]
    return _table(["word", "score"], rows, len(words), notes)


def neighbors(found: results.Neighbors) -> str:
    return ranking(found, _skipped(found.skipped_words) + _guessed(found.guessed_words))


def contextualized(result: results.Contextualized) -> str:
    senses = result.senses
    full = max((max(sense.before, sense.after) for sense in senses), default=1)
    rows = [
        (sense.id, ", ".join(sense.words), _bar(sense.before, full), _bar(sense.after, full))
        for sense in senses[:_MOST_ROWS]
    ]
    notes = [*_skipped(result.skipped_words)]
    if not result.context_applied:
        notes.append("No context was applied.")
    return _table(["sense", f"of {result.word}", "before", "after"], rows, len(senses), notes)


def discrimination(result: results.Discrimination) -> str:
    rows = [(label, _bar(score, 1)) for label, score in list(result.scores.items())[:_MOST_ROWS]]
    return _table([result.word, "score"], rows, len(result.scores), _skipped(result.skipped_words))


def relation_scores(result: results.RelationScores) -> str:
    best = result.top(10)
    full = max((abs(result.scores[dimension]) for dimension in best), default=1)
    rows = [(dimension, _bar(result.scores[dimension], full)) for dimension in best]
    return _table(["dimension", "score"], rows, len(result.scores))


def similarities(scores: results.Similarities) -> str:
    shown = enumerate(scores[:_MOST_ROWS])
    rows = [(pair, "" if score is None else _bar(score, 1)) for pair, score in shown]
    notes = _skipped(scores.skipped_words) + _guessed(scores.guessed_words)
    return _table(["pair", "cosine"], rows, len(scores), notes)


def vectors(found: results.Vectors) -> str:
    rows = [(word, _values(vector or ())) for word, vector in zip(found.words, found[:_MOST_ROWS])]
    return _table(["word", "vector"], rows, len(found), _guessed(found.guessed_words))


def facts(result: results.Description | results.Subset) -> str:
    rows = [
        (name, ", ".join(map(str, value)) if isinstance(value, list | dict) else value)
        for name, value in vars(result).items()
        if name != "limits" and value not in ("", [], {})
    ]
    return _table([], rows, len(rows))


def hits(found: search_results.Hits) -> str:
    full = max((hit.score for hit in found), default=1)
    rows = [(hit.id, _bar(hit.score, full), _marked(hit)) for hit in found[:_MOST_ROWS]]
    return _table(["id", "score", "snippet"], rows, len(found))


def expansions(found: search_results.Expansions) -> str:
    rows = [
        (each.word, ", ".join(f"{word} {weight:.2f}" for word, weight in each.related))
        for each in found[:_MOST_ROWS]
    ]
    unknown = [each.word for each in found if not each.known]
    return _table(["word", "related"], rows, len(found), _skipped(unknown))


def _marked(hit: search_results.Hit) -> _Markup:
    parts, done = [], 0
    for start, end in hit.marks:
        parts += [_html(hit.snippet[done:start]), f"<mark>{_html(hit.snippet[start:end])}</mark>"]
        done = end
    return _Markup("".join(parts) + _html(hit.snippet[done:]))


def _values(vector: Sequence[float]) -> str:
    shown = ", ".join(f"{value:.3f}" for value in vector[:_SHOWN_VALUES])
    return shown if len(vector) <= _SHOWN_VALUES else f"{shown}, … ({len(vector)} values)"


def _guessed(words: Sequence[str]) -> list[str]:
    return _skipped(words, "Guessed")


def _skipped(words: Sequence[str], heading: str = "Not in the space") -> list[str]:
    more = ", …" if len(words) > _MOST_ROWS else ""
    return [f"{heading}: {', '.join(words[:_MOST_ROWS])}{more}"] if words else []


def _bar(value: float, full: float) -> _Markup:
    width = round(_BAR_PIXELS * min(1, abs(value) / (full or 1)))
    color = "#e06428" if value < 0 else "#6b6be0"
    style = f"display:inline-block;height:.7em;width:{width}px;background:{color}"
    return _Markup(
        f'<span style="white-space:nowrap">{value:.3f} <span style="{style}"></span></span>'
    )


def _table(
    headings: Sequence[str], rows: Sequence[Sequence[object]], total: int, notes: Iterable[str] = ()
) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        inside = "".join(f'<{tag} style="{_CELL_STYLE}">{_html(cell)}</{tag}>' for cell in cells)
        return f"<tr>{inside}</tr>"

    more = [f"… and {total - len(rows):,} more"] if total > len(rows) else []
    below = "".join(f"<p><small>{_html(note)}</small></p>" for note in [*more, *notes])
    body = "".join(line("td", row) for row in rows)
    table = f"<table><thead>{line('th', headings)}</thead><tbody>{body}</tbody></table>"
    # These classes keep MathJax from reading the text between two dollar signs as a formula.
    return f'<div class="tex2jax_ignore mathjax_ignore">{table}{below}</div>'


def _html(cell: object) -> str:
    return cell if isinstance(cell, _Markup) else escape(str(cell))
