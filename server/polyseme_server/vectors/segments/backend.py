"""Where a space's shards are served and built: on this machine, unless `cluster/` is used."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from polyseme_server.storage.array_file import release_pages
from polyseme_server.storage.files import Checkpoint
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.segments.built import BuiltSegment
from polyseme_server.vectors.segments.segment import Built, ShardState
from polyseme_server.vectors.segments.shards import Question, ShardedSegment, ShardSet

Result = TypeVar("Result")

_KEPT_MOMENTS = 4  # Calls that overlap, or come from several workers, have seen different writes.


class Backend:
    """This machine."""

    address: str | None = None  # of a cluster

    def __init__(self, *, reads_once: bool = False) -> None:
        """`reads_once` is for going through all entries: the vectors read do not stay in memory."""
        self._reads_once = reads_once

    def open(self, folder: Folder) -> Built:
        if not folder.shard_count():
            return BuiltSegment(folder)
        return ShardedSegment(folder, self.shards(folder))

    def shards(self, folder: Folder) -> ShardSet:
        return _LocalShards(folder, self._reads_once)

    def run(
        self, jobs: Sequence[Callable[[Checkpoint], Result]], checkpoint: Checkpoint
    ) -> list[Result]:
        """A job can be pickled, and may be run twice. Here they take turns, each on all cores."""
        return [job(checkpoint) for job in jobs]


LOCAL = Backend()
READING_ONCE = Backend(reads_once=True)


class Shard:
    """One shard, as it is at the last few moments that it was asked about.

    Rows are only ever hidden, in the order of the one write log, so their count names a moment.
    """

    def __init__(self, folder: Folder) -> None:
        folder.check()  # before FAISS or a kernel reads a byte
        self.folder = folder
        self.built = BuiltSegment(folder)
        self._moments: dict[int, BuiltSegment] = {}

    def recall(self, hidden_count: int) -> BuiltSegment | None:
        return self._moments.get(hidden_count) if hidden_count else self.built

    def hiding(self, ranks: np.ndarray) -> BuiltSegment:
        if not (segment := self.recall(len(ranks))):
            segment = self.built.hiding(ranks, np.zeros(len(ranks), np.bool_))
            moments = [*self._moments.items(), (len(ranks), segment)]
            self._moments = dict(moments[-_KEPT_MOMENTS:])
        return segment

    def inspect(self) -> None:
        self.built.inspect()
        self.folder.check_again()


class _LocalShards:
    side_by_side, step_seconds = BuiltSegment.side_by_side, BuiltSegment.step_seconds

    def __init__(self, folder: Folder, reads_once: bool) -> None:
        self._shards = [Shard(folder.shard(n)) for n in range(folder.shard_count())]
        self._reads_once = reads_once

    def ask(self, questions: Mapping[int, Question]) -> list[Any]:
        answers = []
        for number, question in questions.items():
            segment = self._shards[number].hiding(question.hidden)
            answers.append(question.put_to(segment))
            if self._reads_once:
                release_pages(segment.matrix.vectors)
        return answers

    def states(self) -> list[ShardState]:
        return [ShardState(shard.built.size, 1, 1) for shard in self._shards]

    def inspect(self) -> None:
        for shard in self._shards:
            shard.inspect()

    def touch_pages(self) -> None:
        for shard in self._shards:
            shard.built.touch_pages()
