"""Documents in JSON, Parquet or a delimited table, or as a folder of text files."""

import itertools
import json
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.errors import SourceError, quoted
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.cells import plain
from polyseme_server.readers.json_documents import Placed, json_array, json_lines
from polyseme_server.readers.messages import listing, naming
from polyseme_server.readers.parquet import open_parts
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.tables import DELIMITERS, Row, find_delimiter, read_table
from polyseme_server.readers.text_files import SURROGATE, decode_lines, open_lines

MAX_DOCUMENT_LENGTH = 32 << 20  # characters
MAX_ID_BYTES = 2000
TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".rst")

_JSON_ARRAY = re.compile(rb"[\xef\xbb\xbf\xfe\xff]*[\s\0]*\[[\s\0]*[{\]]")  # in UTF-16 too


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
        firsts: dict[str, int] = {}
        unseen = set(options.text_fields)
        headings = [options.id_field, *options.text_fields]
        unit, records = _records(source, headings, options.encoding, warnings)
        for number, record in records:
            try:
                document = _tidied(record, options)
            except SourceError as error:
                raise SourceError(f"{unit} {number}: {error}") from None
            if (first := firsts.setdefault(document.id, number)) != number:
                repeated = f"the id {quoted(document.id)} is repeated from {unit} {first}"
                raise SourceError(f"{unit} {number}: {repeated}")
            if unseen:
                unseen.difference_update(document.fields)
            yield document
        if not firsts:
            raise SourceError("the file holds no documents")
        if unseen:
            raise SourceError(f"--text-field: no document has {listing(sorted(unseen))}")


def read_records(
    path: Path, name: str, encoding: str, warnings: list[str]
) -> Iterator[dict[str, Any]]:
    """Before anyone has named the id and the texts. `name` is the one that its owner knows."""
    with open_source(path) as source:
        if not name.lower().endswith(tuple(filter(None, TEXT_SUFFIXES))):
            for _, record in _records(source, [], encoding, warnings)[1]:
                yield {k: _unix_lines(v) if isinstance(v, str) else v for k, v in record.items()}
            return
        text = _unix_lines("".join(decode_lines(source.stream, encoding, MAX_DOCUMENT_LENGTH)))
        paragraphs = re.split(r"\n\s*\n", text.strip())
        parts = paragraphs if len(paragraphs) > 1 else text.split("\n")
        yield from ({"text": part.strip(), "file": name} for part in parts if part.strip())


def as_document(record: dict[str, Any], id_field: str, text_fields: Collection[str]) -> Document:
    """It takes the record over."""
    if id_field not in record:
        raise SourceError(_no_field([id_field], record))
    if record.keys().isdisjoint(text_fields):
        raise SourceError(_no_field(text_fields, record))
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
    return "" if value is None else value_text(value)


def value_text(value: Any) -> str:
    """A JSON value as a table or a filter would spell it."""
    if isinstance(value, str):
        return value
    is_whole = isinstance(value, float) and value.is_integer() and abs(value) < 2**64
    return json.dumps(int(value) if is_whole else value)


def _records(
    source: Source, headings: list[str], encoding: str, warnings: list[str]
) -> tuple[str, Iterator[Placed]]:
    """With what their numbers count."""
    if source.head.startswith(b"PAR1"):
        return "row", enumerate(_parquet_records(source), 1)
    if _JSON_ARRAY.match(source.head):
        return "document", json_array(source.stream, encoding, MAX_DOCUMENT_LENGTH)
    lines, head = decode_lines(source.stream, encoding, MAX_DOCUMENT_LENGTH), []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    else:
        return "line", iter(())
    lines = itertools.chain(head, lines)
    if head[-1].lstrip().startswith(("{", "[")):
        return "line", json_lines(lines)
    return "line", _table_records(lines, headings, warnings)


def _parquet_records(source: Source) -> Iterator[dict[str, Any]]:
    with open_parts(source) as (parts, _):
        for part in parts:
            for cells in zip(*part.values()):
                yield dict(zip(part, map(plain, cells)))


def _table_records(
    lines: Iterator[str], headings: list[str], warnings: list[str]
) -> Iterator[Placed]:
    head = list(itertools.islice(lines, limits.MAX_HEADER_LINES))
    header_line, delimiter = _find_header(head, headings) if headings else _guess_header(head)
    if titles := sum(bool(re.search(r"\w", line)) for line in head[:header_line]):
        warnings.append(f"lines above the table, left out: {titles}")
    head[:header_line] = ["\n"] * header_line
    unseparated: set[int] = set()  # Rows lose their empty last cells, so they cannot tell.

    def watched() -> Iterator[str]:
        for number, line in enumerate(itertools.chain(head, lines), 1):
            if delimiter not in line:
                unseparated.add(number)
            yield line

    table = read_table(watched(), delimiter=delimiter, longest=MAX_DOCUMENT_LENGTH)
    header = next(table.rows)
    names = _column_names(header)
    for line, cells in table.rows:
        if len(cells) > len(names):
            raise SourceError(
                f"line {line}: {len(cells)} cells under {len(names)} headings; "
                f"put quotes around a text that holds {delimiter!r}"
            )
        if line in unseparated and len(cells) == 1 < len(names):
            raise SourceError(
                f"line {line}: {quoted(cells[0])} has no {delimiter!r}; "
                "put quotes around a text that holds a line break"
            )
        if cells != header.cells:  # Joined files repeat their header.
            cells = [cell if cell.strip() else "" for cell in cells]
            yield line, dict(itertools.zip_longest(names, cells, fillvalue=""))


def _find_header(lines: list[str], wanted: list[str]) -> tuple[int, str]:
    """Its place, and its separator. Prose is too full of commas for the other rows to tell."""
    for at, line in enumerate(lines):
        for delimiter in DELIMITERS:
            headings = {_plain(cell.strip().strip('"')) for cell in line.split(delimiter)}
            if headings.issuperset(map(_plain, wanted)):
                return at, delimiter
    first = next(line for line in lines if line.strip()).strip()
    raise SourceError(
        f"the first line, {quoted(first)}, is no JSON object, and no row has the headings "
        f"{listing(wanted)}; --id-field and --text-field name other columns"
    )


def _guess_header(lines: list[str]) -> tuple[int, str]:
    """The first line with a separator in it, unless the table has a single column."""
    filled = [(at, line) for at, line in enumerate(lines) if line.strip()]
    if declared := re.fullmatch(r'"?sep=(.)"?\s*', filled[0][1], re.IGNORECASE):
        return filled[0][0] + 1, declared[1]
    if delimiter := find_delimiter([line for _, line in filled]):
        return next(at for at, line in filled if delimiter in line), delimiter
    return filled[0][0], ","


def _column_names(header: Row) -> list[str]:
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(header.cells, 1)]
    if len(set(map(_plain, names))) < len(names):
        raise SourceError(f"line {header.line}: a heading is repeated among {listing(names)}")
    return names


def _tidied(record: dict[str, Any], options: DocumentOptions) -> Document:
    """Names count in any case, and line endings are those of the file."""
    for wanted in (options.id_field, *options.text_fields):
        if wanted not in record:
            for name in [name for name in record if _plain(name) == _plain(wanted)][:1]:
                record[wanted] = record.pop(name)
    if options.id_field not in record:
        raise SourceError(f"{_no_field([options.id_field], record)}; --id-field names another")
    if record.keys().isdisjoint(options.text_fields):
        raise SourceError(f"{_no_field(options.text_fields, record)}; --text-field names another")
    for name in options.text_fields:
        if isinstance(text := record.get(name), str):
            record[name] = _unix_lines(text)
    return as_document(record, options.id_field, options.text_fields)


def _no_field(wanted: Collection[str], record: dict[str, Any]) -> str:
    return f"no field {' or '.join(map(quoted, wanted))} among {listing(list(record)) or 'none'}"


def _plain(name: str) -> str:
    return name.strip().casefold()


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
            with open_lines(folder / name, options.encoding, MAX_DOCUMENT_LENGTH) as lines:
                if (folder / name).stat().st_size > MAX_DOCUMENT_LENGTH:
                    raise SourceError(f"larger than the limit of {MAX_DOCUMENT_LENGTH >> 20} MiB")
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
