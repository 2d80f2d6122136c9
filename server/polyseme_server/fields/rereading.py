"""Filters that keys do not settle: narrowing the records down, and testing those that are left."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar, cast

from polyseme_server.fields.filters import (
    EVERYTHING,
    NOTHING,
    UNINDEXED,
    And,
    Filter,
    HasItem,
    HasText,
    KeyFilter,
    Keys,
    Not,
    Or,
    Reread,
    evaluate,
    leaves,
)
from polyseme_server.fields.values import flatten, keys_of, name_digest, plain_text, values_at

Answer = TypeVar("Answer")
Test = Callable[[Mapping[str, Any]], bool]  # of a record's fields
_Bounds = tuple[KeyFilter, KeyFilter]  # what surely passes, and what may

_MOST_REMEMBERED = 8


def for_index(resolved: Filter) -> KeyFilter:
    """The same filter, which reads only the records that all its keys together leave in doubt."""
    if all(isinstance(leaf, Keys) for leaf in leaves(resolved)):
        return cast(KeyFilter, resolved)
    sure, possible = evaluate(resolved, _leaf_bounds, _all_bounds, _any_bounds, _negated_bounds)
    return Or((sure, Reread(And((possible, Not(sure))), resolved)))


def candidates_of_item(resolved: Filter) -> KeyFilter:
    """Passes at least the records in which one item passes the filter.

    A negation narrows nothing, since another item of the record may have what this one lacks.
    """
    return evaluate(
        resolved,
        lambda leaf: _leaf_bounds(leaf)[1],
        lambda parts: And(tuple(parts)),
        lambda parts: Or(tuple(parts)),
        lambda _: EVERYTHING,
    )


def record_test(resolved: Filter) -> Test:
    """A function that tells whether a record's fields pass."""
    return evaluate(resolved, _leaf_test, _all_test, _any_test, _negated_test)


class Remembered(Generic[Answer]):
    """The last few answers of one unchanging index, since pages and batches ask again."""

    def __init__(self) -> None:
        self._answers: list[tuple[Reread, Answer]] = []  # It is replaced whole, for threads' sake.

    def answer(self, leaf: Reread, find: Callable[[Reread], Answer]) -> Answer:
        for asked, answer in self._answers:
            if asked == leaf:
                return answer
        answer = find(leaf)
        self._answers = [(leaf, answer), *self._answers][:_MOST_REMEMBERED]
        return answer


def _leaf_bounds(leaf: Keys | HasText | HasItem) -> _Bounds:
    return (leaf, leaf) if isinstance(leaf, Keys) else (NOTHING, leaf.candidates)


def _all_bounds(parts: Iterator[_Bounds]) -> _Bounds:
    pairs = list(parts)
    return And(tuple(sure for sure, _ in pairs)), And(tuple(possible for _, possible in pairs))


def _any_bounds(parts: Iterator[_Bounds]) -> _Bounds:
    pairs = list(parts)
    return Or(tuple(sure for sure, _ in pairs)), Or(tuple(possible for _, possible in pairs))


def _negated_bounds(bounds: _Bounds) -> _Bounds:
    sure, possible = bounds
    return Not(possible), Not(sure)


def _all_test(parts: Iterator[Test]) -> Test:
    tests = list(parts)
    return tests[0] if len(tests) == 1 else lambda fields: all(test(fields) for test in tests)


def _any_test(parts: Iterator[Test]) -> Test:
    tests = list(parts)
    return tests[0] if len(tests) == 1 else lambda fields: any(test(fields) for test in tests)


def _negated_test(test: Test) -> Test:
    return lambda fields: not test(fields)


def _leaf_test(leaf: Keys | HasText | HasItem) -> Test:
    if isinstance(leaf, HasText):
        return _text_test(leaf)
    if isinstance(leaf, HasItem):
        return _item_test(leaf)
    return _unindexed_test(leaf) if leaf.column == UNINDEXED else _keys_test(leaf)


def _keys_test(keys: Keys) -> Test:
    (name, wanted_tag), among = keys.column, frozenset(keys.among)

    def passes(fields: Mapping[str, Any]) -> bool:
        for value, _ in values_at(fields, name):
            for tag, digits in keys_of(value):
                if tag == wanted_tag and (
                    digits in among if among else keys.start <= digits < keys.stop
                ):
                    return True
        return False

    return passes


def _unindexed_test(keys: Keys) -> Test:
    """`$exists` asks this besides a field's own keys, so it may count the indexed values too."""
    return lambda fields: any(
        value != "" and name_digest(path) in keys.among for path, value in flatten(fields)
    )


def _text_test(leaf: HasText) -> Test:
    def passes(fields: Mapping[str, Any]) -> bool:
        for value, is_item in values_at(fields, leaf.field):
            if value and isinstance(value, str):
                if leaf.at_start and plain_text(value).startswith(leaf.text):
                    return True
                if not leaf.at_start and not is_item and leaf.text in plain_text(value):
                    return True
        return False

    return passes


def _item_test(leaf: HasItem) -> Test:
    inner = record_test(leaf.filter)

    def passes(fields: Mapping[str, Any]) -> bool:
        for value, _ in values_at(fields, leaf.field):
            is_tested = isinstance(value, dict) if leaf.only_objects else value != []
            if is_tested and inner({leaf.field: value}):  # a record with this item alone
                return True
        return False

    return passes
