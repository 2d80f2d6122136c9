"""A gRPC call that stays open both ways. It is opened when it is needed, and again once it is cut.

gRPC's deadline is for a whole call, and ours is for each response. So we keep the time ourselves.
"""

import asyncio
import math
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from time import monotonic
from typing import Any, Protocol

import grpc

from polyseme.errors import DeadlineError


class Exchanging(Protocol):
    def exchange(self, request: Any, deadline: float) -> Any:
        """Send the request, unless it is None, and give the next response."""

    def close(self) -> None: ...


class Duplex:
    def __init__(self, start: Callable[..., Any], timeout: float) -> None:
        self._start = start
        self._call: Any = None
        self._outbox: SimpleQueue[Any] = SimpleQueue()
        self._deadline = math.inf
        self._closed = threading.Event()
        name = "polyseme-deadline"
        threading.Thread(target=self._keep_time, args=[timeout], name=name, daemon=True).start()

    def exchange(self, request: Any, deadline: float) -> Any:
        if request is not None:
            if self._call is None or self._call.done():
                self._outbox.put(None)
                self._outbox = SimpleQueue()
                self._call = self._start(iter(self._outbox.get, None))
            self._outbox.put(request)
        self._deadline = deadline  # After a failure it stays, for the next attempt.
        try:
            response = next(self._call)
        except grpc.RpcError:
            if monotonic() >= deadline:
                raise _too_late() from None
            raise
        self._deadline = math.inf
        return response

    def close(self) -> None:
        self._closed.set()
        self._outbox.put(None)
        if self._call is not None:
            self._call.cancel()

    def _keep_time(self, timeout: float) -> None:
        """A deadline is set at least `timeout` ahead, so sleeping that long misses none."""
        longest = min(max(timeout, 0.001), threading.TIMEOUT_MAX)
        while not self._closed.wait(min(max(self._deadline - monotonic(), 0.001), longest)):
            if monotonic() >= self._deadline:
                self._call.cancel()


class AsyncDuplex:
    def __init__(self, start: Callable[..., Any]) -> None:
        self._start = start
        self._call: Any = None

    async def exchange(self, request: Any, deadline: float) -> Any:
        try:
            async with asyncio.timeout(deadline - monotonic()):
                if request is not None:
                    if self._call is None or self._call.done():
                        self._call = self._start()
                    await self._write(request)
                return await self._call.read()
        except TimeoutError:
            raise _too_late() from None

    async def _write(self, request: Any) -> None:
        with suppress(asyncio.InvalidStateError):  # The call has ended, and reading tells why.
            await self._call.write(request)

    def close(self) -> None:
        if self._call is not None:
            self._call.cancel()


def _too_late() -> DeadlineError:
    return DeadlineError(grpc.StatusCode.DEADLINE_EXCEEDED, "Deadline Exceeded")
