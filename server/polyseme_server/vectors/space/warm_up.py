"""Doing first what the first callers would wait for: compiling kernels, and mapping pages."""

from contextlib import suppress

from polyseme_server.errors import UserError
from polyseme_server.vectors.segments.plan import Plan, TopOfDimension
from polyseme_server.vectors.space import dimensions, neighbors, senses
from polyseme_server.vectors.space.queries import DEFAULT_METHOD, Query, Relation, Remarks
from polyseme_server.vectors.space.space import Space


def warm_up(space: Space) -> None:
    """Run each kind of query once."""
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
        Query([(word, 1)], context=words[1:], method="product", max_rank=few),
    ]
    for query in queries:
        with suppress(UserError):  # Not every space can answer each of these.
            space.search([neighbors.plan(space, query, Remarks())])
    dimensions.score_relation(space, Relation("interchangeable", {"words": words}), Remarks())
    space.search([Plan(TopOfDimension(0), 100, few)])
    if space.model.senses:
        senses.label(space, 0)
        senses.contextualize(space, word, words[1:], DEFAULT_METHOD, False, Remarks())


def prepare_to_serve(space: Space) -> None:
    warm_up(space)
    space.build.built.touch_pages()
