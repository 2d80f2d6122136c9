"""One hit for each value of a field."""

from collections.abc import Callable

from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.engine import Engine, Found
from polyseme_server.documents.storage.queries import Query, any_of, none_of, without
from polyseme_server.fields.filters import Column, Keys, Or
from polyseme_server.fields.groups import group_keys, in_groups
from polyseme_server.fields.schema import Field
from polyseme_server.fields.values import Key

# Given a query that leaves out what was shown, and a count: at least so many of the best matches
# within it, in order, unless there are no more. The first time there is nothing to leave out.
Ranked = Callable[[Query | None, int], Found]

_MOST_SPARE = 1000  # documents that a round reads beyond the hits that are missing
_MOST_COUNTED = 20_000  # Listing more keys would take longer than the search.


def grouped_page(
    collection: Collection, query: Query, name: str, offset: int, k: int, ranked: Ranked
) -> Found:
    """The page of the query's matches without those that share a value with a better hit.

    Each round leaves out the groups that have a hit, so a large group is not read to its end.
    """
    index, field = collection.engine, collection.schema.field(name, "group_by")
    hits: dict[int, float] = {}
    shown: set[Key] = set()
    others, wanted, spare = None, offset + k, 10
    while True:
        found = ranked(others, wanted - len(hits) + spare)
        documents = collection.ids_and_fields(found.positions)
        for position, score, (id_, fields) in zip(found.positions, found.scores, documents):
            keys = group_keys(field, fields | {"id": id_})
            if shown.isdisjoint(keys):
                hits[position] = score
                shown |= keys
            if len(hits) > wanted:
                break
        if len(hits) > wanted or len(found.positions) >= found.total:
            break
        taken = any_of([index.passing(in_groups(field, shown)), index.at([*hits])])
        others, spare = none_of(taken), min(2 * spare, _MOST_SPARE)
    total = len(hits)
    if total > wanted:  # There are further pages.
        total = max(total, _count_groups(index, field, query))
    return Found([*hits][offset:wanted], [*hits.values()][offset:wanted], total)


def _count_groups(index: Engine, field: Field, query: Query) -> int:
    """The different values among the matches, and the matches without one."""
    by_tag = [own for tag, own in field.counted_columns().items() if tag != "null"]
    having = index.passing(Or(tuple(Keys(column) for own in by_tag for column in own)))
    values = sum(_count_keys(index, query, own) for own in by_tag)
    return values + index.count(without(query, having))


def _count_keys(index: Engine, query: Query, columns: list[Column]) -> int:
    """Exactly, unless they are very many."""
    estimate = sum(index.estimate_keys(query, column) for column in columns)
    if estimate > _MOST_COUNTED:
        return estimate
    listed = (index.outermost(query, column, 2 * _MOST_COUNTED, False) for column in columns)
    return len({key for counts in listed for key, _ in counts})
