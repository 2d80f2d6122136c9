"""Sentences with words that could stand in for one of theirs. docs/evaluate.md gives the shapes."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.evaluation.columns import named_columns, rows_under
from polyseme_server.evaluation.sense_files import json_cases, open_cases, texts, word_list
from polyseme_server.readers.headers import find_columns
from polyseme_server.readers.tables import read_table

_HEADINGS = [
    ["word", "target", "term", "lemma"],
    ["sentence", "context", "text", "example"],
    ["substitutes", "fit", "gold"],
]


class Substitution(NamedTuple):
    word: str
    sentence: str
    substitutes: list[str]
    unfit: list[str]  # words that could not stand there, if the file gives any
    lemma: str  # the word itself, if the file gives none


def read_substitutions(path: Path, encoding: str = "utf-8") -> list[Substitution]:
    with open_cases(path, encoding) as (lines, is_json):
        records = json_cases(lines) if is_json else _table_records(lines)
        cases = [_case(record, where) for where, record in records]
        if not cases:
            raise SourceError("the file holds no sentences")
        return cases


def _table_records(lines: list[str]) -> Iterator[tuple[str, dict[str, str]]]:
    rows = list(read_table(iter(lines), bare_quotes=True).rows)
    if not (header := named_columns(rows, _HEADINGS)):
        raise SourceError("expected the headings word, sentence and substitutes")
    for line, cells in rows_under(header, rows):
        yield f"line {line}", dict(zip(rows[header.start - 1].cells, cells))


def _case(record: Any, where: str) -> Substitution:
    if not isinstance(record, dict) or not (columns := find_columns(list(record), _HEADINGS)):
        raise SourceError(f"{where}: expected word, sentence and substitutes")
    values = list(record.values())

    def optional(name: str) -> Any:
        found = find_columns(list(record), [[name]])
        return found and values[found[0]]

    word, sentence, given = (values[column] for column in columns)
    names = ["word", "sentence", "lemma"]
    word, sentence, lemma = texts(names, [word, sentence, optional("lemma") or word], where)
    if not (substitutes := word_list(given, where)):
        raise SourceError(f"{where}: there is no substitute")
    return Substitution(
        word, sentence, substitutes, word_list(optional("unfit") or [], where), lemma
    )
