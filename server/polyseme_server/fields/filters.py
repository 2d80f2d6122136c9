"""Filters as plain data, and the one walk that evaluates them.

A caller's filter has `Condition`s at its leaves. `Schema.resolve` puts `Keys` in their place, which
are all that an index has to look up.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeVar

from polyseme_server.fields.values import AFTER_ALL, Tag, Value

Result = TypeVar("Result")
Operator = Literal["$lt", "$lte", "$gt", "$gte"]


@dataclass(frozen=True)
class And:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class Or:
    parts: tuple["Filter", ...]


@dataclass(frozen=True)
class Not:
    part: "Filter"


@dataclass(frozen=True)
class OneOf:
    field: str
    values: tuple[Value, ...]


@dataclass(frozen=True)
class Range:
    """One value of the field must be within all the bounds."""

    field: str
    bounds: tuple[tuple[Operator, str | int | float], ...]


@dataclass(frozen=True)
class Exists:
    field: str


class Column(NamedTuple):
    """An index keeps the keys of each apart."""

    field: str  # its folded name
    tag: Tag


@dataclass(frozen=True)
class Keys:
    """Passes a record that has one of these keys or, without any, a key in the range."""

    column: Column
    among: tuple[str, ...] = ()
    start: str = ""
    stop: str = AFTER_ALL  # the first that is not in the range


Condition = OneOf | Range | Exists
Filter = And | Or | Not | Condition | Keys
KeyFilter = And | Or | Not | Keys  # with nothing but `Keys` at its leaves


def evaluate(
    tree: Filter,
    leaf: Callable[[Any], Result],
    all_of: Callable[[Iterator[Result]], Result],
    any_of: Callable[[Iterator[Result]], Result],
    negated: Callable[[Result], Result],
) -> Result:
    """A result may be a mask of rows, a query or another tree. Parts are made one at a time."""
    if isinstance(tree, Not):
        return negated(evaluate(tree.part, leaf, all_of, any_of, negated))
    if isinstance(tree, And | Or):
        parts = (evaluate(part, leaf, all_of, any_of, negated) for part in tree.parts)
        return all_of(parts) if isinstance(tree, And) else any_of(parts)
    return leaf(tree)


def count_leaves(tree: Filter) -> int:
    add: Callable[[Iterator[int]], int] = sum
    return evaluate(tree, lambda _: 1, add, add, int)
