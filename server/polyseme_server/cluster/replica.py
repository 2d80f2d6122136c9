"""What runs in an actor: one replica of one shard."""

import pickle
import threading
import time
from functools import partial
from typing import Any

import numpy as np
import ray

from polyseme_server.cluster.connections import Endpoint, listen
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


class Replica:
    """It starts from the shared folder and is told the rest, so a restart loses nothing."""

    def __init__(self, folder: Folder) -> None:
        keep_to_own_cores()
        self._folder = folder
        self._shard: Shard | None = None
        self._state = OPENING
        self._inspecting = threading.Lock()
        threading.Thread(target=self._keep_inspecting, daemon=True).start()
        self._endpoint = listen(ray.util.get_node_ip_address(), self._reply)

    def state(self) -> tuple[str, Endpoint]:
        """And where to send questions."""
        return self._state, self._endpoint

    def _reply(self, sent: bytearray) -> bytes:
        try:
            return pickle.dumps(self._answer(*pickle.loads(sent)))
        except Exception as error:  # The server raises it.
            return pickle.dumps((READY, error))

    def _answer(self, asked: bytes, hidden: int | np.ndarray) -> tuple[str, Any]:
        """READY and the answer, or why there is none. `hidden` is the ranks, or their count."""
        if self._state == READY:
            with self._inspecting:  # We would read the files that are in doubt.
                pass
        if not self._shard or self._state != READY:
            return self._state, None
        segment = (
            self._shard.recall(hidden) if isinstance(hidden, int) else self._shard.hiding(hidden)
        )
        if segment is None:
            return NEEDS_HIDDEN, None
        keep_libraries_serial()
        return READY, Question(*pickle.loads(asked)).put_to(segment)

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
