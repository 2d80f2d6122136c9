"""The lines of a corpus: a text file, whatever `polyseme index` reads, or a program's texts."""

import json
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from polyseme_server.documents.storage.collection import KIND, Documents
from polyseme_server.errors import SourceError, quoted
from polyseme_server.fields.values import folded_name
from polyseme_server.options import option
from polyseme_server.progress import progress
from polyseme_server.readers.cells import plain
from polyseme_server.readers.detect import sample_lines
from polyseme_server.readers.documents import field_text, text_files, text_value
from polyseme_server.readers.messages import listing, naming
from polyseme_server.readers.records import Records
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.tables import DELIMITERS
from polyseme_server.readers.text_files import decode_lines
from polyseme_server.storage.folder import is_kind
from polyseme_server.upgrade import opened

_PIECE = 1 << 16  # Characters. A longer line comes in pieces.
_LINE = re.compile(rf"[^\r\n]{{1,{_PIECE}}}[\r\n]?")
_TABLE_SUFFIXES = {".csv", ".tsv"}


def read_corpus(
    corpus: Any, text_fields: str | Sequence[str], encoding: str, warnings: list[str]
) -> Iterator[str]:
    """Its lines, with long ones cut between words. `text_fields` is empty if none were named."""
    if not isinstance(corpus, str | os.PathLike):
        return _between_words(_lines_of(_given_texts(corpus)))
    path = Path(os.path.expanduser(corpus))  # noqa: PTH111  Path's own raises at an unknown user.
    text_fields = [text_fields] if isinstance(text_fields, str) else text_fields
    if is_kind(path, KIND):
        pieces = _lines_of(_collection_texts(path, text_fields))
    elif os.path.isdir(path):  # noqa: PTH112  Path's own raises if a text is given as the name.
        pieces = _folder_lines(path, encoding, warnings)
    else:
        pieces = _file_lines(path, text_fields, encoding, warnings)
    return _between_words(pieces)


def _between_words(pieces: Iterable[str]) -> Iterator[str]:
    """A word that was cut in two goes whole into the later piece."""
    rest = ""
    for piece in pieces:
        line, rest = rest + piece, ""
        if len(piece) >= _PIECE and not piece[-1].isspace() and " " in piece:
            line, _, rest = line.rpartition(" ")
        yield line
    yield rest


def _lines_of(texts: Iterable[str]) -> Iterator[str]:
    for text in texts:
        yield from (line[0] for line in _LINE.finditer(text))
        yield ""  # Its last word ends here.


def _given_texts(corpus: Any) -> Iterator[str]:
    if not isinstance(corpus, Iterable) or hasattr(corpus, "columns") or isinstance(corpus, dict):
        kind = type(corpus).__name__
        raise SourceError(f"cannot read a corpus from a {kind}; pass a path, or texts in a list")
    with naming("corpus"):
        for number, text in enumerate(corpus, 1):
            if isinstance(text, str):
                yield text
            elif isinstance(text, list | tuple) and all(isinstance(word, str) for word in text):
                yield " ".join(text)
            elif plain(text) is not None:  # An empty cell is None or NaN.
                raise SourceError(f"item {number} is not a text or a list of words: {text!r:.60}")


def _collection_texts(path: Path, text_fields: Sequence[str]) -> Iterator[str]:
    with opened(path, KIND, may_change=False) as folder:
        documents = Documents(folder)
        records = (json.loads(record.fields) for record in documents.records())
        with naming(path):
            yield from _texts_of(records, text_fields or list(documents.settings.text_fields))


def _folder_lines(folder: Path, encoding: str, warnings: list[str]) -> Iterator[str]:
    files = text_files(folder, warnings)
    with progress("Reading", len(files), " files") as bar:
        for name in files:
            with naming(folder / name), (folder / name).open("rb") as file:
                yield from decode_lines(file, encoding, _PIECE, cut=True)
            yield ""
            bar.update()


def _file_lines(
    path: Path, text_fields: Sequence[str], encoding: str, warnings: list[str]
) -> Iterator[str]:
    with naming(path), open_source(path) as source:
        names = text_fields or ["text"]
        records = Records(source, encoding, [[name] for name in names])
        if text_fields or records.format != "table" or _is_table(source, encoding):
            yield from _lines_of(_texts_of((record for _, record in records), names))
            warnings += source.warnings
        else:
            yield from decode_lines(source.stream, encoding, _PIECE, cut=True)


def _is_table(source: Source, encoding: str) -> bool:
    """Prose is too full of commas for them to tell, so the name or a heading `text` must."""
    if source.is_sheet or _TABLE_SUFFIXES.intersection(map(str.lower, source.path.suffixes)):
        return True
    first = "".join(sample_lines(source, encoding)[:1]).lower().replace('"', "")
    return any("text" in first.split(delimiter) for delimiter in DELIMITERS)


def _texts_of(records: Iterable[dict[str, Any]], names: Sequence[str]) -> Iterator[str]:
    """Unlike an index, training needs no ids, which would fill its memory."""
    unseen, found = dict.fromkeys(names), []
    for record in records:
        found = list(record)
        for name in names:
            value = text_value(record, name if name in record else _as_spelled(name, found))
            if value is not None:
                unseen.pop(name, None)
                yield field_text(plain(value))
    if unseen and found:
        raise SourceError(
            f"no text in a field {' or '.join(map(quoted, unseen))} among {listing(found)}; "
            f"{option('text_field')} names another"
        )


def _as_spelled(name: str, names: list[str]) -> str:
    return next((each for each in names if folded_name(each) == folded_name(name)), name)
