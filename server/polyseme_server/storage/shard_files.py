"""Entries dealt out to shards like cards: row r of the space is row r // N of shard r % N.

So shards are equal in size, and each is a fair sample of the whole, frequent words included. The
keys and ranks of all rows stay together, beside the model.
"""

import itertools
import shutil
from collections.abc import Iterable
from contextlib import ExitStack

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.storage.entries import Entries
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft
from polyseme_server.storage.texts import write_texts
from polyseme_server.storage.vocabulary import write_vocabulary


def deal_entries(
    draft: Draft, batches: Iterable[Entries], precision: DTypeLike, count: int
) -> None:
    """As `write_entries`, but a shard gets only its vectors and the text of its fields."""
    first = next(batches := iter(batches))
    shards = [draft.shard(number) for number in range(count)]
    with ExitStack() as files:
        vocabulary = files.enter_context(write_vocabulary(draft))
        ranks = files.enter_context(draft.stream("ranks", np.int64))
        shape = first.vectors.shape[1:]
        vectors = [files.enter_context(each.stream("vectors", precision, shape)) for each in shards]
        fields = [files.enter_context(write_texts(each, "fields")) for each in shards]
        for batch in itertools.chain([first], batches):
            for number in range(count):
                own = slice((number - vocabulary.size) % count, None, count)
                vectors[number].append(batch.vectors[own])
                fields[number].add(batch.fields[own])
            vocabulary.add(batch.keys, batch.aliases)
            ranks.append(batch.ranks)
    for empty in shards[vocabulary.size :]:
        shutil.rmtree(empty.directory)


class DealtVectors:
    """Reads like the one matrix. A file is mapped only while it is read, so no pages add up."""

    def __init__(self, data: Data) -> None:
        self._shards = [data.shard(number) for number in range(data.shard_count())]
        first = self._shards[0].array("vectors")
        self.dtype = first.dtype
        self.shape = len(data.array("ranks")), first.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: slice | np.ndarray) -> np.ndarray:
        if isinstance(rows, slice):
            rows = np.arange(*rows.indices(len(self)))
        own_rows, holders = np.divmod(rows, len(self._shards))
        found = np.empty((len(rows), self.shape[1]), self.dtype)
        for number, shard in enumerate(self._shards):
            found[holders == number] = shard.array("vectors")[own_rows[holders == number]]
        return found


Vectors = np.ndarray | DealtVectors  # (size, width)


def all_vectors(data: Data) -> Vectors:
    return DealtVectors(data) if data.shard_count() else data.array("vectors")
