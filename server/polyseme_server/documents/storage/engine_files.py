"""tantivy's index on the disk: its fields, and how it is opened and written."""

import json
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from pathlib import Path

import tantivy
from tantivy import Filter

from polyseme_server.documents.storage.recent import Row
from polyseme_server.documents.text.engine_texts import GAP
from polyseme_server.errors import StoreError
from polyseme_server.fields.values import name_digest

SAMPLED = 32  # One document in so many is in the sample.
NO_POSITION = 0  # of a row that only lists spellings

SAMPLE = "sample"  # a column of the values
POSITION = "position"  # in the log
OUTLINE = "outline"  # its position, for a long document
PASSAGES = "passages"  # how many that has
SPELLINGS = "spellings"
VALUES = "values"  # a JSON object of columns, each with a list of keys
KEY = "x"  # Before each key. It keeps the engine from reading a number or a date.

_TERMS = "terms"  # the tokenizer of texts
_BETWEEN_KEYS = f'","{KEY}'
_WRITER_BYTES = 256 << 20
_PANIC = "PanicException"  # pyo3 does not export the class, and derives it from BaseException.


@cache
def text_field(number: int) -> str:
    return f"text{number}"


@lru_cache(maxsize=1 << 12)
def column_name(field: str, tag: str) -> str:
    return f"{tag}_{name_digest(field)}"


def is_sampled(row: Row) -> bool:
    return zlib.crc32(row.position.to_bytes(8)) % SAMPLED == 0


def open_index(directory: Path) -> tuple[tantivy.Index, tantivy.Searcher, int]:
    """With the number of its documents, deleted ones too."""
    with _failures(directory, "read"), _lockable(directory) as path:
        index = tantivy.Index.open(str(path))
        segments = json.loads((path / "meta.json").read_bytes())["segments"]
        return index, index.searcher(), sum(segment["max_doc"] for segment in segments)


class EngineWriter:
    def __init__(self, index: tantivy.Index) -> None:
        terms = tantivy.TextAnalyzerBuilder(tantivy.Tokenizer.whitespace())
        index.register_tokenizer(_TERMS, terms.filter(Filter.custom_stopword([GAP])).build())
        # One thread keeps up with the analysis that feeds it.
        self.writer = index.writer(_WRITER_BYTES, num_threads=1)

    def add(self, rows: Iterable[Row]) -> None:
        # All are made first, or the engine's thread would have to be woken for each.
        for document in list(map(_document, rows)):
            self.writer.add_document(document)

    def delete(self, positions: Iterable[int]) -> None:
        for position in positions:
            self.writer.delete_documents_by_term(POSITION, position)


def _document(row: Row) -> tantivy.Document:
    if row.position == NO_POSITION:
        return tantivy.Document(**{SPELLINGS: row.spellings})
    document = tantivy.Document()
    document.add_integer(POSITION, row.position)
    if row.outline:
        document.add_integer(OUTLINE, row.outline)
        document.add_integer(PASSAGES, row.passages)
    for number, text in enumerate(row.texts):
        document.add_text(text_field(number), text)
    if row.spellings:
        document.add_text(SPELLINGS, row.spellings)
    # Names and keys need no escaping, and an encoder takes several times as long.
    members = [
        f'"{column}":["{KEY}{_BETWEEN_KEYS.join(keys)}"]' for column, keys in row.columns.items()
    ]
    if is_sampled(row):
        members.append(f'"{SAMPLE}":["{KEY}"]')
    document.add_json(VALUES, f"{{{','.join(members)}}}")
    return document


@contextmanager
def write_engine(directory: Path, text_fields: int) -> Iterator[EngineWriter]:
    """Add to the index in the directory, or start one."""
    schema = tantivy.SchemaBuilder()
    schema.add_integer_field(POSITION, indexed=True, fast=True)
    for name in (OUTLINE, PASSAGES):
        schema.add_integer_field(name, fast=True)
    for number in range(text_fields):
        schema.add_text_field(text_field(number), tokenizer_name=_TERMS)
    schema.add_text_field(SPELLINGS, tokenizer_name="whitespace", index_option="basic")
    schema.add_json_field(VALUES, fast=True, tokenizer_name="raw", index_option="basic")
    with _failures(directory, "written"):
        engine = EngineWriter(tantivy.Index(schema.build(), str(directory)))
        try:
            yield engine
            engine.writer.commit()
        finally:
            engine.writer.wait_merging_threads()


@contextmanager
def _failures(directory: Path, action: str) -> Iterator[None]:
    """tantivy reports a full disk or a missing file as a ValueError, if it does not panic."""
    try:
        yield
    except BaseException as error:
        if type(error) is ValueError or type(error).__name__ == _PANIC:
            raise StoreError(f"{directory} cannot be {action}: {error}") from error
        raise


@contextmanager
def _lockable(directory: Path) -> Iterator[Path]:
    """Even a reader makes a lock file. It has mapped all that it needs by the end of the block."""
    if os.access(directory, os.W_OK):
        yield directory
        return
    with tempfile.TemporaryDirectory(prefix="polyseme-") as links:
        for file in directory.glob("[!.]*"):
            Path(links, file.name).symlink_to(file.absolute())
        yield Path(links)
