"""A Filter message → a filter."""

import math
from functools import lru_cache
from typing import Any

from polyseme.v1 import polyseme_pb2 as pb
from polyseme_server.errors import InvalidRequest, quoted
from polyseme_server.fields.filters import (
    And,
    Comparison,
    Exists,
    Filter,
    Not,
    OneOf,
    Or,
    Value,
    kind_of,
)
from polyseme_server.language.unicode import normalize

MAX_CONDITIONS = 1000
MAX_VALUES = 100_000

_OPERATORS: dict[int, Any] = {
    number: "$" + name.removeprefix("OPERATOR_").lower() for name, number in pb.Operator.items()
} | {pb.OPERATOR_UNSPECIFIED: "$eq"}


def read_filter(message: pb.Filter) -> Filter:
    """Equal messages in a row give the very same filter, by which a batch shares its mask."""
    return _read(message.SerializeToString())


@lru_cache(maxsize=4)
def _read(data: bytes) -> Filter:
    return _Reader().filter(pb.Filter.FromString(data))


class _Reader:
    """Counts as it reads. protobuf itself bounds the depth."""

    def __init__(self) -> None:
        self._conditions = self._values = 0

    def filter(self, message: pb.Filter) -> Filter:
        self._conditions += 1
        if self._conditions > MAX_CONDITIONS:
            raise _invalid(f"there are more than {MAX_CONDITIONS:,} conditions; $in takes many")
        match message.WhichOneof("kind"):
            case "condition":
                return self._condition(message.condition)
            case "all":
                return And(tuple(map(self.filter, message.all.filters)))
            case "any":
                return Or(tuple(map(self.filter, message.any.filters)))
            case "negated":
                return Not(self.filter(message.negated))
        raise _invalid("give condition, all, any or negated")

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
        if value is None or isinstance(value, bool):
            reason = f"takes a number or text, not a {kind_of(value)}"
            raise _invalid(f"{operator} on {quoted(field)} {reason}")
        return Comparison(field, operator, value)


def _value(field: str, message: pb.FieldValue) -> Value:
    kind = message.WhichOneof("kind")
    if kind == "text":
        return normalize("NFC", message.text)
    if kind == "number" and not math.isfinite(message.number):
        raise _invalid(f"{quoted(field)} cannot be compared with {message.number}")
    return getattr(message, kind) if kind else None


def _invalid(reason: str) -> InvalidRequest:
    return InvalidRequest("filters", reason)
