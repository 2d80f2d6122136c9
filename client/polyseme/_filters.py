"""A filter as a dict → its message."""

from collections.abc import Iterable, Mapping
from typing import Any

from polyseme._arguments import plain
from polyseme.errors import invalid
from polyseme.v1 import polyseme_pb2 as pb

# {"price": {"$lt": 20}, "brand": "a"}: every item must hold.
Filters = Mapping[str, Any]

_OPERATORS = {
    "$" + name.removeprefix("OPERATOR_").lower(): number
    for name, number in pb.Operator.items()
    if number
}
_DEEPEST = 20


def message(filters: Filters, depth: int = 0) -> pb.Filter:
    if not isinstance(filters, Mapping):
        raise invalid("filters", f"expected a dict such as {{'brand': 'a'}}, not {filters!r:.60}")
    if depth > _DEEPEST:
        raise invalid("filters", f"they are nested more than {_DEEPEST} deep")
    return _all([_item(str(name), value, depth) for name, value in filters.items()])


def _item(name: str, value: Any, depth: int) -> pb.Filter:
    if name == "$not":
        return pb.Filter(negated=message(value, depth + 1))
    if name in ("$and", "$or"):
        parts = [message(part, depth + 1) for part in _list(name, value)]
        if name == "$or":
            return pb.Filter(any={"filters": parts})
        # Side by side, two comparisons of a list would have to hold for the same item.
        apart = [pb.Filter(all={"filters": [p]}) if p.HasField("condition") else p for p in parts]
        return pb.Filter(all={"filters": apart})
    if name.startswith("$"):
        raise invalid("filters", f"expected a field, $and, $or or $not, but found {name!r}")
    if not isinstance(value, Mapping):
        return _condition(name, "$eq", value, depth)
    if not value:
        raise invalid("filters", f"{name!r} is given no operator")
    return _all([_condition(name, *test, depth) for test in value.items()])


def _condition(field: str, operator: str, operand: Any, depth: int) -> pb.Filter:
    if operator == "$not":
        return pb.Filter(negated=message({field: operand}, depth + 1))
    if operator == "$elemMatch":
        return pb.Filter(elem_match={"field": field, "filter": _of_item(field, operand, depth + 1)})
    if operator not in _OPERATORS:
        known = f"use one of {' '.join(_OPERATORS)} $elemMatch, or 'a.b' for a nested field"
        raise invalid("filters", f"unknown operator {operator!r} for {field!r}; {known}")
    operands = _list(operator, operand) if operator in ("$in", "$nin") else [operand]
    values = [_value(field, plain(each)) for each in operands]
    return pb.Filter(condition={"field": field, "operator": _OPERATORS[operator], "values": values})


def _of_item(field: str, test: Any, depth: int) -> pb.Filter:
    """Operators without a field, as in {"$gt": 5}, test the item itself, whose name is empty."""
    if not isinstance(test, Mapping) or not test:
        example = "{'size': 'M', 'stock': {'$gt': 0}}"
        raise invalid("filters", f"$elemMatch on {field!r} takes a filter such as {example}")
    return message({"": test} if _has_no_field(test) else test, depth)


def _has_no_field(test: Mapping[str, Any]) -> bool:
    for _ in range(_DEEPEST):
        if list(test) != ["$not"] or not isinstance(test["$not"], Mapping):
            break
        test = test["$not"]
    return any(name in _OPERATORS or name == "$elemMatch" for name in test)


def _value(field: str, value: Any) -> pb.FieldValue:
    match value:
        case None:
            return pb.FieldValue()
        case bool():
            return pb.FieldValue(boolean=value)
        case str():
            return pb.FieldValue(text=value)
        case float():
            return pb.FieldValue(number=value)
        case int() if -(2**63) <= value < 2**63:
            return pb.FieldValue(integer=value)
        case int() if 0 < value < 2**64:
            return pb.FieldValue(large_integer=value)
        case int():
            raise invalid("filters", f"the number for {field!r} does not fit 64 bits")
    kind = type(value).__name__
    raise invalid(
        "filters", f"{field!r} cannot be compared with a {kind}; $in takes several values"
    )


def _list(operator: str, items: Any) -> list[Any]:
    if isinstance(items, str | bytes | Mapping) or not isinstance(items, Iterable):
        raise invalid("filters", f"{operator} takes a list, not {items!r:.60}")
    return list(items)


def _all(parts: list[pb.Filter]) -> pb.Filter:
    return parts[0] if len(parts) == 1 else pb.Filter(all=pb.FilterList(filters=parts))
