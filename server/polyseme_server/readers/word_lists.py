"""Word lists as people type them, or save them from a spreadsheet."""

import itertools
import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from polyseme_server.errors import SourceError
from polyseme_server.readers.cells import cell_type, is_missing
from polyseme_server.readers.columns import WORD_HEADINGS
from polyseme_server.readers.headers import find_columns, find_header
from polyseme_server.readers.tables import Row, is_value, read_table
from polyseme_server.readers.text_files import open_lines

_COMMENT = re.compile(r"\s*#+ +\S|```\w*\s*$")  # With the space, since `#tag` and `#` are words.
_BULLET = re.compile(r"^([-*•]|\d+[.)]) +(?=\S)")
_TYPED_SEPARATOR = re.compile(r"(?<=[^\s,;])[,;](?:\s+|$)")
_PADDING = " \t\u00a0\u200b\u3000\ufeff"


@dataclass(frozen=True)
class WordTable:
    """The cells of a list, and which of them are its words."""

    rows: list[list[str]]
    column: int | None = None  # None if every cell is a word
    has_heading: bool = False
    unclear_line: int | None = None  # Set if other columns could hold the words just as well.

    def words(self) -> list[str]:
        """In order, each once."""
        chosen = slice(None) if self.column is None else slice(self.column, self.column + 1)
        cells = (cell for row in self.rows[self.has_heading :] for cell in row[chosen])
        words = (cell.strip(_PADDING) or cell.strip(" \t") for cell in cells)
        return list(dict.fromkeys(filter(None, words)))


def read_word_list(path: Path, encoding: str = "utf-8") -> list[str]:
    """The words in order, each once. docs/formats.md gives the accepted shapes."""
    with open_lines(path, encoding) as stream:
        lines, is_sheet = list(stream), path.suffix.lower() in (".csv", ".tsv")
        listed = json_words("".join(lines))
        table = WordTable([listed]) if listed else word_table(lines, is_sheet)
        if table.unclear_line is not None:
            raise SourceError(
                f"line {table.unclear_line}: several columns could hold the words; "
                "head the right one `word`, or write one word a line"
            )
        if not table.words():
            raise SourceError("the list holds no words")
        return table.words()


def json_words(text: str) -> list[str]:
    """Empty unless the text is a JSON list of words."""
    with suppress(ValueError, RecursionError):
        content = json.loads(text)
        if isinstance(content, list) and all(type(word) in (str, int) for word in content):
            return [str(word).encode(errors="replace").decode() for word in content] or [""]
    return []


def word_table(lines: list[str], is_sheet: bool, delimiter: str | None = None) -> WordTable:
    """A sheet has columns, where other text may be a list that runs over several lines."""
    lines = ["\n" if _COMMENT.match(line) else line for line in lines]
    table = read_table(iter(lines), delimiter=delimiter, bare_quotes=True, keep_padding=True)
    rows = list(table.rows)
    index = find_header(rows) or 0
    headings = rows[index].cells if rows else []
    # In a plain list, `word` on the first line is a word.
    if find_columns(headings, [WORD_HEADINGS]) and (is_sheet or min(len(rows), len(headings)) > 1):
        return find_words(rows[index:], has_heading=True)
    if table.delimiter is None:
        typed = [_BULLET.sub("", cells[0].strip(" \t") or cells[0]) for _, cells in rows]
        return WordTable([_TYPED_SEPARATOR.split(line) for line in typed])
    cells = [row.cells for row in rows]
    if len(rows) < 2:
        return WordTable(cells)
    is_spaced = any(f"{table.delimiter} " in line for line in lines)
    is_wrapped = not cells[0][-1] and len(cells[0]) > len(cells[-1])  # A line ends with a comma.
    sample = cells[1:] if len(cells) > 2 else cells
    if not is_sheet and (is_spaced or is_wrapped) and not any(map(_has_values, _columns(sample))):
        return WordTable(cells)
    below_titles = find_words(rows[index:])
    return below_titles if below_titles.has_heading else find_words(rows)


def find_words(rows: list[Row], *, has_heading: bool = False) -> WordTable:
    """The column that is headed `word`, or else the first of text."""
    first, *body = (row.cells for row in rows)
    holds_values = list(map(_has_values, _columns(body)))
    if holds_values[:1] == [True] and {len(row) for row in body} == {len(first) + 1}:
        first = ["", *first]  # R and notebooks put no heading over their row numbers.
    if named := find_columns(first, [WORD_HEADINGS]):
        return WordTable([first, *body], named[0], has_heading=True)
    over_values = itertools.compress(first, holds_values)
    has_heading |= any(not _is_value(cell) and not is_missing(cell) for cell in over_values)
    has_heading |= not first[0] and [row[0] for row in body[:1]] == ["0"]  # pandas' row numbers
    columns = _columns(body if has_heading else [first, *body])
    filled = [at for at, column in enumerate(columns) if any(column)]
    wordy = [at for at in filled if not _has_values(columns[at])] or filled[:1] or [0]
    unclear_line = next(row.line for row in rows if len(row.cells) > 1) if len(wordy) > 1 else None
    return WordTable([first, *body], wordy[0], has_heading, unclear_line)


def _columns(rows: list[list[str]]) -> list[list[str]]:
    """Short rows are not padded, or one long row among many would take quadratic memory."""
    columns: list[list[str]] = [[] for _ in range(max(map(len, rows), default=0))]
    for row in rows:
        for column, cell in zip(columns, row):
            column.append(cell)
    return columns


def _has_values(column: list[str]) -> bool:
    """Whether most of its cells are numbers or dates."""
    cells = [cell for cell in column if not is_missing(cell)]
    return 2 * sum(map(_is_value, cells)) > len(cells)


def _is_value(cell: str) -> bool:
    return is_value(cell) or cell_type(cell) in ("number", "date")
