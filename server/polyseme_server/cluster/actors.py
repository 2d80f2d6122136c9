"""A version's shards as the gRPC server sees them: who is ready, and asking until one answers."""

import itertools
import logging
import pickle
import threading
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import ray
from ray.exceptions import GetTimeoutError, RayError, RayTaskError

from polyseme_server.cluster.keeper import KEEPER
from polyseme_server.cluster.replica import NEEDS_HIDDEN, OPENING, READY, message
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


class _Link:
    """To one replica."""

    def __init__(self, actor: Any, facts: dict[str, Any]) -> None:
        self.actor = actor
        self.state, self.is_late = _UNPLACED, False
        self._facts = facts
        self._ping()

    def watch(self) -> None:
        """It never waits."""
        try:
            self.note(ray.get(self._asked, timeout=0))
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
        sent, last, question = [], None, b""
        for number, (method, arguments, hidden) in questions.items():
            if arguments is not last:  # All shards get the same plans.
                last, question = arguments, pickle.dumps((method, arguments))
            sent.append((number, question, hidden, self._send(number, question, hidden)))
        with suppress(RayError):  # Most often all answer, and one wait costs less than several.
            replies = ray.get([pending for *_, (_, pending) in sent], timeout=_WATCH_SECONDS)
            if all(isinstance(reply, bytes) for reply in replies):
                return list(map(pickle.loads, replies))
        return [pickle.loads(self._await(*each, deadline)) for each in sent]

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

    def _send(self, number: int, question: bytes, hidden: np.ndarray) -> tuple[_Link, Any]:
        if not (links := self._usable(number)):
            raise self._unavailable(number, "no replica is ready")
        link = links[next(self._turns[number]) % len(links)]
        return link, link.actor.answer.remote(message(question, len(hidden)))

    def _await(
        self,
        number: int,
        question: bytes,
        hidden: np.ndarray,
        sent: tuple[_Link, Any],
        deadline: float,
    ) -> bytes:
        link, pending = sent
        while True:
            try:
                reply = ray.get(pending, timeout=_WATCH_SECONDS)
            except GetTimeoutError:
                if time.monotonic() > deadline:
                    raise self._unavailable(number, "it did not answer in time") from None
                if link in self._usable(number):
                    continue
            except RayTaskError as error:
                raise error.cause from error
            except RayError:
                link.note(_LOST)
            else:
                if isinstance(reply, bytes):
                    return reply
                if reply == NEEDS_HIDDEN:  # After a write or a restart; otherwise they stay here.
                    pending = link.actor.answer.remote(message(question, hidden))
                    continue
                link.note(reply)
            link, pending = self._send(number, question, hidden)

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
