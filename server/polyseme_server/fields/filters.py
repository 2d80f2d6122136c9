"""Filters as plain data, and JSON fields as filters see them."""

import json
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, Literal

from polyseme_server.errors import InvalidRequest, NotFound, quoted
from polyseme_server.language.unicode import normalize

Value = str | int | float | bool | None
Kind = Literal["boolean", "null", "number", "object", "text"]
# Each field's dotted path, and the kinds of value that it has held.
Schema = Mapping[str, Set[Kind]]


@dataclass(frozen=True)
class OneOf:
    field: str
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Comparison:
    field: str
    operator: Literal["$lt", "$lte", "$gt", "$gte"]
    value: str | int | float


@dataclass(frozen=True)
class Exists:
    field: str


@dataclass(frozen=True)
class And:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class Not:
    part: "Filter"


Condition = OneOf | Comparison | Exists
Filter = Condition | And | Or | Not


def kind_of(value: Any) -> Kind:
    if isinstance(value, str):
        return "text"
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | float):
        return "number"
    return "null" if value is None else "object"


def flatten(fields: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each dotted path with each of its values. An object or an empty list gives `{}`."""
    for name, given in fields.items():
        path, waiting = prefix + name, [given]
        while waiting:
            value = waiting.pop()
            if isinstance(value, list):
                waiting += reversed(value) if value else [{}]
            elif isinstance(value, dict):
                yield path, {}
                yield from flatten(value, f"{path}.")
            else:
                yield path, normalize("NFC", value) if isinstance(value, str) else value


def conditions(tree: Filter) -> Iterator[Condition]:
    if isinstance(tree, And | Or):
        for part in tree.parts:
            yield from conditions(part)
    elif isinstance(tree, Not):
        yield from conditions(tree.part)
    else:
        yield tree


def check(tree: Filter, schema: Schema) -> None:
    """A misspelt field or a value of the wrong type would silently pass nothing."""
    for condition in conditions(tree):
        if condition.field not in schema:
            raise NotFound.among("filters", "field", condition.field, list(schema))
        kinds = schema[condition.field] - {"null", "object"}
        if isinstance(condition, Exists) or not kinds:
            continue
        for value in condition.values if isinstance(condition, OneOf) else [condition.value]:
            if value is not None and kind_of(value) not in kinds:
                raise InvalidRequest("filters", _wrong_type(condition.field, kinds, value))


def _wrong_type(field: str, kinds: Set[Kind], value: Value) -> str:
    shown = quoted(value) if isinstance(value, str) else json.dumps(value)
    held = " or ".join(sorted(kinds))
    reason = f"{quoted(field)} is of type {held}, but is compared with the {kind_of(value)} {shown}"
    if "number" in kinds and isinstance(value, str):
        name = json.dumps(field[:60], ensure_ascii=False)
        return f'{reason}; write {{{name}: 5}} or {{{name}: {{"$lt": 5}}}}'
    return reason
