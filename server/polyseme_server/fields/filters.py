"""Filters as plain data, and the one walk that evaluates them.

A caller's filter has `Condition`s at its leaves. `Schema.resolve` puts `Keys` in their place, which
an index looks up. Keys cannot settle every condition: they do not tell which object of a list they
came from, for example. Then they narrow the records down, and those that are left are `Reread`.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple, TypeVar

from polyseme_server.fields.values import AFTER_ALL, PLAIN_CHARACTERS, Tag, Value, plain_text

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

    @property
    def is_long(self) -> bool:
        """Whether it goes on past what a key tells of a text."""
        return len(plain_text(self.text)) > PLAIN_CHARACTERS


@dataclass(frozen=True)
class ElemMatch:
    """One object of the field must pass the filter, which names fields from within it.

    The empty name stands for the item itself, which then need not be an object.
    """

    field: str
    filter: "Filter"


class Column(NamedTuple):
    """An index keeps the keys of each apart."""

    field: str  # its folded name
    tag: Tag


# Its keys are the `name_digest`s of a document's long texts, and of fields past the limit.
UNINDEXED = Column("id", "unindexed")


@dataclass(frozen=True)
class Keys:
    """Passes a record that has one of these keys or, without any, a key in the range."""

    column: Column
    among: tuple[str, ...] = ()
    start: str = ""
    stop: str = AFTER_ALL  # the first that is not in the range


@dataclass(frozen=True)
class KeysHolding:
    """Passes a record with a text whose key has these digits in its plain part, or `is_cut`.

    It only names candidates, so it may pass some others too.
    """

    column: Column
    digits: str  # not empty


@dataclass(frozen=True)
class HasText:
    """A resolved `Contains` or `Prefix`."""

    candidates: "KeyFilter"  # It passes at least the records that this does.
    field: str  # folded
    text: str  # plain
    at_start: bool


@dataclass(frozen=True)
class HasItem:
    """A resolved `ElemMatch`."""

    candidates: "KeyFilter"
    field: str
    filter: "Filter"  # resolved, and with whole paths
    only_objects: bool


@dataclass(frozen=True)
class Reread:
    """Passes those of the candidates whose fields, when read, pass a resolved filter."""

    candidates: "KeyFilter"
    filter: "Filter"


Condition = OneOf | Range | Exists | Contains | Prefix | ElemMatch
KeyFilter = And | Or | Not | Keys | KeysHolding | Reread  # with no other leaves: an index takes it
Filter = KeyFilter | Condition | HasText | HasItem

EVERYTHING, NOTHING = And(()), Or(())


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


def may_reread(tree: Filter) -> bool:
    """Whether keys alone may not settle a caller's filter."""
    return any(
        isinstance(leaf, Contains | ElemMatch) or (isinstance(leaf, Prefix) and leaf.is_long)
        for leaf in leaves(tree)
    )


def passes_everything(tree: Filter) -> bool:
    """Whether it does so by its form alone, as `{}` does."""

    def leaf(condition: Condition) -> float:  # 1 always passes, 0 never, and a half may
        match condition:
            case OneOf(values=()):
                return 0
            case Contains(value="") | Prefix(text=""):  # as an empty variable gives
                return 1
        return 0.5

    all_of, any_of = partial(min, default=1.0), partial(max, default=0.0)
    return evaluate(tree, leaf, all_of, any_of, lambda part: 1 - part) == 1
