"""A word and `index:value` pairs on each line, as sparse PPMI vectors are published."""

import re
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.batches import Batch, ReadOptions, ReadReport, slices
from polyseme_server.readers.numbers import parse_row
from polyseme_server.readers.streams import Source
from polyseme_server.readers.text_layout import fields_of
from polyseme_server.readers.word2vec_header import Header, is_header

_PAIR = re.compile(r"([0-9]{1,10}):([^:]*)")


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    """Whole, since only the largest index tells the width and where the indexes start."""
    header, indexes, values = None, [], []
    words: list[str] = []
    for number, line in enumerate(source.lines(options.encoding), 1):
        if not (fields := fields_of(line)):
            continue
        start = next((at for at in range(1, len(fields)) if _PAIR.fullmatch(fields[at])), None)
        if not (words or header or start):
            if is_header(line.encode()):
                header = Header.parse(line.encode(), number)
            if header or (fields[0].startswith("#") and len(fields) > 1):
                continue
        words.append(word := " ".join(fields[: start or 1]))
        columns, row = _parse_pairs(fields[start or 1 :], number, word)
        width = header.dimensions if header else limits.MAX_DIMENSIONS
        if (last := columns.max(initial=0)) > width:
            stated = "that the header states" if header else "that are the limit"
            raise SourceError(
                f"line {number}: {quoted(word)} has the index {last}, "
                f"past the {width:,} dimensions {stated}"
            )
        indexes.append(columns)
        values.append(row)
    if not words:
        return
    matrix = _matrix(indexes, values, header)
    height = min(len(words), options.limit or len(words))
    if 4 * height * matrix.shape[1] > limits.MAX_SPARSE_BYTES:
        raise SourceError(
            f"{height:,} words of {matrix.shape[1]:,} dimensions, stored in full, "
            f"pass the limit of {limits.MAX_SPARSE_BYTES >> 30} GiB; "
            f"keep fewer words with {option('limit')}"
        )
    for part in slices(*matrix.shape):
        yield Batch(words[part], matrix[part].toarray())
    if header:
        header.compare(len(words), report)


def _parse_pairs(fields: list[str], line: int, word: str) -> tuple[np.ndarray, np.ndarray]:
    pairs = list(filter(None, map(_PAIR.fullmatch, fields)))
    if len(pairs) < len(fields):
        bad = next(field for field in fields if not _PAIR.fullmatch(field))
        raise SourceError(f"line {line}: {quoted(word)} has {quoted(bad)}, not index:value")
    columns = [int(pair[1]) for pair in pairs]
    if len(set(columns)) < len(columns):
        raise SourceError(f"line {line}: {quoted(word)} has an index twice")
    return np.array(columns, np.int64), parse_row([pair[2] for pair in pairs], line, word)


def _matrix(
    indexes: list[np.ndarray], values: list[np.ndarray], header: Header | None
) -> csr_array:
    columns = np.concatenate(indexes)
    end = int(columns.max(initial=0)) + 1
    if columns.min(initial=1) > 0 and (not header or end > header.dimensions):  # Counted from 1.
        columns, end = columns - 1, end - 1
    if header and end > header.dimensions:
        raise SourceError(f"the indexes run from 0 to {end - 1}, but the header states {end - 1}")
    width = header.dimensions if header else end
    limits.check_shape(0, width, "the rows have")
    starts = np.cumsum([0, *map(len, indexes)])
    return csr_array((np.concatenate(values), columns, starts), (len(indexes), width))
