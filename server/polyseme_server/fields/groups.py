"""The groups of `group_by`. A record is in the group of each value that it has in the field.

A hit is dropped if a better hit that was kept shares a group with it. So a search can go on past
a large group by leaving out, with a filter, the groups that it has shown.
"""

from collections.abc import Iterable, Mapping
from typing import Any

from polyseme_server.fields.filters import KeyFilter, Keys, Or
from polyseme_server.fields.schema import ORDERED_TYPES, Field
from polyseme_server.fields.values import TYPES, Key, values_at


def group_keys(field: Field, fields: Mapping[str, Any]) -> set[Key]:
    """Values are equal as in a facet. A record without any is a group of its own."""
    keys = (field.key(value) for value, _ in values_at(fields, field.folded))
    return {key for key in keys if TYPES[key[0]] in ORDERED_TYPES}


def in_groups(field: Field, keys: Iterable[Key]) -> KeyFilter:
    """Passes the records that are in one of these groups."""
    by_tag: dict[str, list[str]] = {}
    for tag, digits in keys:
        by_tag.setdefault(tag, []).append(digits)
    columns = field.counted_columns()
    return Or(tuple(Keys(column, tuple(by_tag[tag])) for tag in by_tag for column in columns[tag]))
