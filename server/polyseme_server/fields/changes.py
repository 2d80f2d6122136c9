"""Changing some of a record's fields."""

from collections.abc import Mapping
from typing import Any

from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.fields.values import folded_name


def merged_fields(fields: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """A copy of the fields in which each change replaces a whole value, or with None removes it.

    Names count in any case, and a field keeps its spelling and its place. `a.b` is the field `b`
    inside `a` if the record has such an object.
    """
    merged = dict(fields)
    spellings: dict[str, list[str]] = {}
    for name in fields:
        spellings.setdefault(folded_name(name), []).append(name)
    inner_changes: dict[str, dict[str, Any]] = {}
    for name, value in changes.items():
        if name.startswith("$") and isinstance(value, dict) and folded_name(name) not in spellings:
            reason = 'give the new values themselves, as in {"price": 5}'
            raise InvalidRequest("fields", f"updates have no operator {quoted(name)}; {reason}")
        outer, dot, inner = name.partition(".")
        if dot and folded_name(name) not in spellings:
            holder = spellings.get(folded_name(outer), [outer])[0]
            if isinstance(merged.get(holder), dict):
                inner_changes.setdefault(holder, {})[inner] = value
                continue
        kept, *others = spellings.setdefault(folded_name(name), [name])
        merged[kept] = value
        for spelling in [kept, *others] if value is None else others:
            merged.pop(spelling, None)
    for holder, inside in inner_changes.items():
        if isinstance(merged.get(holder), dict):  # Another change may have replaced it.
            merged[holder] = merged_fields(merged[holder], inside)
    return merged
