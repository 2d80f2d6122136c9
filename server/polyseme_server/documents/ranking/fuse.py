"""The documents that an encoder finds, beside those that have the query's words."""

import numpy as np
from tantivy import Query

from polyseme_server.documents.storage import engine
from polyseme_server.documents.storage.collection import Collection

_LEAST_COSINE = 0.3  # Unrelated texts reach about 0.2 under models such as MiniLM.
_SPARE = 4  # times as many are asked for, since some are replaced or fail the filter


def nearest(
    collection: Collection, vector: np.ndarray, passing: Query | None, count: int
) -> list[int]:
    """The positions of the closest documents that pass."""
    index, vectors = collection.engine, collection.vectors
    assert vectors

    def close(found: dict[int, float]) -> list[int]:
        return [position for position, cosine in found.items() if cosine >= _LEAST_COSINE]

    near = close(vectors.nearest(vector, _SPARE * count, None))
    kept = set(index.earliest(engine.within(index.at(near), passing), len(near) + 1).positions)
    if len(kept) >= count or len(near) < _SPARE * count:
        return [position for position in near if position in kept][:count]
    every = engine.all_of() if passing is None else passing
    return close(
        vectors.nearest(vector, count, index.earliest(every, index.count(every) + 1).positions)
    )
