"""Running each kind of query once, so that no caller waits for a kernel to compile or load."""

from contextlib import suppress

import numpy as np

from polyseme_server.errors import UserError
from polyseme_server.indexes.selection import Selection
from polyseme_server.space import dimensions, neighbors, senses
from polyseme_server.space.queries import Method, Notes, Query, Relation
from polyseme_server.space.space import Space


def warm_up(space: Space) -> None:
    # numba compiles for the very types that it meets, so these are the space's own words.
    words = space.vocabulary.words(np.flatnonzero(space.matrix.norms[:1000])[-3:].tolist())
    if not words:
        return
    word, text = words[0], " ".join(words)
    few = min(space.matrix.size, 1000)
    queries = [
        Query([(word, 1), (word, 1)]),
        Query([(word, 1)], subset=[0], max_rank=few),
        Query([(word, 1)], context=text),
        Query([(word, 1)], context=words[1:]),
        Query([(word, 1)], context=words[1:], method=Method.PRODUCT, max_rank=few),
    ]
    for query in queries:
        with suppress(UserError):  # Not every space can answer each of these.
            neighbors.run(space, neighbors.plan(space, query))
    dimensions.score_relation(space, Relation("interchangeable", {"words": words}), Notes())
    dimensions.top_words(space, [0], [], False, Selection(100, few), lambda: None)
    if space.senses:
        senses.label(space, 0)
        senses.contextualize(space, word, words[1:], Method.DEFAULT, False, Notes())
