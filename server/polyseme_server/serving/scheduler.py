"""Which calls run, which wait, and which are turned away.

gRPC gives each open call a thread, which is always in one of three states:

- *awaiting its caller*, for a request or for a reply to be read. That holds up no other call.
- *queued* for a turn.
- *running*. Only a few run at once: a thread that wants the GIL waits for every other that does.

A call is *long* once it has used up a turn, or from the start if its request is big or it runs a
full language model. Long calls and quick ones each have their own share of the running, so neither
kind waits for the other.

Calls of one *group* can be answered together, at far less cost for each. Few of a group start at
once, and each that does takes along those that are queued.
"""

import heapq
import math
import threading
from collections import Counter, defaultdict
from collections.abc import Callable, Collection
from operator import attrgetter
from queue import SimpleQueue
from time import monotonic, sleep
from typing import Any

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
MOST_BUSY = 4  # long calls running at once, or calls of a group: more would wait for the GIL.
MOST_TAKEN_ALONG = 31
CROWD = 3  # calls that arrive while one awaits its request
GATHERING_SECONDS = 1e-4  # for the calls that gRPC has already received to reach the queue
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

# What a call needs in order to start: whether it is long, the kind of place, and its group.
Needs = tuple[bool, str | None, str | None]


class OpenCall:
    """One call, as its own thread deals with the scheduler."""

    def __init__(self, scheduler: "Scheduler", context: grpc.ServicerContext) -> None:
        self._scheduler = scheduler
        self.context = context
        self.kind: str | None = None  # a key of PLACES
        self.group: str | None = None
        self.job: Any = None  # for the call of its group that takes it along
        self.request_bytes = self.claimed_bytes = self.reply_bytes = 0
        self.has_run = self.is_long = self.is_taken_along = self._closes_later = False
        self.arrival = 0  # its number, among all that have awaited their callers
        self.since = 0.0  # when it entered its present state
        self.sharers = 1  # the calls, itself among them, that its present turn is charged to
        self.patience = SILENT_SECONDS  # with its caller
        self.woken: SimpleQueue[UserError | None] = SimpleQueue()  # by its refusal, if it has one
        self._connection = ""

    @property
    def connection(self) -> str:
        self._connection = self._connection or str(self.context.peer())
        return self._connection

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

    def begin_in_group(self, request_bytes: int, group: str, job: Any) -> list["OpenCall"]:
        """As `begin`, or until another call has done its job.

        It gives the calls that it takes along. They wait until it calls their `go_on`.
        """
        self.request_bytes, self.group, self.job = request_bytes, group, job
        self._scheduler.take_turn(self)
        return [] if self.is_taken_along else self._scheduler.take_along(self)

    def go_on(self) -> None:
        self.woken.put(None)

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
            self.reply_bytes, self.has_run, self.is_long, self.group = 0, True, True, None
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
    def __init__(self, limits: Limits, cores: int) -> None:
        self._limits = limits
        self._most_long = min(max(cores, 2), MOST_BUSY)
        self._most_of_group = min(cores, MOST_BUSY)
        self._most_bytes = limits.call_megabytes * MEGABYTE
        self._lock = threading.Lock()
        self._awaiting: set[OpenCall] = set()
        self._queued: dict[OpenCall, Needs] = {}
        self._queues: dict[Needs, set[OpenCall]] = defaultdict(set)  # the same; none is empty
        self._queued_bytes = 0
        self._running: set[OpenCall] = set()  # up to the limit of concurrent calls
        self._quick: set[OpenCall] = set()  # Of those, the ones that count against each share:
        self._long: set[OpenCall] = set()  # all but the blocked, and those taken along.
        self._placed: set[OpenCall] = set()  # They hold one of the PLACES of their kind.
        self._usage: dict[str, float] = {}  # by connection: seconds lately run while others waited
        self._arrivals = 0
        self._last_sweep = monotonic()

    def open_calls(self) -> int:
        return len(self._awaiting) + len(self._queued) + len(self._running)

    def unanswered(self) -> set[OpenCall]:
        with self._lock:
            unread = {call for call in self._awaiting if call.reply_bytes}
            return {*self._queued, *self._running, *unread}

    def await_caller(self, call: OpenCall) -> None:
        with self._lock:
            self._leave_state(call)
            if call.kind is None:
                self._placed.discard(call)
            self._awaiting.add(call)
            call.arrival = self._arrivals = self._arrivals + 1
            if len(self._awaiting) > MOST_AWAITING:
                self._cut_off(_of_busiest_connection(self._awaiting, min))
            self._start_queued()

    def take_turn(self, call: OpenCall) -> None:
        """Return once the call may run."""
        with self._lock:
            self._leave_state(call)
            needs = call.is_long, None if call in self._placed else call.kind, call.group
            if not self._queued and self._may_start(needs):
                self._start(call)
                return
            self._queued[call] = needs
            self._queues[needs].add(call)
            self._queued_bytes += call.memory
            self._start_queued()
            if not call.has_run:
                self._refuse_excess()
        if refusal := call.woken.get():
            raise refusal

    def take_along(self, call: OpenCall) -> list[OpenCall]:
        """The first queued calls of a running one's group. They then count as running too."""
        needs = False, None, call.group
        if needs in self._queues or self._arrivals - call.arrival >= CROWD:
            self._let_gather(needs)
        if needs not in self._queues:
            return []
        with self._lock:
            room = min(self._limits.concurrent_calls - len(self._running), MOST_TAKEN_ALONG)
            others = list(self._queues.get(needs, ()))
            if len(others) > room:
                others = heapq.nsmallest(room, others, self._order)
            call.sharers, now = 1 + len(others), monotonic()
            for other in others:
                self._unqueue(other)
                other.since, other.sharers, other.is_taken_along = now, call.sharers, True
            self._running.update(others)
        return others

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

    def _let_gather(self, needs: Needs) -> None:
        """Wait for as long as the queue keeps growing."""
        before = -1
        while before < (count := len(self._queues.get(needs, ()))) < MOST_TAKEN_ALONG:
            before = count
            sleep(GATHERING_SECONDS)

    def _leave_state(self, call: OpenCall) -> None:
        now = monotonic()
        if call in self._running:
            self._running.remove(call)
            self._quick.discard(call)
            self._long.discard(call)
            if self._queued:
                used = self._usage.get(call.connection, 0)
                self._usage[call.connection] = used + (now - call.since) / call.sharers
            call.sharers = 1
        else:
            self._awaiting.discard(call)
        call.since = now

    def _may_start(self, needs: Needs) -> bool:
        is_long, kind, group = needs
        if len(self._running) >= self._limits.concurrent_calls:
            return False
        if kind and [call.kind for call in self._placed].count(kind) >= PLACES[kind]:
            return False
        if is_long:
            return len(self._long) < self._most_long
        if group is not None and self._group_count(group) >= self._most_of_group:
            return False
        return len(self._quick) < MOST_QUICK

    def _group_count(self, group: str) -> int:
        return [call.group for call in self._quick].count(group)

    def _start(self, call: OpenCall) -> None:
        call.since = monotonic()
        self._running.add(call)
        (self._long if call.is_long else self._quick).add(call)
        if call.kind:
            self._placed.add(call)

    def _start_queued(self) -> None:
        while self._queues and (ready := list(filter(self._may_start, self._queues))):
            first = min(map(self._first, ready), key=self._order)
            self._start(first)
            self._wake(first)

    def _first(self, needs: Needs) -> OpenCall:
        """Of a group the oldest will do, as it takes the others along in their order."""
        order = self._order if needs[2] is None else attrgetter("since")
        return min(self._queues[needs], key=order)

    def _order(self, call: OpenCall) -> tuple[float, float]:
        """First the calls of whichever connection has run the least, then the oldest."""
        return self._usage.get(call.connection, 0), call.since

    def _unqueue(self, call: OpenCall) -> None:
        needs = self._queued.pop(call)
        self._queued_bytes -= call.memory
        self._queues[needs].remove(call)
        if not self._queues[needs]:
            del self._queues[needs]

    def _wake(self, call: OpenCall, refusal: UserError | None = None) -> None:
        self._unqueue(call)
        call.woken.put(refusal)

    def _refuse_excess(self) -> None:
        """Only calls that have not begun are refused, and first those of whoever sent the most."""
        if len(self._queued) <= MOST_QUEUED and self._queued_bytes <= self._most_bytes:
            return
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
        return len(calls) > 1 and held > self._most_bytes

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
