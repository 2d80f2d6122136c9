"""Whether a word's neighbors in a sentence lie in the sense that it has there."""

import numpy as np

from polyseme_server.methods.sparse_coding import unit

_SIZE = 100


class Neighborhoods:
    """Among (words, width) frequent vectors, centred."""

    def __init__(self, frequent: np.ndarray) -> None:
        self._mean = frequent.mean(axis=0)
        self._points = unit(frequent - self._mean)

    def around(self, anchors: np.ndarray, size: int = _SIZE) -> list[int]:
        """The places of the words nearest to the mean of (anchors, width) vectors."""
        closeness = self._points @ unit(anchors - self._mean).mean(axis=0)
        return np.argsort(-closeness)[:size].tolist()
