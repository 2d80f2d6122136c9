"""The record that ends a small write: all that a reader needs to count it and to find it.

It has fields, but neither a key nor a vector. The next commit of the index makes it needless.
"""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from polyseme_server.storage.log import Log, Mark, Record, compact_json


class Notes(NamedTuple):
    """Of several writes together."""

    info: dict[str, Any]  # the collection's facts after them
    rows: list[list[Any]]  # the values of each `Row`
    gone: list[int]  # positions


def note(
    before: dict[str, Any], after: dict[str, Any], rows: Sequence[Any], gone: list[int]
) -> Record:
    """Of the facts, it holds only what has changed."""
    changes = _changes(before, after) | {"fields": _changes(before["fields"], after["fields"])}
    return Record("", compact_json([changes, rows, gone]))


def read_notes(log: Log, start: Mark, info: dict[str, Any]) -> Notes:
    """From `start` on, where the facts were `info`."""
    notes = Notes(dict(info), [], [])
    for position, record in log.positioned_records(start):
        if record.fields and not record.key and not record.vector:
            changes, rows, gone = json.loads(record.fields)
            fields = notes.info["fields"] | changes["fields"]
            notes.info.update(changes, log_bytes=log.end().position)
            notes.info["fields"] = {path: tags for path, tags in fields.items() if tags is not None}
            notes.info["wasted_bytes"] += log.size(position)
            notes.rows.extend(rows)
            notes.gone.extend(gone)
    return notes


def _changes(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """None stands for what was removed."""
    return {name: after.get(name) for name in before | after if after.get(name) != before.get(name)}
