"""Tell a format from the first bytes of a file, since extensions lie."""

import codecs
import io
import itertools
import re

from polyseme_server.errors import SourceError
from polyseme_server.readers.batches import ReadOptions
from polyseme_server.readers.numbers import DECIMAL, is_number
from polyseme_server.readers.streams import Source
from polyseme_server.readers.tables import find_delimiter
from polyseme_server.readers.text_files import decoded
from polyseme_server.readers.text_layout import NNSE_HEADERS, fields_of
from polyseme_server.readers.word2vec_header import is_header

_SIGNATURES = {
    rb"\x93NUMPY": "npy",
    rb"PAR1\x15": "parquet",
    rb"\xba\x16\x4f\x2f": "fasttext",
    rb"(?s).{4}\0{4}\s*\{": "safetensors",
    rb"\x80[\x02-\x05]": "gensim",
}
_UNREAD = {
    rb"version https://git-lfs": "a Git LFS pointer, not the file itself; run `git lfs pull`",
    rb"(?s).{257}ustar(\x0000|  \0)": "a tar archive; unpack it first",
    rb"\x28\xb5\x2f\xfd": "a Zstandard archive; unpack it first",
    rb"7z\xbc\xaf\x27\x1c": "a 7z archive; unpack it first",
    rb"\x89HDF\r\n": "an HDF5 file; save its matrix as .npy and its words as a list",
    rb"\xd0\xcf\x11\xe0": "an old or locked Office document; save it as .xlsx or CSV",
}
_SAMPLE_LINES = 50
_JSON = re.compile(r'\[?\s*\{\s*"[^"]*"\s*:')
_FILLED_LINE = re.compile(r"[^ \t\n][^\n]*")
_DELIMITER = re.compile(r"[\t,;|]")
_SPARSE_ROW = re.compile(r"\s*[^\s,;|]+([ \t]+[0-9]+:[-+.0-9eE]+)+\s*")
_OPENS_LIST_CELL = re.compile(r"[,;]-?\d+\.\d{1,30}(e-\d+)? ")  # As in `word,0.5 0.25`.
_ENDS_IN_NUMBER = re.compile(rb"[ \t][-+]?[0-9.,]+([eE][-+]?\d+)?$")
_NOT_TEXT = re.compile("[\0-\x08\x0e-\x1f\x7f\ufffd]")


def detect(source: Source, options: ReadOptions) -> str:
    if source.is_sheet:
        return "table"
    if source.path.suffix == ".bytes":  # Raw numbers, which any signature may start by chance.
        return "projector"
    for signature, name in _SIGNATURES.items():
        if re.match(signature, source.head):
            return name
    for signature, description in _UNREAD.items():
        if re.match(signature, source.head):
            raise SourceError(f"this is {description}")
    lines = sample_lines(source, options.encoding)
    if _is_sparse(lines):
        return "sparse"
    first_line, _, body = source.head.removeprefix(codecs.BOM_UTF8).partition(b"\n")
    if is_header(first_line):
        return "binary" if _is_binary(body) else "text"
    if _JSON.match("".join(lines[:3])):
        return "projector" if b'"tensorPath"' in source.head[: 1 << 16] else "json"
    if not lines or is_header(lines[0].encode(errors="replace")):
        return "text"
    if any(line.startswith(tuple(f"{name}\t" for name in NNSE_HEADERS)) for line in lines[:2]):
        return "text"
    if is_spaced(lines):
        return "table" if options.words or _lacks_words(lines) else "text"
    return "table" if find_delimiter(lines) or "sep=" in lines[0][:5].lower() else "text"


def sample_lines(source: Source, encoding: str) -> list[str]:
    """The first lines that are not blank. Faults of encoding are left for the reader to name."""
    text = decoded(io.BytesIO(source.head), encoding, newline=None)
    text.reconfigure(errors="replace")
    try:
        lines = _FILLED_LINE.finditer(text.read())
    except UnicodeError:
        return []
    return [match[0] for match in itertools.islice(lines, _SAMPLE_LINES)]


def is_prose(source: Source, encoding: str) -> bool:
    """Whether it starts with sentences, where vectors would be mostly digits. Markup is neither."""
    lines = sample_lines(source, encoding)
    text = "".join(line[:1000] for line in lines)
    if not text or text[0] == "<" or _NOT_TEXT.search(text):
        return False
    letters, digits = sum(map(str.isalpha, text)), sum(map(str.isdigit, text))
    return letters > max(5 * digits, 15 * len(lines))


def is_spaced(lines: list[str]) -> bool:
    """Whether spaces alone separate the numbers at the end of the lines."""
    if not lines or _is_heading(lines[0]):
        return False
    return 2 * sum(map(_ends_in_spaced_numbers, lines)) >= len(lines)


def _is_heading(line: str) -> bool:
    is_comment = line.lstrip().startswith("#")
    return bool(_DELIMITER.search(line)) and not is_comment and not is_number(fields_of(line)[-1])


def _ends_in_spaced_numbers(line: str) -> bool:
    before, space, last = line.rstrip(" \t").rpartition(" ")
    if not (space and is_number(last)) or _OPENS_LIST_CELL.search(line):
        return False
    # A table's last cell may be a text such as `size 10`.
    previous = before.rstrip(" ").rpartition(" ")[2].rpartition("\t")[2]
    return is_number(previous) or not _DELIMITER.search(before, 1)


def _is_sparse(lines: list[str]) -> bool:
    """A header, a comment and a word alone, which is a row of zeros, do not count."""
    rows = [line for line in lines if len(fields_of(line)) > 1 and not line.startswith("# ")]
    rows = rows[1:] if rows and is_header(rows[0].encode(errors="replace")) else rows
    return 2 * sum(bool(_SPARSE_ROW.fullmatch(row)) for row in rows) >= len(rows) > 0


def _lacks_words(lines: list[str]) -> bool:
    """Numbers such as 1999 are words; a first column of fractions is a dimension."""
    firsts = [fields_of(line)[0] for line in lines]
    fractions = sum(not first.isdigit() for first in firsts)
    return all(map(DECIMAL.fullmatch, firsts)) and 2 * fractions > len(firsts)


def _is_binary(body: bytes) -> bool:
    """Text has lines that end in numbers, even when its words are in another encoding."""
    lines = body.split(b"\n", _SAMPLE_LINES)[:_SAMPLE_LINES]
    ends = [line.rstrip()[-40:] for line in lines if line.strip()]
    if 2 * sum(bool(_ENDS_IN_NUMBER.search(end)) for end in ends) > len(ends):
        return False
    start = codecs.getincrementaldecoder("utf-8")("replace").decode(body[:4096])
    return bool(_NOT_TEXT.search(start))
