"""A table of fields by key, to go with vectors from any source."""

import statistics
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers.cells import typed_rows
from polyseme_server.readers.columns import WORD_HEADINGS, column_named, field_names
from polyseme_server.readers.detect import detect
from polyseme_server.readers.json_records import json_parts
from polyseme_server.readers.messages import naming
from polyseme_server.readers.parquet import open_parts
from polyseme_server.readers.records import ReadOptions
from polyseme_server.readers.streams import Source, open_source
from polyseme_server.readers.tables import read_table
from polyseme_server.readers.text_files import decode_lines
from polyseme_server.readers.typed_tables import Part, key_texts, records

Fields = dict[str, Any]
_KEY_HEADINGS = (*WORD_HEADINGS, "key", "id")


def read_fields(
    path: Path, encoding: str = "utf-8", key_column: str | None = None
) -> dict[str, Fields]:
    """From CSV, JSON Lines, JSON or Parquet. By default the key is `id`, or the first column."""
    with naming(path), open_source(path) as source:
        match detect(source, ReadOptions(encoding=encoding)):
            case "parquet":
                with open_parts(source) as (parts, _):
                    return _by_key(_from_parts(parts, key_column))
            case "json":
                return _by_key(_from_parts(json_parts(source, encoding), key_column))
            case _:
                return _by_key(_from_text(source, encoding, key_column))


def _by_key(rows: Iterator[tuple[str, Fields]]) -> dict[str, Fields]:
    by_key: dict[str, Fields] = {}
    for number, (key, fields) in enumerate(rows, 1):
        if not key:
            raise SourceError(f"row {number} has no key")
        if by_key.setdefault(key, fields) != fields:
            raise SourceError(
                f"row {number}: the key {quoted(key)} comes again with other fields; "
                "if another column holds the keys, name it with --key-column"
            )
    if not by_key:
        raise SourceError("the file holds no rows of fields")
    return by_key


def _key_name(names: list[str], key_column: str | None) -> str:
    headings = [name.lower() for name in names]
    wanted = key_column or next((h for h in _KEY_HEADINGS if h in headings), None)
    if wanted:
        return names[column_named(names, wanted, "--key-column")]
    return next((name for name in names if name != "column 1"), names[0])


def _from_parts(parts: Iterator[Part], key_column: str | None) -> Iterator[tuple[str, Fields]]:
    key = None
    for part in parts:
        key = key or _key_name(list(part), key_column)
        keys = key_texts(part.get(key, [None]))
        fields = records({name: cells for name, cells in part.items() if name != key})
        yield from zip(keys, fields or [{} for _ in keys])


def _from_text(
    source: Source, encoding: str, key_column: str | None
) -> Iterator[tuple[str, Fields]]:
    rows = list(read_table(decode_lines(source.stream, encoding), bare_quotes=True).rows)
    # Titles are narrower than most rows.
    width = max(2, statistics.mode([len(row.cells) for row in rows] or [0]))
    start = next((at for at, row in enumerate(rows) if len(row.cells) >= width), None)
    if start is None:
        raise SourceError("expected a header, and a column of keys beside the columns of fields")
    names = field_names(rows[start].cells)
    key = _key_name(names, key_column)
    for line, cells in rows[start:]:
        if len(cells) > len(names):
            raise SourceError(f"line {line}: {len(cells)} cells under {len(names)} headings")
    texts = [dict(zip(names, row.cells)) for row in rows[start:] if row.cells != rows[start].cells]
    keys = [text.pop(key, "") for text in texts]
    yield from zip(keys, typed_rows(texts))
