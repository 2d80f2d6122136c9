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

_USUAL_HEADINGS = [("id", "sku", "title", "name"), ("text", "description", "body", "content")]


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
                unseen = {name for name in unseen if not _has_text_field(document.fields, name)}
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
    path: Path, name: str, encoding: str, report: dict[str, Any], heading: str = ""
) -> Iterator[dict[str, Any]]:
    """Records, before anyone has named the id and the texts. `name` is the file's own.

    A table's header is the row that has `heading`, if one is given. The report gains `warnings`,
    and `isTable`.
    """
    report |= {"warnings": [], "isTable": False}
    if name.lower().endswith(tuple(filter(None, TEXT_SUFFIXES))):
        with open_source(path) as source:
            text = _unix_lines("".join(source.lines(encoding, MAX_RECORD_LENGTH)))
        # Excel saves a sheet as .txt, with as many tabs in each line.
        tabs = [line.lstrip().count("\t") for line in text.split("\n", 2)[:2]]
        if not (len(tabs) == 2 and tabs[0] == tabs[1] > 0):
            paragraphs = re.split(r"\n\s*\n", text.strip())
            parts = paragraphs if len(paragraphs) > 1 else text.split("\n")
            yield from ({"text": part.strip(), "file": name} for part in parts if part.strip())
            return
    with open_source(path) as source:
        records = Records(source, encoding, [[heading]] if heading else _USUAL_HEADINGS)
        for _, record in _as_json(records):
            yield {k: _unix_lines(v) if isinstance(v, str) else v for k, v in record.items()}
        report |= {"warnings": records.warnings(), "isTable": records.format == "table"}


def as_document(
    record: dict[str, Any], id_field: str, text_fields: Collection[str], *, is_file: bool = False
) -> Document:
    """It takes the record over. For a file, errors name the options that choose other fields."""
    if id_field not in record:
        raise _no_field(record, [id_field], "id_field" if is_file else "")
    has_text = False
    for name in text_fields:
        text = text_value(record, name)
        if text is not None and not isinstance(text, str):
            items = text if isinstance(text, list) else [text]
            if any(isinstance(item, list | dict | bool) for item in items):
                raise SourceError(f"{quoted(name)} must be text, a number or a list of them")
        has_text = has_text or text is not None or _has_text_field(record, name)
    if not has_text:
        raise _no_field(record, text_fields, "text_field" if is_file else "")
    id_ = record[id_field] if id_field in text_fields else record.pop(id_field)
    if not isinstance(id_, str):
        if isinstance(id_, list | dict | bool):
            raise SourceError(f"{quoted(id_field)} must be text or a number")
        id_ = field_text(id_)
    return Document(_checked_id(id_), record)


def text_value(fields: dict[str, Any], name: str) -> Any:
    """A text field's value, or None. A name such as `author.name` reaches into objects.

    It gives a list if it passes through a list of objects.
    """
    if name in fields:
        return fields[name]
    found = _nested_values(fields, name)
    if len(found) <= 1:
        return found[0] if found else None
    return [item for value in found for item in (value if isinstance(value, list) else [value])]


def field_text(value: Any, between_items: str = "\n") -> str:
    """What is searched in a text field."""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return between_items.join(map(field_text, value))
    if value is None:
        return ""
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**64
    return json.dumps(int(value) if is_whole else value)


def text_files(folder: Path, warnings: list[str]) -> list[str]:
    """The paths in the folder of its text files, sorted."""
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
    return sorted(files)


def _nested_values(value: Any, path: str) -> list[Any]:
    """All that lie at a path. A null or an empty list on the way counts as a null at its end."""
    if value is None or value == []:
        return [None]
    if isinstance(value, list):
        return [found for item in value for found in _nested_values(item, path)]
    if not isinstance(value, dict):
        return []
    if path in value:
        return [value[path]]
    head, dot, rest = path.partition(".")
    return _nested_values(value[head], rest) if dot and head in value else []


def _has_text_field(fields: dict[str, Any], name: str) -> bool:
    return name in fields or bool(fields and _nested_values(fields, name))


def _no_field(record: dict[str, Any], wanted: Collection[str], option_name: str) -> SourceError:
    names, found = " or ".join(map(quoted, wanted)), listing(list(record)) or "none"
    hint = f"; {option(option_name)} names another" if option_name else ""
    return SourceError(f"no field {names} among {found}{hint}")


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
        text = record.get(name)
        if isinstance(text, str) and "\r" in text:
            record[name] = _unix_lines(text)
    return as_document(record, options.id_field, options.text_fields, is_file=True)


def _checked_id(id_: str) -> str:
    if not id_.strip():
        raise SourceError("the id is empty")
    if not id_.isascii() and SURROGATE.search(id_):  # in the name of a file that is not UTF-8
        raise SourceError(f"the id {quoted(id_)} is not valid Unicode")
    if len(id_.encode()) > MAX_ID_BYTES:
        raise SourceError(f"the id {quoted(id_)} is over the limit of {MAX_ID_BYTES:,} bytes")
    return id_


def _unix_lines(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _read_folder(folder: Path, options: DocumentOptions, warnings: list[str]) -> Iterator[Document]:
    """A file's id is its path in the folder."""
    files = text_files(folder, warnings)
    with progress("Reading", len(files), " files") as bar:
        for name in files:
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
