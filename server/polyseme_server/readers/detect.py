"""Tell a format from the first bytes of a file, since extensions lie."""

import codecs
import re

from polyseme_server.readers.header import is_header
from polyseme_server.readers.records import ReadOptions
from polyseme_server.readers.streams import Source

_ENDS_IN_NUMBER = re.compile(rb"[ \t][-+]?[0-9.,]+([eE][-+]?\d+)?$")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f\ufffd]")


def detect(source: Source, options: ReadOptions) -> str:
    first_line, _, body = source.head.removeprefix(codecs.BOM_UTF8).partition(b"\n")
    if is_header(first_line):
        return "binary" if _is_binary(body) else "text"
    return "text"


def _is_binary(body: bytes) -> bool:
    """Text has lines that end in numbers, even when its words are in another encoding."""
    lines = [line.rstrip()[-40:] for line in body.split(b"\n", 50)[:50] if line.strip()]
    if 2 * sum(bool(_ENDS_IN_NUMBER.search(line)) for line in lines) > len(lines):
        return False
    start = codecs.getincrementaldecoder("utf-8")("replace").decode(body[:4096])
    return bool(_NOT_TEXT.search(start))
