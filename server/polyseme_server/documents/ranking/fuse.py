"""The documents that a vector finds, beside those that have the query's words.

Models differ in the cosine that unrelated texts have: 0.05 for MiniLM, and 0.7 for e5. So what
counts is a *similarity*, which is 0 at that cosine and 1 at a cosine of 1.
"""

from weakref import WeakKeyDictionary

import numpy as np

from polyseme_server.documents.storage import filtering
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.documents.storage.queries import Query, within
from polyseme_server.models.encoder import Encoder
from polyseme_server.storage.files import Checkpoint

_LEAST_SIMILARITY = 0.3  # for a document to match by its vector alone
_TIE = 1e-4
_SPARE = 4  # times as many are asked for, since some are replaced, or passages of one document
_UNRELATED = (
    "The committee will meet again on Tuesday.",
    "Preheat the oven and butter a large dish.",
    "He scored twice in the second half.",
    "Granite weathers slowly in a dry climate.",
    "The quartet was first performed in Vienna.",
    "Add the two fractions and simplify.",
    "She planted tulips along the fence.",
    "The ferry leaves the harbour at dawn.",
)

_backgrounds: WeakKeyDictionary[Encoder, np.ndarray] = WeakKeyDictionary()


class Direction:
    """A query's unit vector, in one collection."""

    def __init__(self, collection: Collection, vector: np.ndarray) -> None:
        assert collection.vectors
        self._collection, self._vectors, self._vector = collection, collection.vectors, vector
        self._unrelated = min(_unrelated_cosine(collection, vector), 1 - 1e-3)
        self.near: dict[int, list[int]] = {}  # by position, the passages that have been found

    def cosines(self, positions: np.ndarray, passages: np.ndarray) -> np.ndarray:
        """Of some passages."""
        return self._vectors.cosines(self._vector, positions, passages)

    def similarities(self, cosines: np.ndarray) -> np.ndarray:
        """From 0 to 1. Below that of unrelated texts, a cosine only breaks ties."""
        above = np.maximum(cosines.astype(np.float64) - self._unrelated, 0)
        return np.asarray(above / (1 - self._unrelated) + _TIE * (1 + cosines))

    def nearest(
        self, passing: Query | None, count: int, checkpoint: Checkpoint, *, only_similar: bool
    ) -> dict[int, float]:
        """The positions and cosines of the closest documents that pass, best first."""
        collection, unrelated = self._collection, self._unrelated
        least = unrelated + _LEAST_SIMILARITY * (1 - unrelated) if only_similar else -np.inf
        found: dict[int, float] = {}
        seen: list[int] = []
        among, rows = None, _SPARE * count
        while True:
            checkpoint()
            close = self._vectors.nearest(self._vector, rows, among, seen)
            close = [each for each in close if each.cosine >= least]
            positions = list({each.position for each in close})
            query = within(collection.engine.at(positions), passing)
            kept = set(filtering.positions(collection, query, len(positions) + 1))
            for cosine, position, passage in close:
                if position in kept and (position in found or len(found) < count):
                    found.setdefault(position, cosine)
                    self.near.setdefault(position, []).append(passage)
            if len(found) == count or len(close) < rows:
                return found
            seen, rows = seen + positions, 2 * rows
            if passing is not None and among is None and len(kept) < len(positions):
                among = filtering.positions(collection, passing)


def _unrelated_cosine(collection: Collection, vector: np.ndarray) -> float:
    """An encoder can be asked. The caller's own vectors show it only in the collection."""
    if encoder := collection.encoder:
        if encoder not in _backgrounds:
            _backgrounds[encoder] = np.mean(list(map(encoder.encode, _UNRELATED)), axis=0)
        return float(_backgrounds[encoder] @ vector)
    assert collection.vectors
    sample = collection.vectors.sample
    return float(np.sort(sample @ vector)[len(sample) // 4]) if len(sample) > 1 else 0.0
