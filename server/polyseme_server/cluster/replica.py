"""What runs in an actor: one replica of one shard."""

import pickle
import threading
import time
from functools import partial

import numpy as np
import ray

from polyseme_server.cluster.node import keep_to_own_cores
from polyseme_server.compute.parallel import keep_libraries_serial
from polyseme_server.errors import StoreError
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.segments.backend import Shard
from polyseme_server.vectors.segments.built import BuiltSegment
from polyseme_server.vectors.segments.plan import Goal, Nearest, Plan, TopOfDimension, TopOfSense
from polyseme_server.vectors.segments.shards import Question
from polyseme_server.vectors.space.follower import INSPECTION_SECONDS

READY, OPENING = "ready", "it is opening"  # Any other state says what is wrong with its files.
NEEDS_HIDDEN = "send the hidden ranks"


def message(question: bytes, hidden: int | np.ndarray) -> bytes:
    """With the hidden ranks, or their count. Ray passes one run of bytes quicker than objects."""
    return pickle.dumps((question, hidden))


class Replica:
    """It starts from the shared folder and is told the rest, so a restart loses nothing."""

    def __init__(self, folder: Folder) -> None:
        keep_to_own_cores()
        self._folder = folder
        self._shard: Shard | None = None
        self._state = OPENING
        self._inspecting = threading.Lock()
        threading.Thread(target=self._keep_inspecting, daemon=True).start()

    @ray.method(concurrency_group="state")  # so that it is answered however busy the actor is
    def state(self) -> str:
        return self._state

    def answer(self, sent: bytes) -> bytes | str:
        """Pickled, or a text that says why there is no answer."""
        if self._state == READY:
            with self._inspecting:  # We would read the files that are in doubt.
                pass
        if not self._shard or self._state != READY:
            return self._state
        question, hidden = pickle.loads(sent)
        segment = (
            self._shard.recall(hidden) if isinstance(hidden, int) else self._shard.hiding(hidden)
        )
        if segment is None:
            return NEEDS_HIDDEN
        keep_libraries_serial()
        return pickle.dumps(Question(*pickle.loads(question)).put_to(segment))

    def _keep_inspecting(self) -> None:
        keep_libraries_serial()
        while True:
            with self._inspecting:
                try:
                    if self._shard is None:
                        _warm_up((shard := Shard(self._folder)).built, self._folder)
                        self._shard = shard
                    self._shard.inspect()
                    self._state = READY
                except Exception as error:  # This thread must go on, and the server tells of it.
                    self._state = str(error) if isinstance(error, StoreError) else repr(error)
            time.sleep(INSPECTION_SECONDS)


def _warm_up(segment: BuiltSegment, folder: Folder) -> None:
    """Compile the kernels and map the pages, since the server's own warm-up meets one replica."""
    width = segment.matrix.width
    vector = np.full(width, width**-0.5)
    nearest = partial(Nearest, vector, metric=segment.matrix.metric)
    goals: list[Goal] = [nearest(), nearest(exact=True), TopOfDimension(0)]
    goals += [nearest(np.arange(width))] + [TopOfSense(0)] * bool(folder.info["senses"])
    segment.search([Plan(goal, 100) for goal in goals])
    segment.search([Plan(goals[0], 10, allowed=segment.ranks(1000))])
    segment.touch_pages()
