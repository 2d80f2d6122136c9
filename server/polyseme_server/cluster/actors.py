"""A version's shards as the gRPC server sees them: who is ready, and asking until one answers."""

import itertools
import logging
import pickle
import threading
import time
import weakref
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
import ray
from ray.exceptions import GetTimeoutError, RayError

from polyseme_server.cluster.connections import Connection, Endpoint, connect
from polyseme_server.cluster.keeper import KEEPER
from polyseme_server.cluster.replica import NEEDS_HIDDEN, OPENING, READY
from polyseme_server.errors import SpaceFailed, StoreError, quoted
from polyseme_server.storage.folder import Folder
from polyseme_server.vectors.segments.segment import ShardState
from polyseme_server.vectors.segments.shards import Question

_log = logging.getLogger(__name__)

_WATCH_SECONDS = 0.5
_LATE_SECONDS = 2  # A node that is cut off closes no connection: it only stops answering.
_LOST_SECONDS = 15
_PLACING_SECONDS = 120
_UNPLACED, _LOST = "Ray has not started it", "its actor or its node is gone"


class _NotAwaited(Exception):
    """A silent replica is late or lost by now."""


class _Link:
    """To one replica."""

    def __init__(self, actor: Any, facts: dict[str, Any]) -> None:
        self.actor = actor
        self.state, self.is_late = _UNPLACED, False
        self.idle: list[Connection] = []  # Each is used by one question at a time.
        self._endpoint: Endpoint | None = None
        self._facts = facts
        self._ping()

    def watch(self) -> None:
        """It never waits."""
        try:
            state, endpoint = ray.get(self._asked, timeout=0)
            if endpoint != self._endpoint:  # It has been restarted.
                self._endpoint = endpoint
                self.idle.clear()
            self.note(state)
        except GetTimeoutError:
            waited = time.monotonic() - self._asked_at
            self.is_late = waited > _LATE_SECONDS
            if waited > _LOST_SECONDS and self.state != _UNPLACED:
                self.note(_LOST)
            return
        except RayError:
            self.note(_LOST)
        self.is_late = False
        self._ping()

    def take_connection(self) -> Connection:
        try:
            return self.idle.pop()
        except IndexError:
            assert self._endpoint
            return connect(self._endpoint)

    def note(self, state: str) -> None:
        if state != self.state and self.state == READY:
            _log.warning("a replica is not answering", extra=self._facts | {"reason": state})
        self.state = state

    def _ping(self) -> None:
        self._asked, self._asked_at = self.actor.state.remote(), time.monotonic()


class RemoteShards:
    step_seconds = 4.0  # A step takes no core here, and each waits for the slowest shard.

    def __init__(self, folder: Folder, call_seconds: float) -> None:
        """Returns once the shards are ready, so a version is taken up on all of them or on none."""
        self._folder, self._call_seconds = folder, call_seconds
        self._turns = [itertools.count() for _ in range(folder.shard_count())]
        cores = int(ray.cluster_resources().get("CPU", 0))
        self.side_by_side = max(1, min(folder.shard_count(), cores))
        self._keeper = ray.get_actor(KEEPER)
        self._links: list[list[_Link]] = []  # by shard
        self._renewal: Any = None
        self._link_up()
        self._await_ready()
        # It ends when no call has this version any more, and the keeper then retires the actors.
        threading.Thread(target=_keep_watching, args=[weakref.ref(self)], daemon=True).start()

    def ask(self, questions: Mapping[int, Question]) -> list[Any]:
        deadline = time.monotonic() + self._call_seconds
        exchanges, last, asked = [], None, b""
        for number, (method, arguments, hidden) in questions.items():
            if arguments is not last:  # All shards get the same plans.
                last, asked = arguments, pickle.dumps((method, arguments))
            exchanges.append(exchange := self._exchange(number, asked, hidden, deadline))
            next(exchange)
        return list(map(next, exchanges))

    def states(self) -> list[ShardState]:
        return [
            ShardState(info["size"], len(links), sum(link.state == READY for link in links))
            for info, links in zip(self._folder.info["shards"], self._links)
        ]

    def inspect(self) -> None:
        """Each replica checks its own files."""

    def touch_pages(self) -> None:
        """Each replica did, as it opened."""

    def watch(self) -> None:
        for links in self._links:
            for link in links:
                link.watch()
        with suppress(GetTimeoutError):
            if not ray.get(self._renewal, timeout=0):  # The keeper has been restarted.
                self._link_up()
            self._renewal = self._keeper.renew.remote(str(self._folder.directory))

    def _link_up(self) -> None:
        actors = ray.get(self._keeper.actors.remote(self._folder), timeout=_PLACING_SECONDS)
        self._links = [
            [_Link(actor, {"space": self._folder.path.name, "shard": number}) for actor in replicas]
            for number, replicas in enumerate(actors)
        ]
        self._renewal = self._keeper.renew.remote(str(self._folder.directory))

    def _await_ready(self) -> None:
        """Checking large files takes as long as it takes. Finding room for an actor may not."""
        deadline = time.monotonic() + _PLACING_SECONDS
        while True:
            self.watch()
            awaited = {OPENING, _UNPLACED, _LOST} if time.monotonic() < deadline else {OPENING}
            if not any(link.state in awaited for links in self._links for link in links):
                break
            time.sleep(_WATCH_SECONDS / 5)
        for number, links in enumerate(self._links):
            if not self._usable(number):
                raise StoreError(
                    f"shard {number} of {self._folder.path} did not start: {links[0].state}. "
                    "Every node needs Polyseme, the folder at that path, and memory for its shards"
                )

    def _usable(self, number: int) -> list[_Link]:
        ready = [link for link in self._links[number] if link.state == READY]
        return [link for link in ready if not link.is_late] or ready

    def _exchange(
        self, number: int, asked: bytes, hidden: np.ndarray, deadline: float
    ) -> Iterator[Any]:
        """Yields once the question is on its way, so that the shards work at the same time.

        Then it yields the answer, for which it asks other replicas if it has to.
        """
        has_paused = False
        while links := self._usable(number):
            link = links[next(self._turns[number]) % len(links)]
            checkpoint = partial(self._check_awaited, number, link, deadline)
            connection = None
            try:
                connection = link.take_connection()
                connection.send(pickle.dumps((asked, len(hidden))), checkpoint)
                if not has_paused:
                    has_paused = True
                    yield None
                state, answer = pickle.loads(connection.receive(checkpoint))
                if state == NEEDS_HIDDEN:  # After a write or a restart; otherwise they stay here.
                    connection.send(pickle.dumps((asked, hidden)), checkpoint)
                    state, answer = pickle.loads(connection.receive(checkpoint))
            except _NotAwaited:
                continue
            except OSError:
                # One that has lain idle may have been dropped on the way, so a new one is tried.
                link.idle.clear()
                if not (connection and connection.is_proven):
                    link.note(_LOST)
                continue
            link.idle.append(connection)
            if state != READY:
                link.note(state)
            elif isinstance(answer, Exception):
                raise answer
            else:
                yield answer
                return
        raise self._unavailable(number, "no replica is ready")

    def _check_awaited(self, number: int, link: _Link, deadline: float) -> None:
        if time.monotonic() > deadline:
            raise self._unavailable(number, "it did not answer in time")
        if link not in self._usable(number):
            raise _NotAwaited

    def _unavailable(self, number: int, reason: str) -> SpaceFailed:
        name = quoted(self._folder.path.name)
        return SpaceFailed(f"shard {number} of space {name} is unavailable: {reason}")


def _keep_watching(watched: weakref.ref[RemoteShards]) -> None:
    while ray.is_initialized() and (shards := watched()):
        try:
            shards.watch()
        except RayError as error:
            _log.warning("the shards could not be watched", extra={"reason": str(error)})
        del shards
        time.sleep(_WATCH_SECONDS)
