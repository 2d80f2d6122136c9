"""word2vec's binary form: a header, then for each word its bytes, a space and float32 values."""

import codecs
import re
from collections.abc import Iterator

import numpy as np

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.batches import BATCH_BYTES, Batch, ReadOptions, ReadReport
from polyseme_server.readers.streams import Source
from polyseme_server.readers.word2vec_header import Header, is_header

_MORE_OF_A_WORD = re.compile(rb"([^\x00-\x20\x7f]{0,100}|[\t\n\r]{1,100}) ")
_MOST_INNER_SPACES = 32
_ALIGNMENT_ROWS = 1000
_LOOKAHEAD = limits.MAX_WORD_BYTES + 101 * _MOST_INNER_SPACES + 3


def read(source: Source, options: ReadOptions, report: ReadReport) -> Iterator[Batch]:
    first_line = source.stream.readline(200).removeprefix(codecs.BOM_UTF8)
    if not is_header(first_line):
        raise SourceError("line 1: a word2vec binary file starts with `WORDS DIMENSIONS`")
    header = Header.parse(first_line, 1)
    rows = 0
    for tokens, values in _records(source, 4 * header.dimensions):
        try:
            words = [token.decode(options.encoding, "surrogateescape") for token in tokens]
        except UnicodeError as error:
            raise SourceError(
                f"{option('encoding')}: the words are not {options.encoding}"
            ) from error
        rows += len(words)
        yield Batch(words, np.frombuffer(values, "<f4").reshape(len(words), header.dimensions))
    header.compare(rows, report)


def _records(source: Source, row_bytes: int) -> Iterator[tuple[list[bytes], bytearray]]:
    """Runs of tokens with their joined values. What precedes a fault is yielded before it."""
    data, rows, more = b"", 0, True
    while more:
        chunk = source.stream.read(BATCH_BYTES)
        data, more = data + chunk, bool(chunk)
        # Until the last chunk, leave enough unread that no record is split.
        stop = len(data) - row_bytes - _LOOKAHEAD if more else len(data.rstrip())
        if not rows:
            has_newlines = _has_newlines(data, stop, row_bytes)
        tokens, values, end, fault = _split(data, stop, row_bytes, has_newlines)
        if not rows and not has_newlines:
            _check_alignment(tokens[:_ALIGNMENT_ROWS])
        rows += len(tokens)
        yield tokens, bytearray().join(values)
        if fault:
            raise SourceError(f"row {rows + 1}: {fault}")
        data = data[end:]


def _has_newlines(data: bytes, stop: int, row_bytes: int) -> bool:
    """The C tool ends each row with one. gensim does not, but a word may be a newline."""
    tokens, _, end, _ = _split(data, stop, row_bytes, False)
    starts = [token.startswith(b"\n") for token in tokens[1:_ALIGNMENT_ROWS] if token.strip()]
    return 2 * sum(starts) >= len(starts) if starts else data.startswith(b"\n", end)


def _split(
    data: bytes, stop: int, row_bytes: int, has_newlines: bool
) -> tuple[list[bytes], list[memoryview], int, str]:
    """Tokens, their values, where they end, and the fault that stands there, if any."""
    view, start = memoryview(data), 0
    tokens: list[bytes] = []
    values: list[memoryview] = []
    while start < stop:
        space = data.find(b" ", start, start + limits.MAX_WORD_BYTES + 1)
        if space >= 0 and _MORE_OF_A_WORD.match(data, space + 1):
            space = _last_space_of_word(data, start, space, row_bytes)
        end = space + 1 + row_bytes
        if space < 0 or end > len(data):
            return tokens, values, start, _incomplete(data[start:], space - start)
        if has_newlines and end < len(data) and not data.startswith(b"\n", end):
            fault = f"the vector of {_shown(data[start:space])} has another width than stated"
            return tokens, values, start, fault
        tokens.append(data[start:space])
        values.append(view[space + 1 : end])
        start = end + has_newlines
    return tokens, values, start, ""


def _check_alignment(tokens: list[bytes]) -> None:
    """With no newlines to go by, a wrong width shows as numbers' bytes inside the words."""
    garbled = [
        row
        for row, token in enumerate(tokens, 1)
        if re.search(rb"\0\0|\n", token if token.strip() else b"")
        or (re.search(rb"[\0-\x1f]", token) and "\ufffd" in token.decode(errors="replace"))
    ]
    if len(garbled) > max(1, len(tokens) // 20):
        raise SourceError(
            f"row {garbled[0]}: {_shown(tokens[garbled[0] - 1])} is not a word; "
            "the vectors are not float32, or have another width than the header states"
        )


def _last_space_of_word(data: bytes, start: int, first: int, row_bytes: int) -> int:
    """Tell `new york ` from `new ` and a vector whose bytes happen to spell `york `.

    gensim writes such words unescaped. Text or shifted bytes, read as floats, have absurd sizes.
    """
    spaces = [first]
    while len(spaces) < _MOST_INNER_SPACES:
        piece = _MORE_OF_A_WORD.match(data, spaces[-1] + 1)
        if not piece or "\ufffd" in piece[0].decode(errors="replace"):
            break
        spaces.append(piece.end() - 1)
    if data[start:first] in (b"", b"\n"):  # A word that is a space is likelier than an empty one.
        spaces.append(spaces.pop(0))
    for space in spaces:
        values = data[space + 1 : space + 1 + row_bytes]
        if len(values) == row_bytes:
            sizes = np.frombuffer(values, "<u4") & 0x7FFFFFFF
            exponents = sizes >> 23
            if np.all((sizes == 0) | ((exponents > 127 - 50) & (exponents < 127 + 24))):
                return space
    return first


def _incomplete(record: bytes, space: int) -> str:
    if space >= 0:
        return f"the file is cut short in the vector of {_shown(record[:space])}"
    if len(record) > limits.MAX_WORD_BYTES:
        return f"the word is longer than the limit of {limits.MAX_WORD_BYTES:,} bytes"
    return f"the file is cut short in the word {_shown(record)}"


def _shown(token: bytes) -> str:
    return quoted(token.decode(errors="replace"))
