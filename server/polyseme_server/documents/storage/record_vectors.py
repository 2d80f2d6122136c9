"""The vectors in a document's record.

the caller's own    as they were given, in 32 bits
an encoder's        in 16 bits. A long document has one for each passage, after the passages'
                    places, and its record's `rank` tells how many they are.
"""

from collections.abc import Sequence

import numpy as np

from polyseme_server.documents.passages import Place
from polyseme_server.documents.storage.layout import PRECISION
from polyseme_server.errors import SourceError
from polyseme_server.storage.log import Record

OWN_PRECISION = "<f4"

_OFFSET = np.dtype("<u4")


def own_vector(values: Sequence[float] | np.ndarray, dimensions: int) -> np.ndarray:
    """A vector from the caller, if it suits a collection of so many dimensions."""
    with np.errstate(over="ignore"):
        vector = np.array(values, OWN_PRECISION)
    if len(vector) != dimensions:
        raise SourceError(f"has {len(vector)} values, but the collection's have {dimensions}")
    if not np.isfinite(vector).all():
        raise SourceError("holds NaN, infinity or a number too large for 32 bits")
    return vector


def with_encoded(record: Record, places: Sequence[Place], rows: np.ndarray) -> Record:
    """The record with an encoder's (passages, width) vectors. A short document has one row."""
    data = np.array(places, _OFFSET).tobytes() + rows.astype(PRECISION).tobytes()
    return record._replace(vector=data, rank=len(places))


def encoded_places(vector: bytes, count: int) -> list[Place]:
    """Where the encoder's passages are."""
    offsets = np.frombuffer(vector, _OFFSET, count * len(Place._fields))
    return list(map(Place._make, offsets.reshape(count, -1).tolist()))


def unit_rows(record: Record, *, is_own: bool) -> np.ndarray:
    """(passages or 1, width) in 16 bits. Each has length 1, or is zero."""
    if is_own:
        row = np.frombuffer(record.vector, OWN_PRECISION).astype(np.float64)
        return (row / (np.linalg.norm(row) or 1)).astype(PRECISION)[None]
    start = record.rank * len(Place._fields) * _OFFSET.itemsize
    return np.frombuffer(record.vector, PRECISION, offset=start).reshape(record.rank or 1, -1)
