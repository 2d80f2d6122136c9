"""Sentences labelled with a word's sense. docs/evaluate.md gives the accepted shapes."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.evaluation.columns import Header, named_columns, rows_under
from polyseme_server.readers import open_lines
from polyseme_server.readers.headers import Headings, find_columns
from polyseme_server.readers.json_values import json_values
from polyseme_server.readers.tables import read_table
from polyseme_server.storage.spellings import fold

# word → sense → sentences
Cases = dict[str, dict[str, list[str]]]
# word → sense → words that are clearly of that sense; words and senses are folded
Anchors = dict[str, dict[str, list[str]]]

_LONGEST_LINE = 256 << 20  # A JSON file is often a single line.
_COMMENT = re.compile(r"\s*(# |//|```)")
_NAMES = ["word", "sense", "sentence"]
_HEADINGS = [
    ["word", "lemma", "target", "term"],
    ["sense", "label", "meaning", "senseid", "class"],
    ["sentence", "context", "text", "example"],
]


@contextmanager
def open_cases(
    path: Path, encoding: str, headings: Headings, *, needs_header: bool = True
) -> Iterator[list[tuple[str, Any]]]:
    """A table's rows as dicts, or JSON's values, each with its place. Errors name the file."""
    with open_lines(path, encoding, _LONGEST_LINE) as stream:
        lines = ["\n" if _COMMENT.match(line) else line for line in stream]
        first = next((line.lstrip() for line in lines if line.strip()), "")
        if not first:
            raise SourceError("the file is empty")
        if first[0] in "[{":
            yield list(json_values(iter(lines), _LONGEST_LINE))
        else:
            yield _table_records(lines, headings, needs_header)


def _table_records(
    lines: list[str], headings: Headings, needs_header: bool
) -> list[tuple[str, Any]]:
    rows = list(read_table(iter(lines), bare_quotes=True).rows)
    names = [choices[0] for choices in headings]
    if header := named_columns(rows, headings):
        names = rows[header.start - 1].cells
    elif needs_header or not rows or len(rows[0].cells) != len(names) or _is_prose(rows[0].cells):
        where = "under" if needs_header else "in that order or under"
        raise SourceError(
            f"line {rows[0].line if rows else 1}: expected the columns {', '.join(names)}, "
            f"{where} those headings"
        )
    body = rows_under(header or Header(0, [], len(names)), rows)
    return [(f"line {line}", dict(zip(names, cells))) for line, cells in body]


def _is_prose(cells: list[str]) -> bool:
    """Whether a sentence stands before the last column."""
    return any(len(cell.split()) > 4 for cell in cells[:-1])


def read_cases(path: Path, encoding: str = "utf-8") -> Cases:
    """Words and senses that differ only in case or Unicode form are the same."""
    with open_cases(path, encoding, _HEADINGS, needs_header=False) as records:
        cases: Cases = {}
        words: dict[str, str] = {}
        labels: dict[str, str] = {}
        for word, sense, sentence in _labelled(records):
            senses = cases.setdefault(words.setdefault(fold(word), word), {})
            senses.setdefault(labels.setdefault(fold(sense), sense), []).append(sentence)
        if not cases:
            raise SourceError("the file holds no sentences")
        return cases


def read_anchors(path: Path, encoding: str = "utf-8") -> Anchors:
    """Of a file that `read_cases` accepts. Only nested JSON has them."""
    with open_cases(path, encoding, _HEADINGS, needs_header=False) as records:
        (_, content), *others = records
        anchors: Anchors = {}
        for word, senses in content.items() if not others and _is_nested(content) else ():
            for sense, given in senses.items():
                if isinstance(given, dict) and "anchors" in given:
                    words = word_list(given["anchors"], f"{quoted(word)}, sense {quoted(sense)}")
                    anchors.setdefault(fold(word.strip()), {})[fold(sense.strip())] = words
        return anchors


def word_list(given: Any, where: str) -> list[str]:
    """From a list, or from text with commas, semicolons or bars between the words."""
    words = re.split("[,;|]", given) if isinstance(given, str) else given
    if not isinstance(words, list) or not all(isinstance(word, str) for word in words):
        raise SourceError(f"{where}: expected a list of words")
    return [word.strip() for word in words if word.strip()]


def _labelled(records: list[tuple[str, Any]]) -> Iterator[list[str]]:
    if len(records) == 1 and _is_nested(records[0][1]):
        return _from_nested(records[0][1])
    return (_record(record, where) for where, record in records)


def _is_nested(content: Any) -> bool:
    return isinstance(content, dict) and not any(isinstance(v, str) for v in content.values())


def _from_nested(content: dict[str, Any]) -> Iterator[list[str]]:
    for word, senses in content.items():
        if not isinstance(senses, dict):
            raise SourceError(f"{quoted(word)}: expected an object with a key for each sense")
        for sense, given in senses.items():
            where = f"{quoted(word)}, sense {quoted(sense)}"
            sentences = given.get("sentences") if isinstance(given, dict) else given
            if not isinstance(sentences, list):
                raise SourceError(f"{where}: expected a list of sentences")
            yield from (texts(_NAMES, [word, sense, sentence], where) for sentence in sentences)


def _record(record: Any, where: str) -> list[str]:
    columns = isinstance(record, dict) and find_columns(list(record), _HEADINGS)
    if not columns:
        raise SourceError(f"{where}: expected an object with word, sense and sentence")
    values = list(record.values())
    word, sense, sentence = (values[column] for column in columns)
    sense = str(sense) if isinstance(sense, int | float) else sense
    return texts(_NAMES, [word, sense, sentence], where)


def texts(names: list[str], values: list[Any], where: str) -> list[str]:
    for name, value in zip(names, values):
        if not isinstance(value, str) or not value.strip():
            raise SourceError(f"{where}: the {name} is empty or is not text")
    return [value.strip() for value in values]
