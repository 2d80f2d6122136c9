"""What a handler knows of the call that it answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from polyseme_server.rpc.limits import Limits
from polyseme_server.rpc.registry import Registry
from polyseme_server.rpc.status import Abandoned
from polyseme_server.space.space import Space


@dataclass(slots=True)
class Call:
    registry: Registry
    limits: Limits
    space_name: str
    is_active: Callable[[], bool]
    opened: Space | None = None

    @property
    def space(self) -> Space:
        """One version for the whole call."""
        if self.opened is None:
            self.opened = self.registry.space(self.space_name)
        return self.opened

    def checkpoint(self) -> None:
        """Long work calls this now and then: it takes turns, and ends when nobody waits for it."""
        if not self.is_active():
            raise Abandoned("the call was cancelled, or its deadline passed")


# Gives a response or, for a streaming method, yields them. `space_version` is filled in for it.
Handler = Callable[[Call, Any], Any]


@dataclass(frozen=True)
class Service:
    descriptor: ServiceDescriptor
    handlers: Mapping[str, Handler]  # by method name
