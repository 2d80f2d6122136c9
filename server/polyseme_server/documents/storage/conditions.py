"""A filter → a query of the engine."""

import re

from tantivy import Query

from polyseme_server.documents.storage import engine
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.values import (
    BLANK,
    OBJECT,
    Column,
    Fields,
    number_key,
    spelled_number,
    text_key,
)
from polyseme_server.fields import filters
from polyseme_server.fields.filters import (
    And,
    Comparison,
    Condition,
    Filter,
    Kind,
    Not,
    OneOf,
    Or,
    Value,
)
from polyseme_server.readers.documents import value_text

_BOUNDS = {"$lt": "[* TO {}}}", "$lte": "[* TO {}]", "$gt": "{{{} TO *]", "$gte": "[{} TO *]"}
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0)?")
_BOOLEANS = {"true": ("true", "True", "TRUE"), "false": ("false", "False", "FALSE")}
_MEANT_AS_RANGE = re.compile(r"\s*[<>≤≥!=]+\s*-?\.?\d")


def passing(collection: Collection, tree: Filter) -> Query:
    match tree:
        case And(parts):
            return engine.all_of(*(passing(collection, part) for part in parts))
        case Or(parts):
            return engine.any_of([passing(collection, part) for part in parts])
        case Not(part):
            return engine.none_of(passing(collection, part))
    return _meeting(collection, tree)


def has_value(collection: Collection, path: str, *columns: Column) -> Query:
    names = (collection.fields.column(path, column) for column in columns)
    return engine.any_of(list(map(collection.engine.holding_any, names)))


def _meeting(collection: Collection, condition: Condition) -> Query:
    fields, index = collection.fields, collection.engine
    path = fields.path(condition.field, "filters")
    if isinstance(condition, OneOf):
        _check(fields, OneOf(path, tuple(v for v in condition.values if _is_odd(fields, path, v))))
        keys: dict[Column, list[str]] = {}
        for value in condition.values:
            for column, key in _equals(value):
                keys.setdefault(column, []).append(key)
        return engine.any_of([index.holding(fields.column(path, c), keys[c]) for c in keys])
    if isinstance(condition, Comparison):
        _check(fields, Comparison(path, condition.operator, value := condition.value))
        column, key = ("text", text_key(value)) if isinstance(value, str) else _number(value)
        bounds = _BOUNDS[condition.operator].format(key)
        return index.holding_range(fields.column(path, column), bounds)
    is_object = index.holding(fields.column(path, "other"), [OBJECT])
    return engine.any_of([has_value(collection, path, "text", "json"), is_object])


def _equals(value: Value) -> list[tuple[Column, str]]:
    """2020, "2020" and "2020.0" are one value, as are true and "TRUE": files respell them."""
    if isinstance(value, int | float) and not isinstance(value, bool):
        return [_number(value)]
    if not (text := value_text(value)):
        return [("other", BLANK)]
    spellings: tuple[str, ...] = (text,)
    if whole := _WHOLE_NUMBER.fullmatch(text):
        spellings = whole[1], f"{whole[1]}.0"
    elif text in _BOOLEANS.get(text.lower(), ()):
        spellings = _BOOLEANS[text.lower()]
    return [("json", text_key(spellings[0])), *(("text", text_key(each)) for each in spellings)]


def _number(value: float) -> tuple[Column, str]:
    return "number", number_key(value)


def _is_odd(fields: Fields, path: str, value: Value) -> bool:
    """Whether the value must be of the field's own type, for want of another reading."""
    kinds = fields.counts[path]
    if not isinstance(value, str):
        return path != "id" and not (isinstance(value, bool) and "text" in kinds)
    if _MEANT_AS_RANGE.match(value) and fields.is_numeric(path):
        return True
    is_spelled = value.lower() in ("", "null", *_BOOLEANS) or spelled_number(value) is not None
    return not is_spelled and kinds.keys().isdisjoint(("text", "numeral"))


def _check(fields: Fields, condition: OneOf | Comparison) -> None:
    path = condition.field
    kinds: set[Kind] = {"number" if k == "numeral" else k for k in fields.counts[path]}  # type: ignore[misc]
    if isinstance(condition, OneOf) and fields.is_numeric(path):
        kinds.discard("text")
    filters.check(condition, {path: kinds})
