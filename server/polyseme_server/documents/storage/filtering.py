"""The documents that pass a filter."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.queries import Query, all_of, any_of, none_of, within
from polyseme_server.documents.storage.values import CUT
from polyseme_server.fields.filters import (
    Column,
    Filter,
    KeyFilter,
    Keys,
    KeysHolding,
    Reread,
    evaluate,
)
from polyseme_server.fields.rereading import Remembered, record_test
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.storage.log import Record

_READ_AT_ONCE = 256  # documents, between checkpoints
_PLAIN_BYTES = "([1-9a-f][0-9a-f]|0[1-9a-f])*"  # A zero byte ends the plain part of a key.

_remembered: WeakKeyDictionary[Collection, Remembered[Query]] = WeakKeyDictionary()


def passing(
    collection: Collection, tree: Filter, checkpoint: Checkpoint, among: Query | None = None
) -> Query:
    """Only the documents `among` which it looks are read, if any have to be."""
    query = _Queries(collection, checkpoint, among).of(collection.schema.resolve(tree))
    return within(query, among)


def count(collection: Collection, tree: Filter, checkpoint: Checkpoint) -> int:
    return collection.engine.count(passing(collection, tree, checkpoint))


def deletions(collection: Collection, tree: Filter) -> list[Record]:
    """What the log takes to remove them. A writer waits for no turn while it keeps others out."""
    found = positions(collection, passing(collection, tree, keep_going))
    return [Record(collection.log.read(position).key) for position in found]


def positions(collection: Collection, query: Query, expected: int = 1) -> list[int]:
    """Of all the query's documents. Up to `expected` of them take one pass, and more take two."""
    found = collection.engine.earliest(query, expected)
    if found.total > expected:
        found = collection.engine.earliest(query, found.total)
    return found.positions


@dataclass
class _Queries:
    collection: Collection
    checkpoint: Checkpoint
    among: Query | None

    def of(self, tree: KeyFilter) -> Query:
        return evaluate(
            tree,
            self._leaf,
            lambda parts: all_of(*parts),
            lambda parts: any_of([*parts]),
            none_of,
        )

    def _leaf(self, leaf: Keys | KeysHolding | Reread) -> Query:
        if isinstance(leaf, Keys):
            return self.collection.engine.holding(leaf)
        if isinstance(leaf, KeysHolding):
            return self._holding(leaf)
        if self.among is not None:
            return self._reread(leaf)
        return _remembered.setdefault(self.collection, Remembered()).answer(leaf, self._reread)

    def _holding(self, leaf: KeysHolding) -> Query:
        """A pattern walks all the column's keys, which is in vain if most are read anyway."""
        index = self.collection.engine
        having = index.holding(Keys(leaf.column))
        if self.among is not None:
            return having
        cut = within(having, index.holding(Keys(Column(leaf.column.field, CUT))))
        if 2 * index.count(cut) > index.count(having):
            return having
        pattern = f"{_PLAIN_BYTES}{leaf.digits}[0-9a-f]*"
        return any_of([index.matching(leaf.column, pattern), cut])

    def _reread(self, leaf: Reread) -> Query:
        passes, found = record_test(leaf.filter), []
        candidates = positions(self.collection, within(self.of(leaf.candidates), self.among))
        for number, position in enumerate(candidates):
            if number % _READ_AT_ONCE == 0:
                self.checkpoint()
            document = self.collection.read(position)
            if passes(document.fields | {"id": document.id}):
                found.append(position)
        return self.collection.engine.at(found)
