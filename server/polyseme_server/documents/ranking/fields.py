"""Ordering and counting matches by the values of their fields."""

import itertools
import math
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable

from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.engine import Engine, Found
from polyseme_server.documents.storage.engine_files import SAMPLED
from polyseme_server.documents.storage.queries import Query, any_of, within, without
from polyseme_server.fields.filters import Column, Keys, Or
from polyseme_server.fields.schema import Field
from polyseme_server.fields.values import AFTER_ALL, SPELLED, Key, Value, value_of

First = Callable[[Query, int], Found]  # A query's first documents. It orders those with one value.

_MOST_KEYS = 60_000  # that the engine gives at once
_LEAST_SAMPLE = 30
_NEAR = 256  # documents before a page. Listing their keys costs less than another guess.
_MOST_GUESSES = 4


def sorted_page(
    collection: Collection, query: Query, sort: str, offset: int, k: int, first: First
) -> Found:
    """Each type in its turn, and then the documents without a value."""
    index, field = collection.engine, collection.schema.field(sort.removeprefix("-"), "sort")
    total = index.count(query)
    page: dict[int, float] = {}
    for columns in field.sorted_columns():
        if len(page) < k:
            offset = _Order(index, columns, sort.startswith("-")).fill(
                page, k, query, offset, first
            )
            query = without(query, _holding(index, columns))
    if len(page) < k:
        page.update(_pairs(first(query, offset + k - len(page)))[offset:])
    return Found([*page], [*page.values()], total)


class _Order:
    """Documents by their keys of one type. One with several stands at its first."""

    def __init__(self, index: Engine, columns: list[Column], falling: bool) -> None:
        self._index, self._columns, self._falling = index, columns, falling

    def fill(self, page: dict[int, float], k: int, query: Query, offset: int, first: First) -> int:
        """Add positions with their scores until the page has k. Gives the rest of the offset."""
        rest, offset = self._skip(query, offset)  # without the documents that are passed
        while True:
            size = offset + k - len(page)
            keys, counts = self._first_keys(rest, size)
            # A list is counted under each of its keys, so these have at most `offset` documents.
            passed = bisect_right(list(itertools.accumulate(counts)), offset)
            if passed:
                before = self._up_to(keys[passed - 1])
                count = self._index.count(within(rest, before))
                rest, offset = without(query, before), offset - count
                if count < sum(counts[:passed]):  # Lists: the page may start many keys further.
                    continue
            seen: set[int] = set()
            for key in keys[passed:]:
                having = _holding(self._index, self._columns, among=(key,))
                most = offset + k - len(page) + len(seen)
                found = _pairs(first(within(rest, having), most))
                new = [pair for pair in found if pair[0] not in seen]
                seen.update(position for position, _ in new)
                page.update(new[offset : offset + k - len(page)])
                offset = max(offset - len(new), 0)
                if len(page) == k:
                    return offset
            if len(keys) < size:
                return offset
            rest = without(query, self._up_to(keys[-1]))

    def _skip(self, query: Query, offset: int) -> tuple[Query, int]:
        """The query without most of the documents before the offset, and what is left of that.

        Listing keys is slow and counting is quick. So a sample of the documents suggests a key that
        lies a little before the offset, and each count corrects the guess.
        """
        rest, left, guess = query, offset, offset // SAMPLED
        if guess < _LEAST_SAMPLE:
            return rest, left
        sample = within(query, self._index.sample())
        keys, counts = self._first_keys(sample, guess + 2 * math.isqrt(guess))
        ends, tried = list(itertools.accumulate(counts)), {0}
        while left > _NEAR and len(tried) <= _MOST_GUESSES:
            passed = bisect_right(ends, guess - _NEAR // SAMPLED // 2)
            if passed in tried:
                break
            tried.add(passed)
            before = self._up_to(keys[passed - 1])
            short = offset - self._index.count(within(query, before))
            if 0 <= short < left:
                rest, left = without(query, before), short
            guess = ends[passed - 1] + short // SAMPLED
        return rest, left

    def _first_keys(self, query: Query, size: int) -> tuple[list[str], list[int]]:
        """With their counts."""
        pairs = self._index.outermost(query, self._columns[0], size, self._falling)
        for column in self._columns[1:]:
            more = self._index.outermost(query, column, size, self._falling)
            merged = Counter(dict(pairs)) + Counter(dict(more))
            pairs = sorted(merged.items(), reverse=self._falling)
        return [key for key, _ in pairs[:size]], [count for _, count in pairs[:size]]

    def _up_to(self, key: str) -> Query:
        start, stop = (key, AFTER_ALL) if self._falling else ("", key + "0")
        return _holding(self._index, self._columns, start=start, stop=stop)


def facet(collection: Collection, query: Query, name: str, size: int) -> list[tuple[Value, int]]:
    """Commonest first. Values that are equal count together, under their commonest spelling."""
    index, field = collection.engine, collection.schema.field(name, "facets")
    counts: Counter[Key] = Counter()
    columns = field.counted_columns()
    for tag, own in columns.items():
        for column in own:
            found = index.commonest(query, column, size if len(own) == 1 else _MOST_KEYS)
            for digits, count in sorted(found):
                if (tag, digits) in counts:  # A list may have it in two spellings.
                    count = index.count(within(query, _holding(index, own, (digits,))))
                counts[tag, digits] = count
    commonest = dict(counts.most_common(size))
    spellings: dict[Key, Value] = {}
    if SPELLED in field.tags:
        wanted = {tag: tuple(digits for own, digits in commonest if own == tag) for tag in columns}
        having = [_holding(index, columns[tag], wanted[tag]) for tag in columns if wanted[tag]]
        shown = query if len(commonest) < size else within(query, any_of(having))
        spellings = _spellings(index, field, shown, commonest)
    return [(spellings.get(key) or value_of(key), count) for key, count in commonest.items()]


def _spellings(
    index: Engine, field: Field, query: Query, counts: dict[Key, int]
) -> dict[Key, Value]:
    """For the keys that are more often written as text than as JSON's numbers and booleans."""
    size = min(20 * len(counts), _MOST_KEYS)
    written: dict[Key, Counter[str]] = {}
    for digits, count in index.commonest(query, Column(field.folded, SPELLED), size + 1):
        text = str(value_of(("text", digits)))
        written.setdefault(field.key(text), Counter())[text] = count
    return {
        key: max(sorted(texts), key=texts.__getitem__)
        for key, texts in written.items()
        if key in counts and 2 * texts.total() > counts[key]
    }


def _holding(
    index: Engine,
    columns: Iterable[Column],
    among: tuple[str, ...] = (),
    start: str = "",
    stop: str = AFTER_ALL,
) -> Query:
    return index.passing(Or(tuple(Keys(column, among, start, stop) for column in columns)))


def _pairs(found: Found) -> list[tuple[int, float]]:
    return list(zip(found.positions, found.scores))
