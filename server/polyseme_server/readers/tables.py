"""Delimited tables as people save them: any common separator, quotes, `sep=` lines, empty rows."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from polyseme_server.errors import SourceError
from polyseme_server.readers import limits
from polyseme_server.readers.numbers import is_number

DELIMITERS = "\t;,|"  # In order of preference.
DECIMAL_COMMA = re.compile(r"[-+]?[0-9]+,[0-9]+([eE][-+]?[0-9]+)?")
_SAMPLE_LINES = 120
_SAMPLE_CHARACTERS = 1 << 20
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\t;, ]*\r?\n?', re.IGNORECASE)
_QUOTED_CELL = re.compile(r'"((?:[^"]|"")+)"')
_OPEN_QUOTE = re.compile(r'"(?:[^"]|"")+')


class Row(NamedTuple):
    line: int  # Where the row starts, counted from 1.
    cells: list[str]  # Without the spaces around them.


class Table(NamedTuple):
    delimiter: str | None  # None for a single column.
    rows: Iterator[Row]  # Titles and the header included; empty rows left out.


def is_value(cell: str) -> bool:
    return is_number(cell) or DECIMAL_COMMA.fullmatch(cell) is not None


def read_table(
    lines: Iterator[str],
    *,
    delimiter: str | None = None,
    longest: int = limits.MAX_LINE_BYTES,
    bare_quotes: bool = False,
    keep_padding: bool = False,
) -> Table:
    """With `bare_quotes`, a tab-separated or single cell may be a word such as `"` or `"so"`.

    With `keep_padding`, rows keep the empty cells at their ends.
    """
    csv.field_size_limit(max(csv.field_size_limit(), longest))
    sample = _sample(lines)
    if sample and (declared := _SEPARATOR_LINE.fullmatch(sample[0])):
        delimiter, sample[0] = declared[1], "\n"
    filled = [line for line in sample if line.strip()]
    delimiter = delimiter or find_delimiter(filled)
    lines = itertools.chain(sample, lines)
    if bare_quotes and delimiter in (None, "\t"):
        rows = _line_rows(lines, delimiter, filled)
    else:
        padded = delimiter == " " or any(f'{delimiter} "' in line for line in filled)
        rows = _csv_rows(lines, delimiter or ",", padded)
    if not keep_padding:
        rows = (Row(line, trimmed(cells)) for line, cells in rows)
    return Table(delimiter, rows)


def trimmed(cells: list[str]) -> list[str]:
    """Without the empty cells at the end."""
    end = len(cells)
    while end and not cells[end - 1].strip(" \t"):
        end -= 1
    return cells[:end]


def find_delimiter(lines: list[str]) -> str | None:
    """The separator that splits the most lines alike, if any splits half of them."""
    best, best_score = None, 0
    for delimiter in DELIMITERS:
        records = [line.split(delimiter) for line in lines]
        if delimiter != "\t" or 2 * sum(len(cells) > 1 for cells in records) < len(lines):
            records = _whole_records(lines, delimiter) or records
        split = [cells for cells in records if len(cells) > 1]
        if 2 * len(split) < len(records) or len(split) < min(2, max(1, len(records))):
            continue
        # In `a;0,5;1,5` the commas split every line alike too.
        if delimiter in "\t;" and any(DECIMAL_COMMA.fullmatch(c.strip()) for c in split[-1]):
            return delimiter
        score = max(Counter(map(len, split)).values())
        if score > best_score:
            best, best_score = delimiter, score
    return best


def _whole_records(lines: list[str], delimiter: str) -> list[list[str]]:
    """Empty if the quotes do not fit. The sample may end inside a cell of many lines."""
    records: list[list[str]] = []
    try:
        records.extend(csv.reader(lines, delimiter=delimiter, strict=True))
    except csv.Error as error:
        return records if "end of data" in str(error) else []
    return records


def _sample(lines: Iterator[str]) -> list[str]:
    sample, size = [], 0
    for line in itertools.islice(lines, _SAMPLE_LINES):
        sample.append(line)
        if (size := size + len(line)) > _SAMPLE_CHARACTERS:
            break
    return sample


def _csv_rows(lines: Iterable[str], delimiter: str, padded: bool, start: int = 1) -> Iterator[Row]:
    record: list[str] = []

    def recorded() -> Iterator[str]:
        for line in lines:
            record.append(line)
            yield line

    try:
        for cells in csv.reader(
            recorded(), delimiter=delimiter, skipinitialspace=padded, strict=True
        ):
            text = "".join(record)
            if " " in text:
                cells = [_unpadded(cell, text) for cell in cells]
            if trimmed(cells):
                yield Row(start, cells)
            start += len(record)
            record.clear()
    except csv.Error as error:
        raise SourceError(
            f"line {start}: a quoted cell does not end properly ({error}); "
            'inside quotes, write a quote as ""'
        ) from error


def _unpadded(cell: str, record: str) -> str:
    """Spaces around a cell are padding, unless they were in quotes or are all that it holds."""
    bare = cell.strip(" ")
    if bare == cell or not bare or ('"' in record and _quote(cell) in record):
        return cell
    return bare


def _quote(cell: str) -> str:
    return '"' + cell.replace('"', '""') + '"'


def _line_rows(lines: Iterator[str], delimiter: str | None, sample: list[str]) -> Iterator[Row]:
    """A row a line, unless a line has the wrong width and a quoted cell explains why."""
    sampled = [_split(line, delimiter) for line in sample]
    all_quoted = all(any(map(_QUOTED_CELL.fullmatch, cells)) for cells in sampled)
    width = max(Counter(map(len, sampled)).items(), key=lambda w: w[::-1], default=(1, 0))[0]
    numbered = enumerate(lines, 1)
    for number, line in numbered:
        cells = _split(line, delimiter)
        if delimiter and len(cells) != width and any(map(_OPEN_QUOTE.fullmatch, cells)):
            record = itertools.chain([line], (more for _, more in numbered))
            yield from itertools.islice(_csv_rows(record, delimiter, False, number), 1)
            continue
        if '"' in line:
            cells = [_unquoted(cell, all_quoted) for cell in cells]
        if trimmed(cells):
            yield Row(number, cells)


def _split(line: str, delimiter: str | None) -> list[str]:
    line = line.rstrip("\r\n")
    cells = line.split(delimiter) if delimiter else [line]
    return [cell.strip(" ") or cell for cell in cells] if " " in line else cells


def _unquoted(cell: str, always: bool) -> str:
    """Undo a spreadsheet's quoting where it had a reason to quote. Other quotes are the word's."""
    match = _QUOTED_CELL.fullmatch(cell)
    if match and (always or re.search('[",;]', match[1])):
        return match[1].replace('""', '"')
    return cell
