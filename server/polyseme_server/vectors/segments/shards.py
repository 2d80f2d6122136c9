"""A space's shards as one segment. It has all the keys, and asks the shards for everything else."""

import copy
from collections import ChainMap, Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from polyseme_server.fields.filters import Column, KeyFilter
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.key_table import MISSING
from polyseme_server.storage.matrix import Projection, Scale
from polyseme_server.storage.stored_subsets import StoredSubsets
from polyseme_server.vectors.segments.keyed import KeyedRows
from polyseme_server.vectors.segments.plan import Plan, Ranked, merge
from polyseme_server.vectors.segments.segment import Segment, ShardState

_NO_RANKS = np.empty(0, np.int64)
_KEPT_VALUES = 4_000_000  # by one call
_LEAST_KEPT_VALUES = 100  # A small array takes as much room as so many.
_SENT_FIELDS = 2 << 20  # characters that a shard sends with one answer. The rest are asked for.
_KEPT_FIELDS = 32 << 20  # by one call
_FIELDS_AT_ONCE = 16  # entries, whose fields may each be large
_LEAST_FIELDS = 100  # Short ones take as much room as so many characters.


class Question(NamedTuple):
    method: str | Callable[..., Any]  # of a segment, or a function that is given one first
    arguments: tuple[Any, ...]
    hidden: np.ndarray = _NO_RANKS  # the shard's ranks that writes have replaced or deleted

    def put_to(self, segment: Segment) -> Any:
        if isinstance(self.method, str):
            return getattr(segment, self.method)(*self.arguments)
        return self.method(segment, *self.arguments)


class ShardSet(Protocol):
    """The shards of one version, wherever they are. Besides `ask`, it is as `Built` has it."""

    side_by_side: int
    step_seconds: float

    def ask(self, questions: Mapping[int, Question]) -> list[Any]:
        """By shard. Gives every answer, in that order, or raises."""

    def states(self) -> list[ShardState]: ...

    def inspect(self) -> None: ...

    def touch_pages(self) -> None: ...


class Subset(NamedTuple):
    """Each shard has its own index for it."""

    view: Projection


class ShardedSegment(KeyedRows):
    def __init__(self, folder: Folder, shards: ShardSet) -> None:
        super().__init__(folder)
        self._shards = shards
        self.side_by_side, self.step_seconds = shards.side_by_side, shards.step_seconds
        self.subsets = StoredSubsets(folder, partial(_open_subset, Scale(folder)))
        self._width: int = folder.info["dimensions"]
        self._most_kept = _KEPT_VALUES // max(self._width, _LEAST_KEPT_VALUES)
        self._hidden = [_NO_RANKS] * folder.shard_count()
        self._kept: dict[str, dict[int, Any]] = {}  # by method, what it gave for each rank
        self._kept_characters = 0  # of fields

    def for_one_call(self) -> Self:
        """The same, but it asks only once for an entry's vector or code.

        The fields of a search's hits come with its answer, if the plan says that they are wanted.
        """
        other = copy.copy(self)
        other._kept = {"vectors": {}, "codes": {}, "fields": {}}
        return other

    def expect(self, ranks: Callable[[], np.ndarray]) -> None:
        """One round trip fetches them."""
        known = np.setdiff1d(ranks(), [MISSING])[: self._most_kept]
        self.vectors(known[self.holds(known)])

    def hiding(self, ranks: np.ndarray, deleted: np.ndarray) -> Self:
        other = super().hiding(ranks, deleted)
        if other is not self:
            ranks = ranks[self.holds(ranks)]
            other._hidden = self._hidden.copy()
            for number, places in self._holders(ranks).items():
                other._hidden[number] = np.concatenate([self._hidden[number], ranks[places]])
        return other

    def vectors(self, ranks: np.ndarray) -> np.ndarray:
        if self._kept and 0 < len(ranks) <= self._most_kept:
            return np.array(self._listed("vectors", ranks))
        vectors = np.empty((len(ranks), self._width), np.float32)
        for places, found in self._read("vectors", ranks):
            vectors[places] = found
        return vectors

    def scores(self, ranks: np.ndarray, query: np.ndarray) -> np.ndarray:
        scores = np.empty(len(ranks), np.float32)
        for places, found in self._read("scores", ranks, query):
            scores[places] = found
        return scores

    def fields(self, ranks: np.ndarray) -> list[str]:
        return self._listed("fields", ranks, keep=False)

    def codes(self, ranks: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        return self._listed("codes", ranks)

    def passing(self, tree: KeyFilter | None, start: int, most: int) -> np.ndarray:
        if tree is None:
            return self._held_from(start, most)
        return np.sort(np.concatenate(self._ask_all("passing", tree, start, most)))[:most]

    def count(self, tree: KeyFilter) -> int:
        return sum(self._ask_all("count", tree))

    def columns_in_use(self, columns: Sequence[Column]) -> list[Column]:
        return list({each for some in self._ask_all("columns_in_use", columns) for each in some})

    def commonest(self, column: Column, size: int) -> dict[str, int]:
        return sum(map(Counter, self._ask_all("commonest", column, size)), Counter())

    def search(self, plans: Sequence[Plan]) -> list[Ranked]:
        if self._kept and any(plan.with_fields for plan in plans):
            answers, sent = zip(*self._ask_all(_search_with_fields, plans))
            found = list(map(merge, plans, zip(*answers)))
            self._keep_fields(found, ChainMap(*sent))
            return found
        return list(map(merge, plans, zip(*self._ask_all("search", plans))))

    def shard_states(self) -> list[ShardState]:
        return self._shards.states()

    def inspect(self) -> None:
        self.subsets.close_damaged()
        self._shards.inspect()

    def touch_pages(self) -> None:
        self._shards.touch_pages()

    def _keep_fields(self, found: list[Ranked], sent: Mapping[int, str]) -> None:
        if self._kept_characters > _KEPT_FIELDS:  # Those of earlier searches have been read.
            self._kept["fields"], self._kept_characters = {}, 0
        fields = {rank: sent[rank] for each in found for rank in each.ranks if rank in sent}
        self._kept["fields"].update(fields)
        self._kept_characters += _room(fields.values())

    def _ask_all(self, method: str | Callable[..., Any], *arguments: Any) -> list[Any]:
        questions = {n: Question(method, arguments, each) for n, each in enumerate(self._hidden)}
        return self._shards.ask(questions)

    def _holders(self, ranks: np.ndarray) -> dict[int, np.ndarray]:
        """Each shard that has some of the entries, with their places among `ranks`."""
        numbers = self._own_rows(ranks) % len(self._hidden)
        return {number: np.flatnonzero(numbers == number) for number in set(numbers.tolist())}

    def _read(self, method: str, ranks: np.ndarray, *more: Any) -> list[tuple[np.ndarray, Any]]:
        holders = self._holders(ranks)
        questions = {n: Question(method, (ranks[places], *more)) for n, places in holders.items()}
        return list(zip(holders.values(), self._shards.ask(questions)))

    def _listed(self, method: str, ranks: np.ndarray, *, keep: bool = True) -> list[Any]:
        kept, asked = self._kept.get(method, {}), ranks.tolist()
        items = {rank: kept[rank] for rank in asked if rank in kept}
        if len(others := np.array([rank for rank in dict.fromkeys(asked) if rank not in items])):
            for places, found in self._read(method, others):
                items.update(zip(others[places].tolist(), found))
            if keep and len(kept) + len(others) <= self._most_kept:
                kept.update(items)
        return [items[rank] for rank in asked]


def _search_with_fields(
    segment: Segment, plans: Sequence[Plan]
) -> tuple[list[Ranked], dict[int, str]]:
    """On a shard. Also gives the hits' fields by rank, as many as there is room for."""
    found = segment.search(plans)
    ranks = [rank for plan, each in zip(plans, found) if plan.with_fields for rank in each.ranks]
    fields: dict[int, str] = {}
    room = _SENT_FIELDS
    for start in range(0, len(ranks), _FIELDS_AT_ONCE):
        some = ranks[start : start + _FIELDS_AT_ONCE]
        texts = segment.fields(np.array(some, np.int64))
        room -= _room(texts)
        if room < 0:
            break
        fields.update(zip(some, texts))
    return found, fields


def _room(texts: Collection[str]) -> int:
    return sum(map(len, texts)) + _LEAST_FIELDS * len(texts)


def _open_subset(scale: Scale, folder: Folder) -> Subset:
    return Subset(Projection(scale, np.array(folder.info["dimensions"], np.int64)))
