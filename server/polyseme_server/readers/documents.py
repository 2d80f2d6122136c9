"""Documents in a file of records, or as a folder of text files."""

import json
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.errors import SourceError, quoted
from polyseme_server.fields.values import folded_name
from polyseme_server.options import option
from polyseme_server.progress import progress
from polyseme_server.readers.cells import plain
from polyseme_server.readers.limits import MAX_RECORD_LENGTH
from polyseme_server.readers.messages import listing, naming
from polyseme_server.readers.records import Placed, Records
from polyseme_server.readers.streams import open_source
from polyseme_server.readers.text_files import SURROGATE, open_lines

MAX_ID_BYTES = 2000
TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".rst")


class Document(NamedTuple):
    id: str
    fields: dict[str, Any]  # its texts among them


@dataclass(frozen=True)
class DocumentOptions:
    id_field: str = "id"
    text_fields: tuple[str, ...] = ("text",)
    encoding: str = "utf-8"


def read_documents(path: Path, options: DocumentOptions, warnings: list[str]) -> Iterator[Document]:
    if path.is_dir():
        yield from _read_folder(path, options, warnings)
        return
    with naming(path), open_source(path) as source:
        firsts: dict[str, str] = {}
        unseen = set(options.text_fields)
        names = [options.id_field, *options.text_fields]
        records = Records(source, options.encoding, [[name] for name in names])
        for place, record in _as_json(records):
            try:
                document = _tidied(record, options)
            except SourceError as error:
                raise SourceError(f"{place}: {error}") from None
            first = firsts.setdefault(document.id, place)
            if first is not place:
                raise SourceError(f"{place}: the id {quoted(document.id)} is repeated from {first}")
            if unseen:
                unseen.difference_update(document.fields)
            yield document
        if not firsts:
            raise SourceError("the file holds no documents")
        if unseen:
            raise SourceError(f"{option('text_field')}: no document has {listing(sorted(unseen))}")
        for name in records.types.names():
            if folded_name(name) in map(folded_name, names):
                records.types.forget(name)
        warnings += records.warnings()


def read_upload(
    path: Path, name: str, encoding: str, report: dict[str, Any]
) -> Iterator[dict[str, Any]]:
    """Records, before anyone has named the id and the texts. `name` is the file's own.

    The report gains `warnings`, and the `types` of a table's columns.
    """
    report |= {"warnings": [], "types": {}}
    with open_source(path) as source:
        if name.lower().endswith(tuple(filter(None, TEXT_SUFFIXES))):
            text = _unix_lines("".join(source.lines(encoding, MAX_RECORD_LENGTH)))
            paragraphs = re.split(r"\n\s*\n", text.strip())
            parts = paragraphs if len(paragraphs) > 1 else text.split("\n")
            yield from ({"text": part.strip(), "file": name} for part in parts if part.strip())
            return
        records = Records(source, encoding)
        for _, record in _as_json(records):
            yield {k: _unix_lines(v) if isinstance(v, str) else v for k, v in record.items()}
        report |= {"warnings": records.warnings(), "types": records.types.names()}


def as_document(
    record: dict[str, Any], id_field: str, text_fields: Collection[str], *, is_file: bool = False
) -> Document:
    """It takes the record over. For a file, errors name the options that choose other fields."""
    for name, wanted in (("id_field", [id_field]), ("text_field", text_fields)):
        if record.keys().isdisjoint(wanted):
            names, found = " or ".join(map(quoted, wanted)), listing(list(record)) or "none"
            hint = f"; {option(name)} names another" if is_file else ""
            raise SourceError(f"no field {names} among {found}{hint}")
    for name in text_fields:
        if not isinstance(text := record.get(name), str | None):
            items = text if isinstance(text, list) else [text]
            if any(isinstance(item, list | dict | bool) for item in items):
                raise SourceError(f"{quoted(name)} must be text, a number or a list of them")
    id_ = record[id_field] if id_field in text_fields else record.pop(id_field)
    if isinstance(id_, list | dict | bool):
        raise SourceError(f"{quoted(id_field)} must be text or a number")
    return Document(_checked_id(field_text(id_)), record)


def field_text(value: Any) -> str:
    """What is searched in a text field."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(map(field_text, value))
    if value is None:
        return ""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**64
    return json.dumps(int(value) if is_whole else value)


def _as_json(records: Records) -> Iterator[Placed]:
    if records.format != "parquet":
        return iter(records)
    return ((place, dict(zip(row, map(plain, row.values())))) for place, row in records)


def _tidied(record: dict[str, Any], options: DocumentOptions) -> Document:
    """Names count in any case, and line endings are those of the file."""
    for wanted in (options.id_field, *options.text_fields):
        if wanted not in record:
            for name in [name for name in record if folded_name(name) == folded_name(wanted)][:1]:
                record[wanted] = record.pop(name)
    for name in options.text_fields:
        if isinstance(text := record.get(name), str):
            record[name] = _unix_lines(text)
    return as_document(record, options.id_field, options.text_fields, is_file=True)


def _checked_id(id_: str) -> str:
    if not id_.strip():
        raise SourceError("the id is empty")
    if SURROGATE.search(id_):  # in the name of a file that is not UTF-8
        raise SourceError(f"the id {quoted(id_)} is not valid Unicode")
    if len(id_.encode()) > MAX_ID_BYTES:
        raise SourceError(f"the id {quoted(id_)} is over the limit of {MAX_ID_BYTES:,} bytes")
    return id_


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_folder(folder: Path, options: DocumentOptions, warnings: list[str]) -> Iterator[Document]:
    """A file's id is its path in the folder."""
    files: list[str] = []
    others: list[str] = []
    with naming(folder):
        for path in _visible_files(folder):
            is_text = path.suffix.lower() in TEXT_SUFFIXES and path.is_file()
            (files if is_text else others).append(path.relative_to(folder).as_posix())
        if not files:
            found = f", only {listing(others, 5)}" if others else ""
            raise SourceError(f"the folder holds no text files such as .txt or .md{found}")
    if others:
        warnings.append(f"not text files, left out: {listing(others, 5)}")
    with progress("Reading", len(files), " files") as bar:
        for name in sorted(files):
            with open_lines(folder / name, options.encoding, MAX_RECORD_LENGTH) as lines:
                if (folder / name).stat().st_size > MAX_RECORD_LENGTH:
                    raise SourceError(f"larger than the limit of {MAX_RECORD_LENGTH >> 20} MiB")
                fields = {options.text_fields[0]: _unix_lines("".join(lines))}
                document = Document(_checked_id(name), fields)
            yield document
            bar.update()


def _visible_files(folder: Path) -> Iterator[Path]:
    """A link to a folder comes as a file, so that it is reported and not followed."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    for entry in visible:
        is_folder = entry.is_dir(follow_symlinks=False)
        yield from _visible_files(Path(entry.path)) if is_folder else [Path(entry.path)]
