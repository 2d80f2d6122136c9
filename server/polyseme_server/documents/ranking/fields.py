"""Ordering and counting matches by the values of their fields."""

from collections.abc import Callable

from tantivy import Query

from polyseme_server.documents.storage import engine
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.engine import Found
from polyseme_server.documents.storage.values import Column, value_of
from polyseme_server.fields.filters import Value


def sorted_by(
    collection: Collection,
    query: Query,
    sort: str,
    count: int,
    first: Callable[[Query, int], Found],
) -> Found:
    """`first` gives a query's first documents, and so orders those that have one value."""
    index, fields = collection.engine, collection.fields
    path = fields.path(sort.removeprefix("-"), "sort")
    kind: Column = "text" if "text" in fields.counts[path] else "json"
    column = fields.column(path, "number" if fields.is_numeric(path) else kind)
    order = {"_key": "desc" if sort.startswith("-") else "asc"}
    scores: dict[int, float] = {}  # A document with several values stays at its first.
    done, size = 0, count
    while len(scores) < count and (keys := [*index.counts(query, column, size, order)][done:]):
        for key in keys:
            found = first(engine.within(query, index.holding(column, [key])), count)
            scores |= {p: s for p, s in zip(found.positions, found.scores) if p not in scores}
            if len(scores) >= count:
                break
        if (done := done + len(keys)) < size:
            break
        size *= 2
    if len(scores) < count:
        found = first(engine.within(query, engine.none_of(index.holding_any(column))), count)
        scores.update(zip(found.positions, found.scores))
    return Found([*scores][:count], [*scores.values()][:count], index.count(query))


def facet(collection: Collection, query: Query, name: str, size: int) -> list[tuple[Value, int]]:
    """Commonest first."""
    fields, counts = collection.fields, []
    path = fields.path(name, "facets")
    kinds: tuple[Column, ...] = ("text", "json")
    for kind in kinds:
        found = collection.engine.counts(query, fields.column(path, kind), size, {"_count": "desc"})
        counts += [(value_of(key, kind), count) for key, count in sorted(found.items())]
    return sorted(counts, key=lambda pair: -pair[1])[:size]
