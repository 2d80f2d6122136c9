"""Long calls take turns, a few at a time.

A thread that wants the GIL waits for every other that does. With dozens of long calls running at
once, a quick call or a health check would take seconds.
"""

import threading
from collections.abc import Callable
from time import thread_time

_FREE_SECONDS = 0.01  # of a call's own CPU time, before it counts as long
_TURN_SECONDS = 0.05
_PATIENCE_SECONDS = 0.25  # between looks at whether a waiting call is still wanted


class Line:
    """The first `width` calls in line may run."""

    def __init__(self, width: int) -> None:
        self._width = width
        self._tickets: list[threading.Event] = []
        self._lock = threading.Lock()

    def join(self) -> threading.Event:
        ticket = threading.Event()
        with self._lock:
            self._tickets.append(ticket)
            self._call_up()
        return ticket

    def leave(self, ticket: threading.Event) -> None:
        with self._lock:
            self._tickets.remove(ticket)
            self._call_up()

    def _call_up(self) -> None:
        for ticket in self._tickets[: self._width]:
            ticket.set()


class Turn:
    """One call's place in the line."""

    __slots__ = ("_ends", "_is_active", "_line", "_ticket")

    def __init__(self, line: Line, is_active: Callable[[], bool]) -> None:
        self._line = line
        self._is_active = is_active
        self._ticket: threading.Event | None = None
        self._ends: float | None = None

    def go_on(self) -> bool:
        """Wait for the next turn if this one is used up. False once nobody waits for the call."""
        if self._ends is None:
            self._ends = thread_time() + _FREE_SECONDS
        elif thread_time() >= self._ends:
            self.end()
            self._ticket = self._line.join()
            while not self._ticket.wait(_PATIENCE_SECONDS) and self._is_active():
                pass
            self._ends = thread_time() + _TURN_SECONDS
        return self._is_active()

    def end(self) -> None:
        if self._ticket:
            self._line.leave(self._ticket)
            self._ticket, self._ends = None, 0.0
