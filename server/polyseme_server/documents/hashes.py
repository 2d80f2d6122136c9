"""Terms as 32-bit hashes, so that a text's terms make an array."""

import zlib
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from polyseme_server.documents.text.analyzer import analyzer

HASH = np.dtype("<u4")
BUCKETS = 1 << 16  # Statistics of terms are kept by the remainder of their hashes.

_REMEMBERED_CHUNKS = 200_000
_LONGEST_REMEMBERED = 30


def term_hash(term: str) -> int:
    """It is part of the stored format."""
    return zlib.crc32(term.encode())


class Hasher(dict[str, bytes]):
    """For one language. It remembers the chunks that it has seen. Threads may share it."""

    def __init__(self, chunk_terms: Callable[[str], Sequence[str]]) -> None:
        self._terms = chunk_terms

    def __missing__(self, chunk: str) -> bytes:
        hashes = b"".join([term_hash(term).to_bytes(4, "little") for term in self._terms(chunk)])
        if len(chunk) <= _LONGEST_REMEMBERED:
            if len(self) >= _REMEMBERED_CHUNKS:
                self.clear()
            self[chunk] = hashes
        return hashes

    def of(self, text: str) -> bytes:
        """The hashes of its terms, in order."""
        return b"".join(map(self.__getitem__, text.split()))


@cache
def hasher(language: str) -> Hasher:
    """The one that the process shares."""
    return Hasher(analyzer(language).terms.__getitem__)


def concatenated(texts: list[bytes]) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of several texts in one array, and (texts + 1,) where each text's start."""
    starts = np.cumsum([0, *map(len, texts)]) // HASH.itemsize
    return np.frombuffer(b"".join(texts), HASH), starts
