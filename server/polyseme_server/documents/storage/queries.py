"""Combining the engine's queries. Each has a form for tantivy, and one for recent.py."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tantivy import Occur
from tantivy import Query as Committed

from polyseme_server.documents.storage.engine_files import POSITION
from polyseme_server.documents.storage.recent import Recent, Scores, in_all, in_any


@dataclass(slots=True)
class Query:
    """The same question for both parts of an index."""

    committed: Committed
    recent: Callable[[Recent], Scores]


def all_of(*queries: Query) -> Query:
    """Without any, every document. The engine's own "all" would give the list of spellings too."""
    if not queries:
        return Query(Committed.exists_query(POSITION), lambda recent: recent.where(bool))
    if len(queries) == 1:
        return queries[0]
    return Query(
        Committed.boolean_query([(Occur.Must, query.committed) for query in queries]),
        lambda recent: in_all([query.recent(recent) for query in queries]),
    )


def any_of(queries: Sequence[Query]) -> Query:
    """Scores add up."""
    if len(queries) == 1:
        return queries[0]
    parts = [(Occur.Should, query.committed) for query in queries]
    return Query(
        Committed.boolean_query(parts) if parts else Committed.empty_query(),
        lambda recent: in_any([query.recent(recent) for query in queries], 1),
    )


def best_of(queries: Sequence[Query], others: float = 0.0) -> Query:
    """Scores as the best query, plus a share of the others."""
    if len(queries) <= 1:
        return any_of(queries)
    return Query(
        Committed.disjunction_max_query([query.committed for query in queries], others),
        lambda recent: in_any([query.recent(recent) for query in queries], others),
    )


def none_of(query: Query) -> Query:
    return without(all_of(), query)


def without(query: Query, unwanted: Query) -> Query:
    def scores(recent: Recent) -> Scores:
        found, others = query.recent(recent), unwanted.recent(recent)
        return {position: found[position] for position in found.keys() - others}

    parts = [(Occur.Must, query.committed), (Occur.MustNot, unwanted.committed)]
    return Query(Committed.boolean_query(parts), scores)


def lifted(query: Query, extras: Sequence[Query]) -> Query:
    """The documents of the query, with the scores of the extras added."""

    def scores(recent: Recent) -> Scores:
        found = query.recent(recent)
        more = any_of(extras).recent(recent) if found else {}
        return {position: score + more.get(position, 0) for position, score in found.items()}

    if not extras:
        return query
    optional = [(Occur.Should, extra.committed) for extra in extras]
    return Query(Committed.boolean_query([(Occur.Must, query.committed), *optional]), scores)


def scoring(query: Query, score: float) -> Query:
    return Query(
        Committed.const_score_query(query.committed, score),
        lambda recent: dict.fromkeys(query.recent(recent), score),
    )


def within(query: Query, limit: Query | None) -> Query:
    return query if limit is None else all_of(query, scoring(limit, 0))
