"""Which calls run, which wait, and which are turned away.

gRPC gives each open call a thread, which is always in one of three states:

- *awaiting its caller*, for a request or for a reply to be read. That holds up no other call.
- *queued* for a turn.
- *running*. Only a few run at once: a thread that wants the GIL waits for every other that does.

A call is *long* once it has used up a turn, or from the start if its request is big or it runs a
full language model. Long calls and quick ones each have their own share of the running, so neither
kind waits for the other.
"""

import math
import threading
from collections import Counter
from collections.abc import Callable, Collection
from functools import cached_property
from time import monotonic

import grpc

from polyseme_server.api.limits import MEGABYTE, Limits
from polyseme_server.api.status import Abandoned, Overloaded
from polyseme_server.errors import UserError
from polyseme_server.options import option

TURN_SECONDS = 0.02  # Long enough that changing turns costs little.
BLOCKED_SECONDS = 0.1  # A quick call or a write that runs this long may wait for a disk or a lock.
STALLED_SECONDS = 1.0  # A caller that has not read a reply for this long is not reading.
SILENT_SECONDS = 30.0  # for a request to arrive, or a reply to be read
OVERLOAD_SECONDS = 15.0  # A call that has had no turn by then is not part of a short burst.
MOST_QUICK = 8  # running at once. With fewer, handing turns over slows a busy server down.
MOST_QUEUED = 1024
MOST_AWAITING = 1024
LONG_REQUEST_BYTES = 64 << 10
LARGE_BYTES = 8 * MEGABYTE  # of memory
# How many calls of these kinds may be under way at once. A large one holds its memory between
# turns, and a write may wait for another's lock.
PLACES = {"large": 4, "write": 16}
_WINDOW_BYTES = 65_535  # HTTP/2 lets a reply of this size leave without being read.
_REQUEST_COPIES = 20  # A request's words take this many times its bytes as Python objects.
_REPLY_COPIES = 4  # as a message, as bytes, and in gRPC's buffers


class OpenCall:
    """One call, as its own thread deals with the scheduler."""

    def __init__(self, scheduler: "Scheduler", context: grpc.ServicerContext) -> None:
        self._scheduler = scheduler
        self.context = context
        self.kind: str | None = None  # a key of PLACES
        self.request_bytes = self.claimed_bytes = self.reply_bytes = 0
        self.has_run = self.is_long = self._closes_later = False
        self.since = 0.0  # when it entered its present state
        self.patience = SILENT_SECONDS  # with its caller
        self.woken: threading.Event | None = None
        self.refusal: UserError | None = None

    @cached_property
    def connection(self) -> str:
        return str(self.context.peer())

    @property
    def memory(self) -> int:
        return self.request_bytes + self.claimed_bytes + _REPLY_COPIES * self.reply_bytes

    def await_request(self, *, for_ever: bool = False) -> None:
        self.request_bytes = self.claimed_bytes = self.reply_bytes = 0
        self.kind, self.patience = None, math.inf if for_ever else SILENT_SECONDS
        self._scheduler.await_caller(self)

    def begin(self, request_bytes: int, *, writes: bool) -> None:
        """Wait for a request's first turn."""
        self.request_bytes = request_bytes
        self.has_run, self.is_long = False, request_bytes > LONG_REQUEST_BYTES
        self.kind = "write" if writes else None
        self._scheduler.take_turn(self)

    def pace(self, claimed_bytes: int, is_slow: bool) -> None:
        """A checkpoint. A write never gives way there, as it may hold a lock."""
        self.claimed_bytes = claimed_bytes + _REQUEST_COPIES * self.request_bytes
        if not self.context.is_active():
            raise Abandoned()
        if self.kind == "write":
            return
        if grew := self.kind is None and self.claimed_bytes > LARGE_BYTES:
            self.kind = "large"
        if grew or self.reply_bytes or monotonic() - self.since > TURN_SECONDS:
            self.reply_bytes, self.has_run, self.is_long = 0, True, True
            self._scheduler.take_turn(self)
        elif is_slow and not self.is_long:  # It has done nothing yet, so it may still be refused.
            self.is_long = True
            self._scheduler.take_turn(self)

    def await_reading(self, reply_bytes: int, *, is_last: bool) -> None:
        """Until the next checkpoint or, after a method's only reply, until gRPC has sent it."""
        if is_last:
            if reply_bytes <= _WINDOW_BYTES:
                return
            self.await_request()  # This lets go of all else that it holds.
        self.reply_bytes, self.patience = reply_bytes, SILENT_SECONDS
        self._scheduler.await_caller(self)
        if is_last:  # gRPC holds the reply until it is read, though the call's thread goes on.
            self._closes_later = self.context.add_callback(lambda: self._scheduler.close(self))

    def close(self) -> None:
        if not self._closes_later:
            self._scheduler.close(self)


class Scheduler:
    def __init__(self, limits: Limits, most_long: int) -> None:
        self._limits = limits
        self._most_long = most_long
        self._lock = threading.Lock()
        self._awaiting: set[OpenCall] = set()
        self._queued: set[OpenCall] = set()
        self._running: set[OpenCall] = set()  # up to the limit of concurrent calls
        self._quick: set[OpenCall] = set()  # Of those, the ones that count against each share:
        self._long: set[OpenCall] = set()  # all but the blocked.
        self._placed: set[OpenCall] = set()  # They hold one of the PLACES of their kind.
        self._usage: dict[str, float] = {}  # by connection: seconds lately run while others waited
        self._last_sweep = monotonic()

    def open_calls(self) -> int:
        return len(self._awaiting) + len(self._queued) + len(self._running)

    def unanswered(self) -> set[OpenCall]:
        with self._lock:
            unread = {call for call in self._awaiting if call.reply_bytes}
            return self._queued | self._running | unread

    def await_caller(self, call: OpenCall) -> None:
        with self._lock:
            self._leave_state(call)
            if call.kind is None:
                self._placed.discard(call)
            self._awaiting.add(call)
            if len(self._awaiting) > MOST_AWAITING:
                self._cut_off(_of_busiest_connection(self._awaiting, min))
            self._start_queued()

    def take_turn(self, call: OpenCall) -> None:
        """Return once the call may run."""
        with self._lock:
            self._leave_state(call)
            if not self._queued and self._may_start(call):
                self._start(call)
                return
            woken = call.woken = threading.Event()
            self._queued.add(call)
            self._start_queued()
            if not call.has_run:
                self._refuse_excess()
        woken.wait()
        if call.refusal:
            raise call.refusal

    def close(self, call: OpenCall) -> None:
        with self._lock:
            self._leave_state(call)
            self._placed.discard(call)
            self._start_queued()

    def sweep(self) -> None:
        """Everything that depends on time passing. Call it many times a second."""
        with self._lock:
            now = monotonic()
            blocked = {call for call in self._running if now - call.since > BLOCKED_SECONDS}
            self._quick -= blocked
            self._long -= {call for call in blocked if call.kind == "write"}
            self._sweep_queued(now)
            self._sweep_awaiting(now)
            kept = 0.5 ** (now - self._last_sweep)  # Each second halves a connection's usage.
            self._usage = {name: kept * used for name, used in self._usage.items() if used > 1e-4}
            self._last_sweep = now
            self._start_queued()

    def _leave_state(self, call: OpenCall) -> None:
        now = monotonic()
        if call in self._running:
            self._running.remove(call)
            self._quick.discard(call)
            self._long.discard(call)
            if self._queued:
                used = self._usage.get(call.connection, 0)
                self._usage[call.connection] = used + now - call.since
        else:
            self._awaiting.discard(call)
        call.since = now

    def _may_start(self, call: OpenCall) -> bool:
        if len(self._running) >= self._limits.concurrent_calls:
            return False
        if call.is_long:
            return len(self._long) < self._most_long and self._has_place(call)
        return len(self._quick) < MOST_QUICK and self._has_place(call)

    def _has_place(self, call: OpenCall) -> bool:
        if call.kind is None or call in self._placed:
            return True
        return sum(other.kind == call.kind for other in self._placed) < PLACES[call.kind]

    def _start(self, call: OpenCall) -> None:
        call.since = monotonic()
        self._running.add(call)
        (self._long if call.is_long else self._quick).add(call)
        if call.kind:
            self._placed.add(call)

    def _start_queued(self) -> None:
        """First the calls of whichever connection has run the least, then the oldest."""
        while self._queued and (ready := list(filter(self._may_start, self._queued))):
            first = min(ready, key=lambda call: (self._usage.get(call.connection, 0), call.since))
            self._start(first)
            self._wake(first)

    def _wake(self, call: OpenCall, refusal: UserError | None = None) -> None:
        assert call.woken
        self._queued.remove(call)
        call.refusal = refusal
        call.woken.set()

    def _refuse_excess(self) -> None:
        """Only calls that have not begun are refused, and first those of whoever sent the most."""
        new = {call for call in self._queued if not call.has_run}
        while new and (len(self._queued) > MOST_QUEUED or self._hold_too_much(new)):
            new.remove(call := _of_busiest_connection(new, max))
            self._wake(call, _overloaded("its queue is full"))

    def _sweep_queued(self, now: float) -> None:
        for call in list(self._queued):
            if not call.context.is_active():
                self._wake(call, Abandoned())
            elif not call.has_run and now - call.since > OVERLOAD_SECONDS:
                self._wake(call, _overloaded(f"this call waited {OVERLOAD_SECONDS:g} s"))

    def _sweep_awaiting(self, now: float) -> None:
        stalled = set()
        for call in list(self._awaiting):
            if now - call.since > call.patience:
                self._cut_off(call)
            elif call.reply_bytes and now - call.since > STALLED_SECONDS:
                self._placed.discard(call)
                stalled.add(call)
        while self._hold_too_much(stalled):
            stalled.remove(call := _of_busiest_connection(stalled, min))
            self._cut_off(call)

    def _hold_too_much(self, calls: Collection[OpenCall]) -> bool:
        """Waiting calls may hold together as much as one may alone."""
        held = sum(call.memory for call in calls)
        return len(calls) > 1 and held > self._limits.call_megabytes * MEGABYTE

    def _cut_off(self, call: OpenCall) -> None:
        """Its thread waits inside gRPC, so it can be cancelled but not given a reason."""
        self._awaiting.remove(call)
        call.context.cancel()


def _of_busiest_connection(calls: Collection[OpenCall], pick: Callable[..., OpenCall]) -> OpenCall:
    """`min` picks its oldest, and `max` its newest."""
    ((connection, _),) = Counter(call.connection for call in calls).most_common(1)
    own = (call for call in calls if call.connection == connection)
    return pick(own, key=lambda call: call.since)


def _overloaded(sign: str) -> Overloaded:
    return Overloaded(
        f"the server is overloaded: {sign}; try again later, or add {option('workers')}"
    )
