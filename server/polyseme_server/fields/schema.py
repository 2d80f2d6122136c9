"""The fields of a space or a collection, and how a caller's conditions on them are read."""

import json
import re
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

from polyseme_server.errors import InvalidRequest, NotFound, quoted
from polyseme_server.fields import values
from polyseme_server.fields.dates import before_period, could_be_swapped
from polyseme_server.fields.filters import (
    NOTHING,
    UNINDEXED,
    And,
    Column,
    Condition,
    Contains,
    ElemMatch,
    Exists,
    Filter,
    HasItem,
    HasText,
    KeyFilter,
    Keys,
    KeysHolding,
    Not,
    OneOf,
    Or,
    Prefix,
    Range,
    evaluate,
    leaves,
)
from polyseme_server.fields.rereading import candidates_of_item, for_index
from polyseme_server.fields.values import (
    AFTER_ALL,
    IF_COMMA,
    IF_DAY_FIRST,
    IF_MONTH_FIRST,
    IF_POINT,
    TYPES,
    Key,
    Tag,
    Type,
    Value,
    folded_name,
    keys_of,
    name_digest,
    plain_text,
    types_of,
)
from polyseme_server.options import option

InUse = Callable[[Sequence[Column]], Iterable[Column]]  # those that a record which exists has

ORDERED_TYPES: tuple[Type, ...] = ("number", "date", "text", "boolean")  # as a sort lists them

_MOST_FORMER = 5000
_MEANT_AS_RANGE = re.compile(r"\s*[<>≤≥!=]+\s*-?\.?\d")
_LONG_INTEGER = re.compile(r"[1-9][0-9]{19,}")
_SPELLINGS = {values.SPELLED, values.ISO_DAY}
_TEXT_TAGS = {"text", *_SPELLINGS}  # Each text but the empty one has its `text_digits` under one.
_ALSO_COMPARED = {"number": set(), "date": {values.MONTH}, "text": _SPELLINGS}
_NARROWING_CHARACTERS = 16  # of a text that is looked for. More would seldom leave fewer records.


class Schema:
    """At one moment. Threads may share it."""

    def __init__(
        self,
        tags: Mapping[str, Collection[Tag]],
        in_use: InUse,
        *,
        former: Sequence[str] = (),
        date_order: str | None = None,
        is_empty: bool = False,
        is_left_out: Callable[[str], bool] = lambda name: False,
        texts: Iterable[str] = (),
    ) -> None:
        """`tags` is by path, and may count deleted records. `former` is from `former_fields`.

        `is_left_out` tells whether a record has the field, although the index had no room for it.
        `texts` name a collection's text fields, whose long values have no keys.
        """
        self.tags = tags
        self._in_use, self._date_order = in_use, date_order
        self._former, self._is_empty, self._is_left_out = former, is_empty, is_left_out
        self._texts = set(map(folded_name, texts))
        self._resolved: tuple[Filter | None, KeyFilter] = None, NOTHING

    @cached_property
    def fields(self) -> dict[str, "Field"]:
        """By folded name."""
        fields: dict[str, Field] = {}
        for path, tags in self.tags.items():
            field = Field(path, self._in_use, self._date_order)
            fields.setdefault(field.folded, field).tags.update(tags)
        return fields

    def field(self, name: str, request_field: str) -> "Field":
        """One that nothing has had is taken for a misspelling, unless there are no records."""
        if self._is_left_out(name):
            raise InvalidRequest(
                request_field,
                f"{quoted(name)} is stored but not indexed, since the documents had over "
                f"{values.MAX_FIELDS:,} different nested fields. Store a map's keys as a list of "
                "values, or delete the documents with the extra fields and compact",
            )
        if found := self.fields.get(folded_name(name)):
            return found
        if self._is_empty or name_digest(name) in self._former:
            return Field(name, self._in_use, None)
        names = [field.name for field in self.fields.values()]
        raise NotFound.among(request_field, "field", name, names)

    def resolve(self, tree: Filter) -> KeyFilter:
        """The very same filter twice in a row gives the very same answer, so a batch shares it."""
        last, resolved = self._resolved
        if last is not tree:
            resolved = for_index(self._resolve(tree, self._keys))
            self._resolved = tree, resolved
        return resolved

    def columns(self) -> list[Column]:
        return [Column(name, tag) for name, field in self.fields.items() for tag in field.tags]

    def _resolve(self, tree: Filter, leaf: Callable[[Condition], Any]) -> Any:
        return evaluate(tree, leaf, lambda parts: And(tuple(parts)), _any_of, Not)

    def _keys(self, condition: Condition) -> Filter:
        if isinstance(condition, Exists):
            known = self.fields.get(folded_name(condition.field))
            having = known.having_any() if known else NOTHING
            if UNINDEXED.tag in self.tags.get(UNINDEXED.field, ()):
                return Or((having, Keys(UNINDEXED, (name_digest(condition.field),))))
            return having
        if isinstance(condition, Contains | Prefix) and folded_name(condition.field) in self._texts:
            return self._in_searched_text(condition)
        field = self.field(condition.field, "filters")
        if isinstance(condition, OneOf):
            return field.equal_to(condition)
        if isinstance(condition, Range):
            return field.within(condition)
        if isinstance(condition, ElemMatch):
            return self._with_item(field, condition)
        return field.with_text(condition)

    def _in_searched_text(self, condition: Contains | Prefix) -> Filter:
        name = condition.field
        field = self.fields.get(folded_name(name)) or Field(name, self._in_use, None)
        return field.with_text(condition, unindexed=Keys(UNINDEXED, (name_digest(name),)))

    def _with_item(self, field: "Field", condition: ElemMatch) -> HasItem:
        def inner(each: Condition) -> Filter:
            path = f"{field.name}.{each.field.strip()}" if each.field else field.name
            return self._keys(replace(each, field=path))

        only_objects = all(each.field for each in leaves(condition.filter))
        if only_objects and types_of(field.tags) - {"null"} and "object" not in field.tags:
            reason = 'holds no objects; to test plain items, write {"$elemMatch": {"$gte": 10}}'
            raise InvalidRequest("filters", f"{quoted(field.name)} {reason}")
        resolved = self._resolve(condition.filter, inner)
        tags = field.tags & ({"object"} if only_objects else TYPES.keys())
        having = _any_of(Keys(Column(field.folded, tag)) for tag in tags)
        candidates = And((having, candidates_of_item(resolved)))
        return HasItem(candidates, field.folded, resolved, only_objects)


def former_fields(names: Iterable[str], earlier: Iterable[str]) -> list[str]:
    """What a compaction keeps, so that a filter on a field of deleted records still works."""
    return list(dict.fromkeys([*map(name_digest, names), *earlier]))[:_MOST_FORMER]


class Field:
    """Its values together decide how those with two readings are read."""

    def __init__(self, name: str, in_use: InUse, date_order: str | None) -> None:
        self.name, self.folded = name, folded_name(name)
        self.tags: set[Tag] = set()
        self._in_use, self._given_order = in_use, date_order

    @cached_property
    def live_tags(self) -> set[Tag]:
        """Those that records which exist have. It is dear, so `tags` serves where it can."""
        return {tag for _, tag in self._in_use([Column(self.folded, tag) for tag in self.tags])}

    def columns(self, type_: Type, request_field: str) -> list[Column]:
        """Those with its values of one type. The keys of all compare with each other."""
        tags: list[Tag] = [type_]
        if type_ == "number" and IF_POINT in self.tags:
            tags.append(self._number_reading)
        if type_ == "date" and self._has(IF_DAY_FIRST):
            if not self._date_reading:
                raise self._unsettled(request_field, "its dates")
            tags.append(self._date_reading)
        return [Column(self.folded, tag) for tag in tags if tag in self.tags]

    def sorted_columns(self) -> list[list[Column]]:
        """For each type that it has, in a sort's order. Beside dates, months stand among them."""
        by_type = {type_: self.columns(type_, "sort") for type_ in ORDERED_TYPES}
        if values.MONTH in self.tags and self._has("date"):
            by_type["date"].append(Column(self.folded, values.MONTH))
        return [columns for columns in by_type.values() if columns]

    def counted_columns(self) -> dict[Tag, list[Column]]:
        """For a facet, by the tags that `key` gives. Dates that are not settled count apart."""
        apart: dict[Tag, list[Column]] = {}
        if IF_DAY_FIRST in self.tags and not self._date_reading:
            apart = {tag: [Column(self.folded, tag)] for tag in ("date", IF_DAY_FIRST)}
        tags = [tag for tag in (*ORDERED_TYPES, "null") if tag not in apart]
        return apart | {tag: self.columns(TYPES[tag], "facets") for tag in tags}

    def key(self, value: Value) -> Key:
        """Its tag is its type, except for a date whose order is not settled."""
        keys = keys_of(value)
        if keys[0][0] == IF_POINT:
            return "number", dict(keys)[self._number_reading]
        if keys[0][0] == IF_DAY_FIRST and self._date_reading:
            return "date", dict(keys)[self._date_reading]
        return keys[0]

    def having_any(self) -> KeyFilter:
        tags = (self.tags & TYPES.keys()) - {IF_COMMA, IF_MONTH_FIRST, values.EMPTY}
        return _any_of(Keys(Column(self.folded, tag)) for tag in tags)

    def equal_to(self, condition: OneOf) -> KeyFilter:
        wanted: dict[Column, list[str]] = {}
        for value in condition.values:
            tag, digits = self.key(value)
            self._check_type(value, tag)
            for column in self._columns_of(value, tag, digits):
                wanted.setdefault(column, []).extend(self._equal_keys(tag, digits))
        return _any_of(Keys(column, tuple(keys)) for column, keys in wanted.items())

    def within(self, condition: Range) -> KeyFilter:
        readings = [self._bounds(value) for _, value in condition.bounds]
        held = self._types()
        if values.MONTH in self.tags:
            held.add("date")
        fitting = [t for t in ORDERED_TYPES if t in held and all(t in each for each in readings)]
        if not fitting and held:
            pairs = zip(condition.bounds, readings)
            odd = [value for (_, value), each in pairs if held.isdisjoint(each)]
            if not odd:
                raise InvalidRequest("filters", f"the bounds of {quoted(self.name)} differ in type")
            raise self._wrong_type(odd[0])
        if len(fitting) > 1:
            fitting.sort(key=lambda t: not self._has(*(g for g in TYPES if TYPES[g] == t)))
        if not fitting:
            return NOTHING
        start, stop = "", AFTER_ALL
        for (operator, _), each in zip(condition.bounds, readings):
            at, after = each[fitting[0]]
            if operator in ("$gt", "$gte"):
                start = max(start, after if operator == "$gt" else at)
            else:
                stop = min(stop, after if operator == "$lte" else at)
        if start >= stop:
            return NOTHING
        columns = self.columns(fitting[0], "filters")
        columns += [Column(self.folded, tag) for tag in _ALSO_COMPARED[fitting[0]] & self.tags]
        return _any_of(Keys(column, (), start, stop) for column in columns)

    def with_text(self, condition: Contains | Prefix, unindexed: Keys | None = None) -> Filter:
        """`unindexed` passes the records whose text in this field has no key."""
        columns = [Column(self.folded, tag) for tag in _TEXT_TAGS & self.tags]
        others = () if unindexed is None else (unindexed,)
        if isinstance(condition, Prefix):
            if not (columns or others) and (held := self._types()):
                reason = f"is of type {' or '.join(sorted(held))}, but $prefix tests text"
                raise InvalidRequest("filters", f"{quoted(self.name)} {reason}")
            text = plain_text(condition.text)
            start = (text[:_NARROWING_CHARACTERS] if condition.is_long else text).encode().hex()
            starting = _any_of(Keys(column, (), start, start + AFTER_ALL) for column in columns)
            if not (condition.is_long or others):
                return starting
            return HasText(Or((starting, *others)), self.folded, text, at_start=True)
        equal = self.equal_to(OneOf(self.name, (condition.value,)))
        if not isinstance(condition.value, str):
            return equal
        text = plain_text(condition.value)
        digits = text[:_NARROWING_CHARACTERS].encode().hex()
        holding = (KeysHolding(column, digits) if digits else Keys(column) for column in columns)
        # The text's test comes first: most candidates pass it, and it is the quicker one.
        return Or((HasText(Or((*holding, *others)), self.folded, text, at_start=False), equal))

    def _equal_keys(self, tag: Tag, digits: str) -> list[str]:
        """A bare number equals an amount in any currency, but two currencies differ."""
        if tag != "number":
            return [digits]
        bare, end = digits[: values.NUMBER_DIGITS], digits[values.NUMBER_DIGITS :]
        if not end:
            return [bare, *(bare + unit for unit in self._units)]
        return [digits] if bytes.fromhex(end).isdigit() else [digits, bare]

    def _columns_of(self, value: Value, tag: Tag, digits: str) -> list[Column]:
        """Those that could hold a value that equals this one."""
        if tag == IF_DAY_FIRST and self._has("date") and not self._has(IF_DAY_FIRST):
            raise self._unsettled("filters", quoted(str(value)))
        if tag == "date" and not self._date_reading and not could_be_swapped(int(digits, 16)):
            return [Column(self.folded, tag)]
        if tag in ("number", "date"):
            return self.columns(TYPES[tag], "filters")
        return [Column(self.folded, tag)] if tag in self.tags else []

    def _bounds(self, value: str | float) -> dict[Tag, tuple[str, str]]:
        """For each type that a bound can be read as, its key and the first key after it."""
        tag, digits = self.key(value)
        if tag == IF_DAY_FIRST:
            raise self._unsettled("filters", quoted(str(value)))
        found = {}
        if tag == "number":  # `07` and `$7` are no more than 7, but very long integers stay exact.
            if not _LONG_INTEGER.fullmatch(str(value)):
                digits = digits[: values.NUMBER_DIGITS]
            found[tag] = digits, digits + AFTER_ALL
        if tag == "date":
            found[tag] = digits, digits + AFTER_ALL
        elif isinstance(value, str):
            if moment := before_period(value):
                found["date"] = values.date_digits(moment), values.date_digits(moment + 1)
            found["text"] = values.text_digits(value), values.text_digits(value) + "0"
        return found

    def _check_type(self, value: Value, tag: Tag) -> None:
        """A value that the field could not hold is a mistake, which would silently pass nothing."""
        held = self._types()
        if not held or tag in ("null", values.EMPTY):
            return
        if not isinstance(value, str):
            fits = tag in held or self.folded == "id"
        elif tag == "text" and "number" in held and _MEANT_AS_RANGE.match(value):
            fits = False
        else:
            fits = TYPES[tag] in held or "text" in held or bool(_SPELLINGS & self.tags)
        if not fits:
            raise self._wrong_type(value)

    def _types(self) -> set[Type]:
        return types_of(self.tags) - {"null", "object"}

    def _has(self, *tags: Tag) -> bool:
        """Whether a record that exists has one of them."""
        return not self.tags.isdisjoint(tags) and not self.live_tags.isdisjoint(tags)

    @cached_property
    def _units(self) -> list[str]:
        return [tag.removeprefix(values.UNIT) for tag in self.tags if tag.startswith(values.UNIT)]

    @cached_property
    def _number_reading(self) -> Tag:
        return IF_COMMA if self._has(values.COMMA) and not self._has(values.POINT) else IF_POINT

    @cached_property
    def _date_reading(self) -> Tag | None:
        """What its other dates show comes before the option, which is for all fields."""
        orders = [order for order in (values.DAY_FIRST, values.MONTH_FIRST) if self._has(order)]
        order = orders[0] if len(orders) == 1 else self._given_order
        return order and (IF_DAY_FIRST if order == values.DAY_FIRST else IF_MONTH_FIRST)

    def _unsettled(self, request_field: str, dates: str) -> InvalidRequest:
        return InvalidRequest(
            request_field,
            f"{quoted(self.name)} cannot be compared: {dates} could have the day or the month "
            "first. Write dates as 2024-03-05, or build or index again with "
            f"{option('date_order', 'dmy')} or mdy (in Python, date_order=)",
        )

    def _wrong_type(self, value: Value) -> InvalidRequest:
        held, type_ = self._types(), TYPES[keys_of(value)[0][0]]
        shown = quoted(value) if isinstance(value, str) else json.dumps(value)
        reason = f"is of type {' or '.join(sorted(held))}, but is compared with the {type_} {shown}"
        if "number" in held and type_ == "text":
            name = json.dumps(self.name[:60], ensure_ascii=False)
            reason += f'; write {{{name}: 5}} or {{{name}: {{"$lt": 5}}}}'
        elif "date" in (type_, *held):
            reason += "; write dates as 2024-03-05"
        return InvalidRequest("filters", f"{quoted(self.name)} {reason}")


def _any_of(parts: Iterable[KeyFilter]) -> KeyFilter:
    listed = tuple(parts)
    return listed[0] if len(listed) == 1 else Or(listed)
