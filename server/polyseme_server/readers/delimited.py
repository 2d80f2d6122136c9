"""Vectors in CSV or TSV: a column per dimension or a list in one cell, with or without words."""

import itertools
import re
from collections import Counter
from collections.abc import Iterator

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, Entry, ReadOptions, ReadReport, in_batches
from polyseme_server.readers.columns import KEY_HEADINGS, Columns, Kind, choose_columns
from polyseme_server.readers.detect import is_spaced, sample_lines
from polyseme_server.readers.headers import find_header
from polyseme_server.readers.numbers import is_packed, parse_row, unpack, wrong_width
from polyseme_server.readers.row_names import find_word_file, read_row_names
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.tables import Row, Table, is_value, read_table

_SAMPLE_CELLS = 200_000
_UNCLOSED = re.compile(r"[\[({][^\])}]*")
_R_HEADING = re.compile(r"[A-Za-z._]+[0-9]+")


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    rows = _open(source, options).rows
    sample = _sample(rows)
    above, names, width = _layout(sample)
    if titles := above - (names is not None):
        report.warnings.append(f"lines above the table, left out: {titles}")
    if not (body := [_padded(row, width) for row in sample[above:]]):
        return
    kinds = [_kind([cells[column] for cells in body]) for column in range(width)]
    columns = choose_columns(names, kinds, options, report)
    sampled = [_numbers(cells, columns) for cells in body]
    dimensions = Counter(map(len, sampled)).most_common(1)[0][0]
    limits.check_shape(0, dimensions, "the vectors have")
    text = "".join(itertools.chain(*sampled))
    has_decimal_commas = text.count(",") > text.count(".")
    listed: list[str] = []
    if columns.key is None:
        word_file = find_word_file(source.path, options, report)
        listed = read_row_names(word_file, _count_rows(source, options) - above, options)

    def entry(index: int, row: Row) -> Entry:
        cells, place = _padded(row, width), f"line {row.line}"
        word = listed[index] if columns.key is None else cells[columns.key]
        if len(cells) > width:
            raise SourceError(f"{place}: {quoted(word)} has {len(cells)} cells, expected {width}")
        numbers = _numbers(cells, columns)
        if len(numbers) != dimensions:
            raise wrong_width(place, word, len(numbers), dimensions)
        if columns.packed and _UNCLOSED.fullmatch(cells[columns.values[0]]):
            raise SourceError(f"{place}: the vector of {quoted(word)} is cut short")
        if has_decimal_commas:
            if point := next((n for n in numbers if "." in n), None):  # It may separate thousands.
                raise SourceError(
                    f"{place}: {quoted(word)} has {quoted(point)} among decimal commas"
                )
            numbers = [number.replace(",", ".") for number in numbers]
        fields = {name: cells[column] for column, name in columns.fields.items()}
        return word, parse_row(numbers, row.line, word), fields or None

    yield from in_batches(map(entry, itertools.count(), itertools.chain(sample[above:], rows)))


def _padded(row: Row, width: int) -> list[str]:
    return row.cells + [""] * (width - len(row.cells))


def _numbers(cells: list[str], columns: Columns) -> list[str]:
    values = [cells[column] for column in columns.values]
    return unpack(values[0]) if columns.packed else values


def _open(source: Source, options: ReadOptions) -> Table:
    delimiter = "," if source.is_sheet else None
    if not delimiter and is_spaced(sample_lines(source, options.encoding)):
        delimiter = " "  # As numpy.savetxt writes.
    return read_table(source.lines(options.encoding), delimiter=delimiter, bare_quotes=True)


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


def _layout(sample: list[Row]) -> tuple[int, list[str] | None, int]:
    """How many rows stand above the data, the columns' names if they have any, and their count."""
    widths = Counter(len(row.cells) for row in sample if _has_numbers(row.cells))
    if not widths:
        found = quoted(" ".join(sample[0].cells))
        raise SourceError(f"line {sample[0].line}: no row holds numbers; this one is {found}")
    width = widths.most_common(1)[0][0]
    index = find_header(sample) or 0
    cells = sample[index].cells
    if len(cells) >= width and _names_columns(cells):
        return index + 1, cells, len(cells)
    if len(cells) == width - 1 and all(map(_R_HEADING.fullmatch, cells)):
        return index + 1, ["", *cells], width  # R writes no heading over its row names.
    titles = itertools.takewhile(lambda row: len(row.cells) == 1 < width, sample)
    return sum(1 for row in titles if not _has_numbers(row.cells)), None, width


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
