"""A word and its numbers on each line: word2vec text, GloVe, fastText .vec, NNSE, SPINE."""

import itertools
import re
from collections.abc import Iterator

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers import limits
from polyseme_server.readers.batches import (
    BATCH_BYTES,
    Batch,
    ReadOptions,
    ReadReport,
    rows_per_batch,
)
from polyseme_server.readers.streams import Source
from polyseme_server.readers.text_files import decoded, is_misread_utf16, wrong_encoding
from polyseme_server.readers.text_kernel import parse_lines
from polyseme_server.readers.text_layout import Layout

_SAMPLE_LINES = limits.MAX_HEADER_LINES + 20
_FILLED_LINE = re.compile(rb"[^ \t\r\n][^\n]*")


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    layout: Layout | None = None
    rows = 0
    for block, line in _blocks(source, options.encoding):
        start, unfinished = 0, not block.endswith(b"\n")
        block += b"\n" * unfinished
        if layout is None:
            if not (sample := _sample(block, line, options.encoding)):
                continue
            layout = Layout.of(sample)
            while line <= layout.skipped_lines:
                start, line = block.index(b"\n", start) + 1, line + 1
        for batch in _parse(block, start, line, layout, options.encoding):
            rows += len(batch.words)
            # Such a line may have lost the end of its last number.
            if unfinished and layout.header and rows < layout.header.words:
                raise SourceError(
                    f"line {line}: the file is cut short at {quoted(batch.words[-1])}: the line "
                    f"has no end, and the header says {layout.header.words} words, not {rows}"
                )
            yield batch
    if layout and layout.header:
        layout.header.compare(rows, report)


def _blocks(source: Source, encoding: str) -> Iterator[tuple[bytes, int]]:
    """Runs of whole lines in UTF-8, with the first one's number. An unended line comes alone."""
    # Beside line feeds, a lone carriage return is part of a word.
    text = decoded(source.stream, encoding, newline="\n" if b"\n" in source.head else None)
    rest, line = b"", 1
    try:
        while chunk := text.read(BATCH_BYTES):
            data = rest + chunk.encode(errors="surrogateescape")
            end = data.rfind(b"\n") + 1
            if (data.find(b"\n") if end else len(data)) > limits.MAX_LINE_BYTES:
                raise limits.line_too_long(line)
            yield data[:end], line
            rest, line = data[end:], line + data.count(b"\n")
    except UnicodeError as error:
        raise wrong_encoding(line, encoding) from error
    yield rest, line


def _sample(block: bytes, line: int, encoding: str) -> list[tuple[int, str]]:
    """The first lines that are not blank, with their numbers."""
    sample, position = [], 0
    for match in itertools.islice(_FILLED_LINE.finditer(block), _SAMPLE_LINES):
        line += block.count(b"\n", position, match.start())
        position = match.start()
        sample.append((line, match[0].decode(errors="replace")))
    if sample and is_misread_utf16(sample[0][1]):
        raise wrong_encoding(sample[0][0], encoding)
    return sample


def _parse(block: bytes, start: int, line: int, layout: Layout, encoding: str) -> Iterator[Batch]:
    """Rows before a fault are yielded first, so that a fault past --limit is never raised."""
    data = np.frombuffer(block, np.uint8)
    capacity = rows_per_batch(layout.dimensions)
    while start < len(block):
        rows = np.empty((capacity, layout.dimensions), np.float32)
        spans = np.empty((capacity, 3), np.int64)
        words: list[str] = []
        fault = None
        try:
            while start < len(block) and len(words) < capacity:
                filled, start, line = parse_lines(data, start, line, rows[len(words) :], spans)
                for begin, end, number in spans[:filled].tolist():
                    words.append(_decode(block[begin:end], number, encoding))
                if start < len(block) and len(words) < capacity:
                    end = block.index(b"\n", start)
                    text = _decode(block[start:end], line, encoding)
                    word, rows[len(words)] = layout.split(text, line)
                    words.append(word)
                    start, line = end + 1, line + 1
        except SourceError as error:
            fault = error
        if words:
            yield Batch(words, rows[: len(words)])
        if fault:
            raise fault


def _decode(text: bytes, line: int, encoding: str) -> str:
    try:
        return text.decode()
    except UnicodeDecodeError as error:
        raise wrong_encoding(line, encoding) from error
