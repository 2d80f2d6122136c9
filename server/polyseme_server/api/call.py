"""What a handler knows of the call that it answers."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from time import monotonic
from typing import Any, TypeVar

from google.protobuf.descriptor import ServiceDescriptor

from polyseme_server.api.limits import MEGABYTE, Limits
from polyseme_server.api.registry import Registry
from polyseme_server.api.status import TimedOut
from polyseme_server.errors import InvalidRequest
from polyseme_server.vectors.space.space import Build, Space
from polyseme_server.vectors.space.stored import StoredSpace

# The transport's say in a call, given the bytes that it has claimed and whether a slow step is
# next. It may let other calls go first, and raises once nobody waits for this one.
Pace = Callable[[int, bool], None]
Item = TypeVar("Item")

_CHECKPOINT_SECONDS = 0.001
_FRAMING_BYTES = 10  # at most, around an item of a repeated field


@dataclass(slots=True)
class Call:
    registry: Registry
    limits: Limits
    space_name: str
    pace: Pace
    deadline: float  # on the monotonic clock; waits for a turn or for the caller push it back
    opened: Build | None = None
    seconds: float = 0
    memory: int = 0
    _space: Space | None = None
    _stored: StoredSpace | None = None

    @property
    def space(self) -> Space:
        """As it is at one moment, for the whole call."""
        if self._space is None:
            self._space = self.registry.space(self.space_name).for_one_call()
            self._note_opened(self._space.build)
        return self._space

    @property
    def stored(self) -> StoredSpace:
        """For writing, which need not read the writes before it."""
        if self._stored is None:
            self._stored = self.registry.stored(self.space_name, wait=True)
            self._note_opened(self._stored.build)
        return self._stored

    def spend(self, field: str, *, seconds: float = 0, memory: int = 0) -> None:
        """Before work that grows with the request: its estimated CPU time, and the bytes it holds.

        Both add up over the call, which is refused, naming `field`, once either is over its limit.
        """
        self.seconds += seconds
        self.memory += memory
        if self.seconds > self.limits.call_seconds:
            raise self._over_budget(field, "call_seconds", self.seconds)
        if self.memory > MEGABYTE:
            if self.memory > self.limits.call_megabytes * MEGABYTE:
                raise self._over_budget(field, "call_megabytes", self.memory / MEGABYTE)
            self.checkpoint()  # Calls that need much take turns at having it.

    def checkpoint(self, is_slow: bool = False) -> None:
        """Long work calls this every few milliseconds: here it waits its turn, or is stopped."""
        if (now := monotonic()) > self.deadline:
            excess = self.limits.excess("call_seconds", self.limits.call_seconds + 1)
            raise TimedOut(f"the server stopped this call; ask for less at a time: {excess}")
        self.pace(self.memory, is_slow)
        self.deadline += monotonic() - now

    def paced(self, items: Iterable[Item]) -> Iterator[Item]:
        """The items, with a checkpoint now and then. One for each would outweigh quick work."""
        due = 0.0
        for item in items:
            if monotonic() >= due:
                self.checkpoint()
                due = monotonic() + _CHECKPOINT_SECONDS
            yield item

    def before_slow_step(self) -> None:
        """Before work that has no checkpoints, such as a model's pass. It joins the long calls."""
        self.checkpoint(is_slow=True)

    def in_replies(
        self, items: Iterable[Item], size: Callable[[Item], int]
    ) -> Iterator[list[Item]]:
        """The items in one list or more, each for one message of a stream.

        `size` estimates an item's bytes. A large one goes alone, so it may fill a whole message.
        """
        some: list[Item] = []
        taken, room = 0, self.limits.streamed_bytes
        for item in items:
            needed = size(item) + _FRAMING_BYTES
            if some and taken + needed > room:
                yield some
                self.checkpoint()
                some, taken = [], 0
            some.append(item)
            taken += needed
        yield some

    def was_replaced(self) -> bool:
        """Whether the space has another version by now than the one that this call opened."""
        if self.opened is None:
            return False
        self.checkpoint()
        return self.opened is not self.registry.stored(self.space_name, wait=True).build

    def _note_opened(self, build: Build) -> None:
        """A call that named no space stays with this one, even if another is created meanwhile."""
        self.opened, self.space_name = build, build.name

    def _over_budget(self, field: str, limit: str, needed: float) -> InvalidRequest:
        excess = self.limits.excess(limit, math.ceil(needed))
        return InvalidRequest(field, f"ask for less at a time: an estimated {excess}")


# Gives a response or, for a streaming method, yields them. `space_version` is filled in for it.
# A method that takes a stream of requests has `queries` in each, and `answers` in its responses.
# Its handler answers the first queries of one request, and is called anew for any others.
Handler = Callable[[Call, Any], Any]


@dataclass(frozen=True)
class Joint:
    """How a method answers several callers' requests for one space in a single step."""

    suits: Callable[[Any], bool]  # Only a request that is sure to be quick may hold others up.
    # For each request its response, or the error that it would have met alone.
    handler: Callable[[Call, list[Any]], list[Any]]


@dataclass(frozen=True)
class Service:
    descriptor: ServiceDescriptor
    handlers: Mapping[str, Handler]  # by method name
    joint: Mapping[str, Joint] = field(default_factory=dict)  # likewise
