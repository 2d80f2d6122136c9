"""Filters as plain data, and the one walk that evaluates them.

A caller's filter has `Condition`s at its leaves. `Schema.resolve` puts `Keys` in their place, which
are all that an index has to look up.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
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


@dataclass(frozen=True)
class Contains:
    """As Python's `in`: a part of a text, or an item of a list."""

    field: str
    value: Value


@dataclass(frozen=True)
class Prefix:
    field: str
    text: str


@dataclass(frozen=True)
class ElemMatch:
    """One object of the field must pass the filter, which names fields from within it."""

    field: str
    filter: "Filter"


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


Condition = OneOf | Range | Exists | Contains | Prefix | ElemMatch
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


def leaves(tree: Filter) -> Iterator[Any]:
    join = itertools.chain.from_iterable
    return evaluate(tree, lambda leaf: iter([leaf]), join, join, iter)


def count_leaves(tree: Filter) -> int:
    return sum(
        1 + count_leaves(leaf.filter) if isinstance(leaf, ElemMatch) else 1 for leaf in leaves(tree)
    )


def count_reads(tree: Filter) -> int:
    """How many of its conditions may have to be tested on the records themselves."""
    total = 0
    for leaf in leaves(tree):
        if isinstance(leaf, ElemMatch):
            total += count_leaves(leaf.filter)
        elif isinstance(leaf, Contains | Prefix):
            total += 1
    return total


def passes_everything(tree: Filter) -> bool:
    """Whether it does so by its form alone, as `{}` does."""

    def leaf(condition: Condition) -> float:  # 1 always passes, 0 never, and a half may
        return 0 if isinstance(condition, OneOf) and not condition.values else 0.5

    all_of, any_of = partial(min, default=1.0), partial(max, default=0.0)
    return evaluate(tree, leaf, all_of, any_of, lambda part: 1 - part) == 1
