"""How common terms are, in a sample of the documents.

Comparing documents needs that for thousands of terms at a time, and the engine tells it for one.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from polyseme_server.documents.hashes import BUCKETS, concatenated
from polyseme_server.storage.files import sync

SAMPLE_SIZE = 2000  # documents

_COUNT = np.dtype("<u2")


def write_frequencies(path: Path, sample: Sequence[bytes]) -> None:
    """Of each document's hashes: their number, then pairs of a bucket and how many have it."""
    hashes, starts = concatenated(list(sample))
    owners = np.arange(len(sample)).repeat(np.diff(starts))
    counts = np.bincount(np.unique(owners * BUCKETS + hashes % BUCKETS) % BUCKETS)
    shared = np.flatnonzero(counts > 1)
    pairs = np.column_stack([shared, counts[shared]])
    path.unlink(missing_ok=True)  # An earlier version may share the file.
    path.write_bytes(np.append(len(sample), pairs).astype(_COUNT).tobytes())
    sync(path)


def bucket_idfs(stored: bytes) -> np.ndarray:
    """(BUCKETS,) from what the file holds."""
    numbers = np.frombuffer(stored, _COUNT)
    size, (buckets, counts) = int(numbers[0]), numbers[1:].reshape(-1, 2).T
    idfs = np.full(BUCKETS, np.log((size + 1) / 1.5), np.float32)
    idfs[buckets] = np.log((size + 1) / (counts + 0.5))
    return idfs
