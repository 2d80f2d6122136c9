"""Word lists as people type them, or save them from a spreadsheet."""

import itertools
import json
import re
from contextlib import suppress
from pathlib import Path

from polyseme_server.errors import SourceError
from polyseme_server.readers.columns import WORD_HEADINGS
from polyseme_server.readers.headers import find_columns, find_header
from polyseme_server.readers.tables import is_value, read_table
from polyseme_server.readers.text_files import open_lines

_COMMENT = re.compile(r"\s*#+ +\S|```\w*\s*$")  # With the space, since `#tag` and `#` are words.
_BULLET = re.compile(r"^([-*•]|\d+[.)]) +(?=\S)")
_TYPED_SEPARATOR = re.compile(r"(?<=[^\s,;])[,;](?:\s+|$)")
_PADDING = " \t\u00a0\u200b\u3000\ufeff"


def read_word_list(path: Path, encoding: str = "utf-8") -> list[str]:
    """The words in order, each once. docs/formats.md gives the accepted shapes."""
    with open_lines(path, encoding) as stream:
        lines = list(stream)
        words = _from_json(lines) or _from_text(lines, path.suffix.lower() in (".csv", ".tsv"))
        words = [word.strip(_PADDING) or word.strip(" \t") for word in words]
        if not any(words):
            raise SourceError("the list holds no words")
        return list(dict.fromkeys(filter(None, words)))


def _from_json(lines: list[str]) -> list[str]:
    with suppress(ValueError, RecursionError):
        content = json.loads("".join(lines))
        if isinstance(content, list) and all(type(word) in (str, int) for word in content):
            return [str(word).encode(errors="replace").decode() for word in content] or [""]
    return []


def _from_text(lines: list[str], is_sheet: bool) -> list[str]:
    lines = ["\n" if _COMMENT.match(line) else line for line in lines]
    table = read_table(iter(lines), bare_quotes=True)
    rows = list(table.rows)
    index = find_header(rows) or 0
    headings = rows[index].cells if rows else []
    named = find_columns(headings, [WORD_HEADINGS])
    # In a plain list, `word` on the first line is a word.
    if named and (is_sheet or (len(rows) > 1 and len(headings) > 1)):
        return [cells[named[0]] for _, cells in rows[index + 1 :] if named[0] < len(cells)]
    if table.delimiter is None:
        typed = [_BULLET.sub("", cells[0].strip(" \t") or cells[0]) for _, cells in rows]
        return [word for line in typed for word in _TYPED_SEPARATOR.split(line)]
    if len(rows) > 1:
        columns = list(itertools.zip_longest(*(cells for _, cells in rows), fillvalue=""))
        filled = [column for column in columns if any(column)]
        wordy = [
            column for column in filled if not all(map(is_value, filter(None, column)))
        ] or filled[:1]
        if len(wordy) == 1:
            return list(wordy[0])
        is_typed = any(f"{table.delimiter} " in line for line in lines)
        if is_sheet or not is_typed or len(wordy) < len(filled):
            line = next(number for number, cells in rows if len(cells) > 1)
            raise SourceError(
                f"line {line}: several columns could hold the words; "
                "head the right one `word`, or write one word a line"
            )
    return [cell for _, cells in rows for cell in cells]
