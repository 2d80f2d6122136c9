"""A framework's metadata as an entry's fields, and a filter on it as a filter on those.

Metadata is the nested field `metadata`. But a space has room for only so many different fields,
and none for NaN. A key that does not fit *overflows*: it is kept as JSON text, and its values are
listed for filters in `overflow`, as `{"path": ..., "value": ...}`. Filters look in both places.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from polyseme._arguments import for_json
from polyseme._filters import Filters, message
from polyseme.errors import invalid

_ROOM = 900  # of a space's 1,000 fields. The rest is for our own, and for writers at the same time.
# The server refuses to compare a field with a type that it never holds. No filter passes this item.
_OF_EVERY_TYPE: dict[str, Any] = {"path": None, "value": ["text", 0, True, "2000-01-01"]}
_NEGATIONS = {"$ne": "$eq", "$nin": "$in"}


def field_names(paths: Iterable[str]) -> set[str]:
    """As the server tells fields apart."""
    return {path.strip().casefold() for path in paths}


def stored(fields: dict[str, Any], names: set[str]) -> dict[str, Any]:
    """`names` are the space's fields, and gain the new ones."""
    try:
        metadata = json.loads(json.dumps(fields["metadata"], default=for_json))
    except (TypeError, ValueError, RecursionError) as error:
        raise invalid("metadata", f"cannot be stored as JSON: {error}") from None
    fitting, others, overflow = {}, {}, [_OF_EVERY_TYPE]
    for key, whole in metadata.items():
        values = list(_values(f"metadata.{key}", whole))
        new = field_names(path for path, _ in values) - names
        finite = [(p, v) for p, v in values if not isinstance(v, float) or math.isfinite(v)]
        if len(finite) == len(values) and (not new or len(names) + len(new) <= _ROOM):
            names |= new
            fitting[key] = whole
        else:
            others[key] = whole
            overflow += [{"path": path.casefold(), "value": value} for path, value in finite]
    if not others:
        return fields | {"metadata": fitting}
    return fields | {"metadata": fitting, "overflow": overflow, "overflow_json": json.dumps(others)}


def restored(fields: dict[str, Any]) -> dict[str, Any]:
    """The reverse of `stored`. An entry that something else wrote has an empty text."""
    metadata = fields.get("metadata", {}) | json.loads(fields.get("overflow_json", "{}"))
    return {"text": ""} | fields | {"metadata": metadata}


def on_fields(filters: Filters, names: set[str]) -> Filters:
    """A key that no entry has is no mistake to a framework: it just has no value."""
    message(filters)  # It refuses a malformed one, in the caller's own terms.
    parts: list[Filters] = []
    for key, test in filters.items():
        if key == "$not":
            parts.append({key: on_fields(test, names)})
        elif key in ("$and", "$or"):
            parts.append({key: [on_fields(part, names) for part in test]})
        else:
            parts += _conditions(f"metadata.{key}", test, names)
    return {"$and": parts}


def _conditions(path: str, test: Any, names: set[str]) -> Iterator[Filters]:
    """A negation has to hold in both places, and anything else in one."""
    positive = {}
    for operator, operand in (test if isinstance(test, Mapping) else {"$eq": test}).items():
        if operator in _NEGATIONS:
            yield {"$not": _in_either_place(path, {_NEGATIONS[operator]: operand}, names)}
        elif operator == "$exists" and operand is False:
            yield {"$not": _in_either_place(path, {operator: True}, names)}
        elif operator == "$not":
            yield {"$not": {"$and": list(_conditions(path, operand, names))}}
        else:
            positive[operator] = operand
    if positive:
        yield _in_either_place(path, positive, names)


def _in_either_place(path: str, test: Filters, names: set[str]) -> Filters:
    places: list[Filters] = [{path: test}] if field_names([path]) <= names else []
    if "overflow.path" in names:
        places.append({"overflow": {"$elemMatch": {"path": path.casefold(), "value": test}}})
    return {"$or": places}


def _values(path: str, value: Any) -> Iterator[tuple[str, Any]]:
    """Each dotted path with each of its values. An object or an empty list gives `{}`."""
    if isinstance(value, dict):
        yield path, {}
        for key, inner in value.items():
            yield from _values(f"{path}.{key}", inner)
    elif isinstance(value, list):
        for item in value or [{}]:
            yield from _values(path, item)
    else:
        yield path, value
