"""Vectors in CSV or TSV: a column per dimension or a list in one cell, with or without words."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.columns import KEY_HEADINGS, Columns, Kind, choose_columns
from polyseme_server.readers.detect import is_spaced, sample_lines
from polyseme_server.readers.numbers import is_packed, parse_row, unpack, wrong_width
from polyseme_server.readers.records import Batch, Entry, ReadOptions, ReadReport, in_batches
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.tables import Row, Table, is_value, read_table
from polyseme_server.readers.text_files import decode_lines

_SAMPLE_CELLS = 200_000
_R_HEADING = re.compile(r"[A-Za-z._]+[0-9]+")


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    table = _open(source, options)
    sample = _sample(table.rows)
    layout = _Layout.of(sample, options, report)
    rows = itertools.chain(sample[layout.rows_above :], table.rows)
    names: Iterator[str] = iter(())
    if layout.columns.key is None:
        word_file = find_word_file(source.path, options, report)
        count = _count_rows(source, options) - layout.rows_above
        names = iter(read_row_names(word_file, count, options))

    yield from in_batches(layout.entry(row, next(names, None)) for row in rows)


def _open(source: Source, options: ReadOptions) -> Table:
    spaced = is_spaced(sample_lines(source, options.encoding))  # As numpy.savetxt writes.
    lines = decode_lines(source.stream, options.encoding)
    return read_table(lines, delimiter=" " if spaced else None, bare_quotes=True)


def _count_rows(source: Source, options: ReadOptions) -> int:
    """A pass of its own, so that a word list that does not fit is noticed even under --limit."""
    if not source.path.is_file():
        raise SourceError("rows without words are read twice, so they cannot come from a pipe")
    with open_source(source.path, options.member) as again:
        return sum(1 for _ in _open(again, options).rows)


def _sample(rows: Iterator[Row]) -> list[Row]:
    sample, cells = [], 0
    for row in itertools.islice(rows, limits.MAX_HEADER_LINES + 20):
        limits.check_shape(0, max(1, len(row.cells) - 1), f"line {row.line} has")
        sample.append(row)
        if (cells := cells + len(row.cells)) > _SAMPLE_CELLS:
            break
    if not sample:
        raise SourceError("the file holds no vectors")
    return sample


@dataclass(frozen=True)
class _Layout:
    rows_above: int  # Titles and the header.
    width: int
    columns: Columns
    dimensions: int
    decimal_comma: bool

    @classmethod
    def of(cls, sample: list[Row], options: ReadOptions, report: ReadReport) -> "_Layout":
        widths = Counter(len(row.cells) for row in sample if _has_numbers(row.cells))
        if not widths:
            found = quoted(" ".join(sample[0].cells))
            raise SourceError(f"line {sample[0].line}: no row holds numbers; this one is {found}")
        width = widths.most_common(1)[0][0]
        above, names = _find_header(sample, width)
        if titles := above - (names is not None):
            report.warnings.append(f"lines above the table, left out: {titles}")
        width = len(names) if names else width
        body = [row.cells + [""] * (width - len(row.cells)) for row in sample[above:]]
        if not body:
            raise SourceError("the file holds no vectors")
        kinds = [_kind([cells[column] for cells in body]) for column in range(width)]
        columns = choose_columns(names, kinds, options, report)
        if columns.packed:
            sizes = Counter(len(unpack(cells[columns.values[0]])) for cells in body)
            dimensions = sizes.most_common(1)[0][0]
            limits.check_shape(0, dimensions, "the vector column has")
            return cls(above, width, columns, dimensions, False)
        values = [cells[column] for cells in body for column in columns.values]
        commas = sum("," in value for value in values) > sum("." in value for value in values)
        return cls(above, width, columns, len(columns.values), commas)

    @cached_property
    def least_width(self) -> int:
        """Empty cells at the end of a row are not counted."""
        return max(self.columns.values) + 1

    def entry(self, row: Row, word: str | None) -> Entry:
        key, cells = self.columns.key, row.cells
        if word is None:
            word = cells[key] if key is not None and key < len(cells) else ""
        fields = {name: cells[c] for c, name in self.columns.fields.items() if c < len(cells)}
        vector = parse_row(self._numbers(row, word), row.line, word)
        return word, vector, fields if self.columns.fields else None

    def _numbers(self, row: Row, word: str) -> list[str]:
        cells, values = row.cells, self.columns.values
        if len(cells) > self.width or len(cells) < self.least_width:
            if self.columns.packed:
                raise SourceError(
                    f"line {row.line}: {quoted(word)} has {len(cells)} cells, expected {self.width}"
                )
            extra = max(0, len(cells) - self.width)
            found = sum(column < len(cells) for column in values) + extra
            raise wrong_width(f"line {row.line}", word, found, self.dimensions)
        if self.columns.packed:
            return self._unpack(cells[values[0]], row.line, word)
        fields = list(map(cells.__getitem__, values))
        if not self.decimal_comma:
            return fields
        for field in fields:
            if "." in field:  # It could as well separate thousands.
                raise SourceError(
                    f"line {row.line}: {quoted(word)} has {quoted(field)} among decimal commas"
                )
        return [field.replace(",", ".") for field in fields]

    def _unpack(self, cell: str, line: int, word: str) -> list[str]:
        if cell[:1] in "[({" and cell[-1:] not in "])}":
            raise SourceError(f"line {line}: the vector of {quoted(word)} is cut short")
        fields = unpack(cell)
        if len(fields) != self.dimensions:
            raise wrong_width(f"line {line}", word, len(fields), self.dimensions)
        return fields


def _has_numbers(cells: list[str]) -> bool:
    return any(is_value(cell) or is_packed(cell) for cell in cells)


def _kind(column: list[str]) -> Kind:
    cells = [cell for cell in column if cell.strip()]
    values = [cell for cell in cells if is_value(cell)]
    if not cells:
        return "other"
    if 2 * len(values) < len(cells):
        if 2 * sum(map(is_packed, cells)) <= len(cells):
            return "text"
        return "vector" if any("." in cell for cell in cells) else "integers"
    whole = [cell for cell in cells if cell.isalnum() or not is_value(cell)]
    return "integer" if 2 * len(set(whole)) > len(cells) else "number"


def _find_header(sample: list[Row], width: int) -> tuple[int, list[str] | None]:
    """How many rows stand above the data, and the columns' names if they have any."""
    for index, (_, cells) in enumerate(sample):
        if len(cells) >= width and _names_columns(cells):
            return index + 1, cells
        if len(cells) == width - 1 and all(map(_R_HEADING.fullmatch, cells)):
            return index + 1, ["", *cells]  # R writes no heading over its row names.
        if len(cells) >= width and _has_numbers(cells):
            break
    titles = itertools.takewhile(lambda row: len(row.cells) == 1 < width, sample)
    return sum(1 for row in titles if not _has_numbers(row.cells)), None


def _names_columns(cells: list[str]) -> bool:
    if not _has_numbers(cells):
        names = [cell for cell in cells if cell]
        return len(set(names)) == len(names) > 1
    # pandas names columns 0, 1, 2..., which a short row of data may also be.
    numbers = [cell for cell in cells if is_value(cell)]
    if numbers not in ([str(n + first) for n in range(len(numbers))] for first in (0, 1)):
        return False
    unkeyed = len(numbers) == len(cells) and numbers[0] == "0"
    return bool(numbers) and (
        cells[0].lower() in ("", *KEY_HEADINGS) or unkeyed or len(numbers) > 7
    )
