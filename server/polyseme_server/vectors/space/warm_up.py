"""Doing first what the first callers would wait for: compiling kernels."""

from contextlib import suppress

from polyseme_server.compute.compile_progress import compile_progress
from polyseme_server.errors import UserError
from polyseme_server.vectors.segments.plan import Plan, TopOfDimension
from polyseme_server.vectors.space import dimensions, neighbors, senses
from polyseme_server.vectors.space.contexts import DEFAULT, METHODS
from polyseme_server.vectors.space.neighbors import Query
from polyseme_server.vectors.space.queries import Relation, Remarks
from polyseme_server.vectors.space.space import Space


def warm_up(space: Space) -> None:
    """Run each kind of query once."""
    with compile_progress:
        _run_queries(space)


def _run_queries(space: Space) -> None:
    # numba compiles for the very types that it meets, so these are the space's own words.
    ranks = space.ranks(1000)
    words = space.keys(ranks[space.vectors(ranks).any(axis=1)][-3:])
    if not words:
        return
    word, text = words[0], " ".join(words)
    few = 1000
    queries = [
        Query([(word, 1), (word, 1)]),
        Query([(word, 1)], allow=words),
        Query([(word, 1)], subset=[0], max_rank=few),
        Query([(word, 1)], context=text),
        Query([(word, 1)], context=words[1:]),
        Query([(word, 1)], context=words[1:], method=METHODS["product"], max_rank=few),
    ]
    for query in queries:
        with suppress(UserError):  # Not every space can answer each of these.
            space.search([neighbors.plan(space, query, Remarks())])
    dimensions.score_relation(space, Relation("interchangeable", {"words": words}), Remarks())
    space.search([Plan(TopOfDimension(0), 100, few)])
    if space.model.senses:
        senses.label(space, 0)
        senses.contextualize(space, word, words[1:], DEFAULT, False, Remarks())
