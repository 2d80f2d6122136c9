"""What a handler knows of the call that it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from time import monotonic
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from polyseme_server.errors import InvalidRequest
from polyseme_server.rpc.limits import MEGABYTE, Limits
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.status import TimedOut
from polyseme_server.space.space import Build, Space
from polyseme_server.space.stored import StoredSpace

# The transport's say in a call, given the bytes that it has claimed. It may let other calls go
# first, and raises once nobody waits for this one.
Pace = Callable[[int], None]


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
            self._space = self.registry.space(self.space_name)
            self.opened = self._space.build
        return self._space

    @property
    def stored(self) -> StoredSpace:
        """For writing, which need not read the writes before it."""
        if self._stored is None:
            self._stored = self.registry.stored(self.space_name, wait=True)
            self.opened = self._stored.build
        return self._stored

    def spend(self, field: str, *, seconds: float = 0, memory: int = 0) -> None:
        """Before work that grows with the request: its estimated CPU time, and the bytes it holds.

        Both add up over the call, which is refused, naming `field`, once either is over its limit.
        """
        self.seconds += seconds
        self.memory += memory
        for name, needed in (
            ("call_seconds", self.seconds),
            ("call_megabytes", self.memory / MEGABYTE),
        ):
            if needed > getattr(self.limits, name):
                excess = self.limits.excess(name, int(needed) + 1)
                raise InvalidRequest(field, f"ask for less at a time: an estimated {excess}")
        if memory:
            self.checkpoint()

    def checkpoint(self) -> None:
        """Long work calls this every few milliseconds: here it waits its turn, or is stopped."""
        if (now := monotonic()) > self.deadline:
            excess = self.limits.excess("call_seconds", self.limits.call_seconds + 1)
            raise TimedOut(f"the server stopped this call; ask for less at a time: {excess}")
        self.pace(self.memory)
        self.deadline += monotonic() - now


# Gives a response or, for a streaming method, yields them. `space_version` is filled in for it.
# A method that takes a stream of requests is called anew for each.
Handler = Callable[[Call, Any], Any]


@dataclass(frozen=True)
class Service:
    descriptor: ServiceDescriptor
    handlers: Mapping[str, Handler]  # by method name
