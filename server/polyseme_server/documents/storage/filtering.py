"""The documents that pass a filter."""

from tantivy import Query

from polyseme_server.documents.storage import engine
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.fields.filters import Filter
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.storage.log import Record


def passing(
    collection: Collection, tree: Filter, checkpoint: Checkpoint, among: Query | None = None
) -> Query:
    return engine.within(collection.engine.passing(collection.schema.resolve(tree)), among)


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
