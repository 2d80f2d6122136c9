"""A table of fields by key, to go with vectors from any source."""

from pathlib import Path
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.readers.cells import plain
from polyseme_server.readers.columns import WORD_HEADINGS
from polyseme_server.readers.headers import find_columns
from polyseme_server.readers.messages import naming
from polyseme_server.readers.records import Records
from polyseme_server.readers.streams import open_source
from polyseme_server.readers.typed_tables import key_texts

_KEY_HEADINGS = (*WORD_HEADINGS, "key", "id")


def read_fields(path: Path, warnings: list[str]) -> dict[str, dict[str, Any]]:
    """The keys are in a column such as `id`, or else in the first."""
    with naming(path), open_source(path) as source:
        records = Records(source, "utf-8", bare_quotes=True)
        placed = list(records)
        if not placed:
            raise SourceError("the file holds no rows of fields")
        key_name = _key_name(list(placed[0][1]))
        if all(record.keys() <= {key_name} for _, record in placed):
            raise SourceError("expected a column of keys beside the columns of fields")
        keys = key_texts([record.pop(key_name, None) for _, record in placed])
        typed = records.types.convert if records.format == "table" else plain
        by_key: dict[str, dict[str, Any]] = {}
        for key, (place, record) in zip(keys, placed):
            if not key:
                raise SourceError(f"{place} has no key in {quoted(key_name)}")
            fields = typed(record)
            if by_key.setdefault(key, fields) != fields:
                raise SourceError(
                    f"{place}: the key {quoted(key)} comes again with other fields; "
                    "if another column holds the keys, name that one key or id"
                )
        records.types.forget(key_name)
        warnings += [f"{path.name}: {warning}" for warning in records.warnings()]
        return by_key


def _key_name(names: list[str]) -> str:
    found = find_columns(names, [_KEY_HEADINGS])
    # pandas writes its row numbers first, without a heading.
    return names[found[0]] if found else next((n for n in names if n != "column 1"), "key")
