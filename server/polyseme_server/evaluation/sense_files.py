"""Sentences labelled with a word's sense. docs/evaluate.md gives the accepted shapes."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.evaluation.columns import Header, cells_under, find_columns, find_header
from polyseme_server.readers import open_lines
from polyseme_server.readers.tables import read_table
from polyseme_server.store.vocabulary import fold

# word → sense → sentences
Cases = dict[str, dict[str, list[str]]]

MAX_SENTENCES_PER_WORD = 10_000  # Every sentence of a word is compared with every other.
_LONGEST_LINE = 256 << 20  # A JSON file is often a single line.
_COMMENT = re.compile(r"\s*(# |//|```)")
_NAMES = ["word", "sense", "sentence"]
_HEADINGS = [
    ["word", "lemma", "target", "term"],
    ["sense", "label", "meaning", "senseid", "class"],
    ["sentence", "context", "text", "example"],
]


def read_cases(path: Path, encoding: str = "utf-8") -> Cases:
    """Words and senses that differ only in case or Unicode form are the same."""
    with open_lines(path, encoding, _LONGEST_LINE) as stream:
        lines = ["\n" if _COMMENT.match(line) else line for line in stream]
        first = next((line.lstrip() for line in lines if line.strip()), "")
        if not first:
            raise SourceError("the file is empty")
        cases: Cases = {}
        words: dict[str, str] = {}
        labels: dict[str, str] = {}
        for word, sense, sentence in _from_json(lines) if first[0] in "[{" else _from_table(lines):
            senses = cases.setdefault(words.setdefault(fold(word), word), {})
            senses.setdefault(labels.setdefault(fold(sense), sense), []).append(sentence)
        if not cases:
            raise SourceError("the file holds no sentences")
        for word, senses in cases.items():
            if (count := sum(map(len, senses.values()))) > MAX_SENTENCES_PER_WORD:
                raise SourceError(
                    f"{quoted(word)} has {count:,} sentences; "
                    f"the limit is {MAX_SENTENCES_PER_WORD:,} a word"
                )
        return cases


def _from_table(lines: list[str]) -> Iterator[list[str]]:
    rows = list(read_table(iter(lines), bare_quotes=True).rows)
    header = find_header(rows, _HEADINGS)
    if not header and (not rows or len(rows[0].cells) != 3 or _is_prose(rows[0].cells[:2])):
        raise SourceError(
            f"line {rows[0].line if rows else 1}: expected the columns word, sense and sentence, "
            "in that order or under those headings"
        )
    return (cells for _, cells in cells_under(header or Header(0, [0, 1, 2], 3), rows, _NAMES))


def _is_prose(cells: list[str]) -> bool:
    return any(len(cell.split()) > 4 for cell in cells)


def _from_json(lines: list[str]) -> Iterator[list[str]]:
    try:
        content = json.loads("".join(lines))
    except json.JSONDecodeError as error:
        if error.msg != "Extra data":
            raise SourceError(f"line {error.lineno}: not valid JSON: {error.msg}") from None
        return _from_json_lines(lines)
    except (ValueError, RecursionError):
        raise SourceError("the JSON is nested too deeply, or has too long a number") from None
    if isinstance(content, list):
        return (_record(item, f"item {number}") for number, item in enumerate(content, 1))
    if any(isinstance(value, str) for value in content.values()):
        return iter([_record(content, "line 1")])
    return _from_nested(content)


def _from_json_lines(lines: list[str]) -> Iterator[list[str]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            try:
                record = json.loads(line)
            except (ValueError, RecursionError):
                raise SourceError(f"line {number}: not a valid JSON object") from None
            yield _record(record, f"line {number}")


def _from_nested(content: dict[str, Any]) -> Iterator[list[str]]:
    for word, senses in content.items():
        if not isinstance(senses, dict):
            raise SourceError(f"{quoted(word)}: expected an object with a key for each sense")
        for sense, given in senses.items():
            where = f"{quoted(word)}, sense {quoted(sense)}"
            sentences = given.get("sentences") if isinstance(given, dict) else given
            if not isinstance(sentences, list):
                raise SourceError(f"{where}: expected a list of sentences")
            yield from (_texts([word, sense, sentence], where) for sentence in sentences)


def _record(record: Any, where: str) -> list[str]:
    columns = isinstance(record, dict) and find_columns(list(record), _HEADINGS)
    if not columns:
        raise SourceError(f"{where}: expected an object with word, sense and sentence")
    values = list(record.values())
    word, sense, sentence = (values[column] for column in columns)
    return _texts([word, str(sense) if isinstance(sense, int | float) else sense, sentence], where)


def _texts(values: list[Any], where: str) -> list[str]:
    for name, value in zip(_NAMES, values):
        if not isinstance(value, str) or not value.strip():
            raise SourceError(f"{where}: the {name} is empty or is not text")
    # JSON can spell half a surrogate pair, which no request can hold.
    return [value.strip().encode(errors="replace").decode() for value in values]
