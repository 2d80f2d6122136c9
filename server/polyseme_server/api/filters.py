"""A Filter message → a filter."""

import json
import math
from functools import lru_cache
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.fields.filters import (
    And,
    Contains,
    ElemMatch,
    Exists,
    Filter,
    Not,
    OneOf,
    Or,
    Prefix,
    Range,
    passes_everything,
)
from polyseme_server.fields.values import Value, folded_name

MAX_CONDITIONS = 1000
MAX_VALUES = 100_000

_OPERATORS: dict[int, Any] = {
    number: "$" + name.removeprefix("OPERATOR_").lower() for name, number in pb.Operator.items()
} | {pb.OPERATOR_UNSPECIFIED: "$eq"}


def read_filter(message: pb.Filter) -> Filter:
    """Equal messages in a row give the very same filter, by which a batch shares its mask."""
    return _read(message.SerializeToString())


def read_narrowing_filter(message: pb.Filter) -> Filter:
    """For a deletion. A filter that was built from an empty form must not remove everything."""
    tree = read_filter(message)
    if passes_everything(tree):
        raise _invalid("it tests nothing, so it would delete everything; give a condition")
    return tree


@lru_cache(maxsize=4)
def _read(data: bytes) -> Filter:
    return _Reader().filter(pb.Filter.FromString(data))


class _Reader:
    """Counts as it reads. protobuf itself bounds the depth."""

    def __init__(self) -> None:
        self._conditions = self._values = 0

    def filter(self, message: pb.Filter) -> Filter:
        self._conditions += len(message.all.filters) != 1  # That only keeps its part apart.
        if self._conditions > MAX_CONDITIONS:
            raise _invalid(f"there are more than {MAX_CONDITIONS:,} conditions; $in takes many")
        match message.WhichOneof("kind"):
            case "condition":
                return self._condition(message.condition)
            case "all":
                return self._all(message.all)
            case "any":
                return Or(tuple(map(self.filter, message.any.filters)))
            case "negated":
                return Not(self.filter(message.negated))
            case "elem_match":
                return ElemMatch(message.elem_match.field, self.filter(message.elem_match.filter))
        raise _invalid("give condition, all, any, negated or elem_match")

    def _all(self, message: pb.FilterList) -> Filter:
        """Comparisons of one field that stand side by side are one range."""
        parts: list[Filter] = []
        ranges: dict[str, Range] = {}
        for each in message.filters:
            part = self.filter(each)
            if isinstance(part, Range) and each.HasField("condition"):
                name = folded_name(part.field)
                earlier = ranges[name].bounds if name in ranges else ()
                ranges[name] = Range(part.field, earlier + part.bounds)
            else:
                parts.append(part)
        parts += ranges.values()
        return parts[0] if len(parts) == 1 else And(tuple(parts))

    def _condition(self, message: pb.Condition) -> Filter:
        self._values += len(message.values)
        if self._values > MAX_VALUES:
            raise _invalid(f"there are more than {MAX_VALUES:,} values")
        field, operator = message.field, _OPERATORS.get(message.operator)
        if operator is None:
            raise _invalid(f"unknown operator {message.operator} for {quoted(field)}")
        values = tuple(_value(field, value) for value in message.values)
        if operator not in ("$in", "$nin") and len(values) != 1:
            raise _invalid(f"{operator} on {quoted(field)} takes one value, not {len(values)}")
        if operator in ("$eq", "$in"):
            return OneOf(field, values)
        if operator in ("$ne", "$nin"):
            return Not(OneOf(field, values))
        (value,) = values
        if operator == "$exists":
            if not isinstance(value, bool):
                raise _invalid(f"$exists on {quoted(field)} takes true or false")
            return Exists(field) if value else Not(Exists(field))
        if operator == "$contains":
            return Contains(field, value)
        if operator == "$prefix":
            if not isinstance(value, str):
                raise _invalid(f"$prefix on {quoted(field)} takes text, not {json.dumps(value)}")
            return Prefix(field, value)
        if value is None or isinstance(value, bool):
            reason = f"takes a number or text, not {json.dumps(value)}"
            raise _invalid(f"{operator} on {quoted(field)} {reason}")
        return Range(field, ((operator, value),))


def _value(field: str, message: pb.FieldValue) -> Value:
    kind = message.WhichOneof("kind")
    if kind == "number" and not math.isfinite(message.number):
        raise _invalid(f"{quoted(field)} cannot be compared with {message.number}")
    return getattr(message, kind) if kind else None


def _invalid(reason: str) -> InvalidRequest:
    return InvalidRequest("filters", reason)
