"""Documents in JSON Lines, in a delimited table, or as a folder of text files."""

import itertools
import json
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from polyseme_server.errors import SourceError, quoted
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.messages import listing, naming
from polyseme_server.readers.streams import open_source
from polyseme_server.readers.tables import DELIMITERS, Row, read_table
from polyseme_server.readers.text_files import decode_lines, open_lines

MAX_DOCUMENT_LENGTH = 32 << 20  # characters
MAX_ID_BYTES = 2000
TEXT_SUFFIXES = ("", ".txt", ".text", ".md", ".markdown", ".rst")

_SURROGATE = re.compile("[\ud800-\udfff]")  # JSON can spell half an emoji, and UTF-8 cannot.
_JSON = json.JSONDecoder(parse_constant=lambda name: None, strict=False)  # NaN is a missing value.


class Document(NamedTuple):
    id: str
    text: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class DocumentOptions:
    id_field: str = "id"
    text_field: str = "text"
    encoding: str = "utf-8"


def read_documents(path: Path, options: DocumentOptions, warnings: list[str]) -> Iterator[Document]:
    if path.is_dir():
        yield from _read_folder(path, options, warnings)
        return
    with naming(path), open_source(path) as source:
        lines = decode_lines(source.stream, options.encoding, MAX_DOCUMENT_LENGTH)
        first_lines: dict[str, int] = {}
        for line, record in _records(lines, options, warnings):
            try:
                document = _document(record, options)
            except SourceError as error:
                raise SourceError(f"line {line}: {error}") from None
            if (first := first_lines.setdefault(document.id, line)) != line:
                raise SourceError(
                    f"line {line}: the id {quoted(document.id)} is repeated from line {first}"
                )
            yield document


def value_text(value: Any) -> str:
    """A JSON value as a table or a filter would spell it."""
    if isinstance(value, str):
        return value
    return json.dumps(int(value) if isinstance(value, float) and value.is_integer() else value)


def _records(
    lines: Iterator[str], options: DocumentOptions, warnings: list[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    head = []
    for line in lines:
        head.append(line)
        if line.strip():
            break
    else:
        raise SourceError("the file holds no documents")
    lines = itertools.chain(head, lines)
    if head[-1].lstrip().startswith(("{", "[")):
        return _json_records(lines)
    return _table_records(lines, options, warnings)


def _json_records(lines: Iterator[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    advice = "JSON Lines has one whole object on each line, as `jq -c '.[]'` writes from a list"
    for number, line in enumerate(lines, 1):
        if not (line := line.strip().removeprefix("\ufeff")):  # Joined files keep their marks.
            continue
        try:
            record = _JSON.decode(line)
        except (ValueError, RecursionError) as error:
            reason = getattr(error, "msg", "a value is too large")
            raise SourceError(f"line {number}: not valid JSON ({reason}); {advice}") from None
        if not isinstance(record, dict):
            raise SourceError(f"line {number}: not a JSON object; {advice}")
        yield number, record


def _table_records(
    lines: Iterator[str], options: DocumentOptions, warnings: list[str]
) -> Iterator[tuple[int, dict[str, Any]]]:
    head = list(itertools.islice(lines, limits.MAX_HEADER_LINES))
    header_line, delimiter = _find_header(head, options)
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
        if line in unseparated and len(cells) == 1:
            raise SourceError(
                f"line {line}: {quoted(cells[0])} has no {delimiter!r}; "
                "put quotes around a text that holds a line break"
            )
        if cells != header.cells:  # Joined files repeat their header.
            cells = [cell if cell.strip() else "" for cell in cells]
            yield line, dict(itertools.zip_longest(names, cells, fillvalue=""))


def _find_header(lines: list[str], options: DocumentOptions) -> tuple[int, str]:
    """Its place, and its separator. Prose is too full of commas for the other rows to tell."""
    wanted = {_plain(options.id_field), _plain(options.text_field)}
    for at, line in enumerate(lines):
        for delimiter in DELIMITERS:
            if wanted <= {_plain(cell.strip().strip('"')) for cell in line.split(delimiter)}:
                return at, delimiter
    first = next(line for line in lines if line.strip()).strip()
    raise SourceError(
        f"the first line, {quoted(first)}, is no JSON object, and no row has the headings "
        f"{quoted(options.id_field)} and {quoted(options.text_field)}; "
        "--id-field and --text-field name other columns"
    )


def _column_names(header: Row) -> list[str]:
    names = [cell.strip() or f"column {number}" for number, cell in enumerate(header.cells, 1)]
    if len(set(map(_plain, names))) < len(names):
        raise SourceError(f"line {header.line}: a heading is repeated among {listing(names)}")
    return names


def _document(record: dict[str, Any], options: DocumentOptions) -> Document:
    id_name = _field_name(record, options.id_field, "--id-field")
    text_name = _field_name(record, options.text_field, "--text-field")
    id_, text = record[id_name], record[text_name]
    if isinstance(id_, list | dict | bool) or isinstance(text, list | dict | bool):
        name = text_name if isinstance(text, list | dict | bool) else id_name
        raise SourceError(f"{quoted(name)} must be text or a number")
    fields = {name: value for name, value in record.items() if name not in (id_name, text_name)}
    return Document(
        _checked_id("" if id_ is None else value_text(id_)),
        _tidy("" if text is None else value_text(text)),
        fields,
    )


def _field_name(record: dict[str, Any], wanted: str, option: str) -> str:
    if wanted in record:
        return wanted
    for name in record:
        if _plain(name) == _plain(wanted):
            return name
    raise SourceError(
        f"no field {quoted(wanted)} among {listing(list(record)) or 'none'}; {option} names another"
    )


def _plain(name: str) -> str:
    return name.strip().casefold()


def _checked_id(id_: str) -> str:
    if not id_.strip():
        raise SourceError("the id is empty")
    if _SURROGATE.search(id_):
        raise SourceError(f"the id {quoted(id_)} is not valid Unicode")
    if len(id_.encode()) > MAX_ID_BYTES:
        raise SourceError(f"the id {quoted(id_)} is over the limit of {MAX_ID_BYTES:,} bytes")
    return id_


def _tidy(text: str) -> str:
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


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
                document = Document(_checked_id(name), _tidy("".join(lines)), {})
            yield document
            bar.update()


def _visible_files(folder: Path) -> Iterator[Path]:
    """A link to a folder comes as a file, so that it is reported and not followed."""
    with os.scandir(folder) as entries:
        visible = [entry for entry in entries if not entry.name.startswith((".", "__MACOSX"))]
    for entry in visible:
        is_folder = entry.is_dir(follow_symlinks=False)
        yield from _visible_files(Path(entry.path)) if is_folder else [Path(entry.path)]
