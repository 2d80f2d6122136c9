"""Sentences with words that could stand in for one of theirs. docs/evaluate.md gives the shapes."""

from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.evaluation.sense_files import open_cases, texts, word_list
from polyseme_server.readers.headers import find_columns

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
    with open_cases(path, encoding, _HEADINGS) as records:
        cases = [_case(record, where) for where, record in records]
        if not cases:
            raise SourceError("the file holds no sentences")
        return cases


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
