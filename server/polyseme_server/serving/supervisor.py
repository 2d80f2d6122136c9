"""Keeping child processes running: the workers, and the HTTP gateway."""

import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from multiprocessing.process import BaseProcess

from polyseme_server.errors import UserError

# A job calls this once it is ready. It returns when the job is to stop, as when its parent dies.
Lifeline = Callable[[], None]
Job = Callable[[Lifeline], None]  # It runs in the child, so it must be picklable.

_log = logging.getLogger(__name__)

_POLL_SECONDS = 0.1
_RESTART_PAUSE = 1.0  # seconds after a failed start


@contextmanager
def supervised(
    name: str,
    job: Job,
    count: int = 1,
    *,
    on_demand: socket.socket | None = None,
    on_death: Callable[[int], None] = lambda pid: None,
) -> Iterator[None]:
    """Run the job in `count` processes, and replace any that ends.

    They are ready on entry, or else start whenever `on_demand` has a connection waiting. Leaving
    waits for them to stop; if that is interrupted, they are killed.
    """
    os.environ["PYTHONSAFEPATH"] = "1"  # A child must import nothing from the working directory.
    children = [_Child(name, job, on_demand, on_death) for _ in range(count)]
    try:
        for child in [] if on_demand else children:
            if failure := child.first_start.result():
                raise UserError(failure)
        yield
    finally:
        try:
            for child in children:
                child.stopping.set()
            while any(child.keeper.is_alive() for child in children):
                time.sleep(0.01)  # Python runs a signal's handler only once this thread wakes.
        finally:
            for child in children:
                if child.process:
                    child.process.kill()


class _Child:
    """One process after another, each started and watched by the same thread."""

    def __init__(
        self, name: str, job: Job, on_demand: socket.socket | None, on_death: Callable[[int], None]
    ) -> None:
        self._name = name
        self._job = job
        self._on_demand = on_demand
        self._on_death = on_death
        self.process: BaseProcess | None = None
        self.first_start = Future[str]()  # why it failed; empty if it did not
        self.stopping = threading.Event()
        self.keeper = threading.Thread(target=self._keep, daemon=True)
        self.keeper.start()

    def _keep(self) -> None:
        while not self.stopping.is_set():
            if self._on_demand and not wait([self._on_demand], _POLL_SECONDS):
                continue
            try:
                self._run_once()
                continue
            except (UserError, OSError) as error:
                failure = str(error)
            if self._on_demand or self.first_start.done():
                _log.error(f"{self._name} could not start", extra={"reason": failure})
            else:
                self.first_start.set_result(failure)
            self.stopping.wait(_RESTART_PAUSE)

    def _run_once(self) -> None:
        context = multiprocessing.get_context("spawn")  # gRPC's threads do not survive a fork.
        ours, theirs = context.Pipe()
        process = context.Process(target=_run_job, args=(self._job, theirs))
        with theirs:
            process.start()
        self.process = process
        try:
            with ours:  # The child stops when this closes.
                self._await_start(ours)
                while not (self.stopping.is_set() or wait([process.sentinel], _POLL_SECONDS)):
                    pass
        finally:
            process.join()
        if not self.stopping.is_set():
            facts = {"child": process.pid, "status": process.exitcode}
            _log.error(f"replacing {self._name}, which ended", extra=facts)
            self._on_death(process.pid or 0)

    def _await_start(self, pipe: Connection) -> None:
        try:
            failure = pipe.recv()
        except EOFError:
            failure = f"{self._name} ended as it started"
        if failure:
            raise UserError(failure)
        if not self.first_start.done():
            self.first_start.set_result("")


def _run_job(job: Job, pipe: Connection) -> None:
    # A terminal or a service manager signals every process; the parent decides for all.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)

    def lifeline() -> None:
        with suppress(EOFError, OSError):
            pipe.send("")
            pipe.recv()

    try:
        job(lifeline)
    except UserError as error:
        with suppress(OSError):
            pipe.send(str(error))
