"""Which records `group_by` takes for one group."""

from collections.abc import Mapping
from typing import Any

from polyseme_server.fields.schema import Field
from polyseme_server.fields.values import Key, values_at


def group_key(field: Field, fields: Mapping[str, Any]) -> Key | None:
    """That of the record's first value in the field. Without one, it is a group of its own."""
    for value, _ in values_at(fields, field.folded):
        if value not in (None, "") and not isinstance(value, dict):
            return field.key(value)
    return None
