"""Lines of a user's text file, with errors that name the file and the line."""

import codecs
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from polyseme_server.errors import SourceError
from polyseme_server.options import option
from polyseme_server.readers import limits
from polyseme_server.readers.messages import naming

# Bytes that do not decode become lone surrogates, so that their line can be named.
SURROGATE = re.compile("[\ud800-\udfff]")
_BYTE_ORDER_MARK = "\ufeff"


@contextmanager
def open_lines(
    path: Path, encoding: str = "utf-8", longest: int = limits.MAX_LINE_BYTES
) -> Iterator[Iterator[str]]:
    """The file's lines, with their endings. A SourceError raised inside gains the file's name."""
    with naming(path), path.open("rb") as file:
        yield decode_lines(file, encoding, longest)


def decode_lines(
    stream: IO[bytes], encoding: str, longest: int = limits.MAX_LINE_BYTES, *, cut: bool = False
) -> Iterator[str]:
    """Only CR, LF and CRLF end a line: U+0085 and U+2028 occur in words.

    With `cut`, a line that is too long comes in pieces, and is no error.
    """
    text = decoded(stream, encoding, newline="")
    number = 1
    try:
        while line := text.readline(longest + 1):
            if len(line) > longest and not cut:
                raise limits.line_too_long(number, longest)
            if not line.isascii() and SURROGATE.search(line):
                raise wrong_encoding(number, encoding)
            if number == 1 and is_misread_utf16(line):
                raise wrong_encoding(number, encoding)
            yield line.removeprefix(_BYTE_ORDER_MARK) if number == 1 else line
            number += len(line) <= longest or line[-1] == "\n"
    except UnicodeError as error:
        raise wrong_encoding(number, encoding) from error


def decoded(stream: IO[bytes], encoding: str, newline: str | None) -> io.TextIOWrapper:
    try:
        is_utf8 = codecs.lookup(encoding).name == "utf-8"
        return io.TextIOWrapper(
            stream, "utf-8-sig" if is_utf8 else encoding, "surrogateescape", newline
        )
    except LookupError as error:
        raise SourceError(f"{option('encoding')}: unknown text encoding {encoding!r}") from error


def is_misread_utf16(line: str) -> bool:
    """Read as UTF-8, its ASCII characters alternate with NULs."""
    return line.count("\0") > len(line) // 3 > 0


def wrong_encoding(line: int, encoding: str) -> SourceError:
    return SourceError(
        f"line {line}: not {encoding.upper()} text; save the file as UTF-8, "
        f"or name its encoding with {option('encoding')} (such as cp1252 or utf-16)"
    )
