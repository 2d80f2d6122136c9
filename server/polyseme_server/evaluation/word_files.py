"""Word-similarity and analogy files. docs/evaluate.md gives the accepted shapes."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from polyseme_server.errors import SourceError, quoted
from polyseme_server.evaluation.columns import Header, named_columns, rows_under
from polyseme_server.readers import open_lines
from polyseme_server.readers.headers import heading
from polyseme_server.readers.numbers import DECIMAL
from polyseme_server.readers.tables import DECIMAL_COMMA, Row, read_table

_PAIR_HEADINGS = [
    ["word1", "worda", "term1", "first"],
    ["word2", "wordb", "term2", "second"],
    ["score", "similarity", "sim", "relatedness", "rating", "humanmean", "mean", "simlex999"],
]
_ANALOGY_HEADINGS = [["a", "b", "c", "d"], ["word1", "word2", "word3", "word4"]]
_COMMENT = re.compile(r'\s*("?#|```)')
# What stands for a score, rightly or not, and heads no column: n/a, #DIV/0!, about 7.5
_BAD_SCORE = re.compile(r"(?i)^\W*(n/?a|nan|null|none|inf|infinity|#.+)?$|^\d|\d[.,]\d")
_TITLE_ROWS = 10


class Pair(NamedTuple):
    first: str
    second: str
    score: float


class Analogy(NamedTuple):
    """a is to b as c is to d."""

    section: str
    words: tuple[str, ...]


def read_pairs(path: Path, encoding: str = "utf-8") -> list[Pair]:
    with open_lines(path, encoding) as lines:
        rows = _rows(lines)
        header = named_columns(rows, _PAIR_HEADINGS) or _unnamed_pair_columns(rows)
        pairs = []
        for line, cells in rows_under(header, rows):
            first, second, text = (cells[column] for column in header.columns)
            if not (first and second and text):
                missing = "score" if first and second else "word"
                raise SourceError(f"line {line}: a {missing} is missing")
            if (score := _number(text)) is None:
                raise SourceError(f"line {line}: the score {quoted(text)} is not a number")
            pairs.append(Pair(first, second, score))
        return pairs


def read_analogies(path: Path, encoding: str = "utf-8") -> list[Analogy]:
    with open_lines(path, encoding) as lines:
        section = ""
        questions: list[Analogy] = []
        for line, cells in _rows(lines):
            if cells[0] == ":" or (cells[0].startswith(":") and len(cells) != 4):
                section = " ".join(cells).lstrip(": ")
            elif len(cells) != 4 or not all(cells):
                raise SourceError(
                    f"line {line}: expected four words, or a section such as `: capitals`, "
                    f"but found {quoted(' '.join(cells))}"
                )
            elif questions or list(map(heading, cells)) not in _ANALOGY_HEADINGS:
                questions.append(Analogy(section, tuple(cells)))
        if not questions:
            raise SourceError("the file holds no analogies")
        return questions


def _rows(lines: Iterator[str]) -> list[Row]:
    """A table's rows. A line without the table's separator is split at white space."""
    table = read_table(("\n" if _COMMENT.match(line) else line for line in lines), bare_quotes=True)
    rows = [
        Row(line, [cell.strip() for cell in cells] if len(cells) > 1 else cells[0].split())
        for line, cells in table.rows
    ]
    return [row for row in rows if any(row.cells)]


def _unnamed_pair_columns(rows: list[Row]) -> Header:
    """Two words, after a row number if there is one, and then the first number is the score."""
    for index, (_, cells) in enumerate(rows[:_TITLE_ROWS]):
        first = int(len(cells) > 3 and cells[0].isdecimal() and _number(cells[2]) is None)
        scores = [at for at in range(first + 2, len(cells)) if _number(cells[at]) is not None]
        if not scores:
            continue
        # What stands above is a title or a header, unless it is a pair that lacks its score.
        start = index
        while start and _lacks_score(rows[start - 1].cells, scores[0]):
            start -= 1
        # Where some rows end at the score, a further cell is half of a number such as 7,5.
        widths = {len(row.cells) for row in rows[index:]}
        width = scores[0] + 1 if scores[0] + 1 in widths else max(widths)
        return Header(start, [first, first + 1, scores[0]], width)
    where = f"line {rows[0].line}: " if rows else "the file is empty; "
    raise SourceError(f"{where}expected rows of two words and a score")


def _lacks_score(cells: list[str], column: int) -> bool:
    if len(cells) > column:
        return bool(_BAD_SCORE.search(cells[column]))
    return len(cells) == column and cells[0].islower()


def _number(text: str) -> float | None:
    if DECIMAL_COMMA.fullmatch(text):
        text = text.replace(",", ".")
    return float(text) if DECIMAL.fullmatch(text) and math.isfinite(float(text)) else None
