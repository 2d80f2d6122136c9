"""Doing first what the first callers would wait for: compiling kernels, and mapping pages."""

import mmap
from contextlib import suppress

import numpy as np

from polyseme_server.errors import UserError
from polyseme_server.indexes.ivf import Ivf
from polyseme_server.indexes.selection import Selection
from polyseme_server.space import dimensions, neighbors, senses
from polyseme_server.space.queries import Method, Notes, Query, Relation
from polyseme_server.space.space import Space


def warm_up(space: Space) -> None:
    """Run each kind of query once."""
    # numba compiles for the very types that it meets, so these are the space's own words.
    words = space.vocabulary.words(np.flatnonzero(space.matrix.norms[:1000])[-3:].tolist())
    if not words:
        return
    word, text = words[0], " ".join(words)
    few = min(space.matrix.size, 1000)
    queries = [
        Query([(word, 1), (word, 1)]),
        Query([(word, 1)], allow=words),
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


def touch_pages(space: Space) -> None:
    """Read a byte of each page that searches jump to, or the first thousands would fault on them.

    The pages are the file cache's, shared by all workers.
    """
    arrays = [space.matrix.vectors, space.matrix.columns]
    if isinstance(lists := space.index.structure, Ivf):
        arrays.append(lists.mapped_bytes())
    for array in arrays:
        array.reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].max()
