"""Keeping child processes running: the workers, and the HTTP gateway."""

import logging
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait

from polyseme_server.compute.child import Child, Job
from polyseme_server.errors import UserError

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

    They are ready on entry, or else inherit `on_demand`, and start when it has a connection
    waiting. Leaving waits for them to stop; if that is interrupted, they are killed.
    """
    keepers = [_Keeper(name, job, on_demand, on_death) for _ in range(count)]
    try:
        wait_while(lambda: any(keeper.first_failure is None for keeper in keepers))
        for keeper in keepers:
            if keeper.first_failure:
                raise UserError(keeper.first_failure)
        yield
    finally:
        try:
            for keeper in keepers:
                keeper.stopping.set()
            wait_while(lambda: any(keeper.is_alive() for keeper in keepers))
        finally:
            for keeper in keepers:
                if keeper.child:
                    keeper.child.process.kill()


def wait_while(condition: Callable[[], object], deadline: float = float("inf")) -> None:
    """In short sleeps: Python runs a signal's handler only once the main thread wakes."""
    while condition() and time.monotonic() < deadline:
        time.sleep(0.01)


class _Keeper(threading.Thread):
    """Starts and watches one process after another."""

    def __init__(
        self, name: str, job: Job, on_demand: socket.socket | None, on_death: Callable[[int], None]
    ) -> None:
        super().__init__(name=name, daemon=True)
        self._job, self._on_death = job, on_death
        self._listeners = [on_demand.fileno()] if on_demand else []
        self.child: Child | None = None
        self.first_failure = "" if on_demand else None  # None until the first start has ended
        self.stopping = threading.Event()
        self.start()

    def run(self) -> None:
        while not self.stopping.is_set():
            if self._listeners and not wait(self._listeners, _POLL_SECONDS):
                continue
            try:
                self._run_once()
            except (UserError, OSError) as error:
                if self.first_failure is None:
                    self.first_failure = str(error)
                    return
                _log.error(f"{self.name} could not start", extra={"reason": str(error)})
                self.stopping.wait(_RESTART_PAUSE)

    def _run_once(self) -> None:
        child = self.child = Child(self._job, self._listeners)
        try:
            while child.outcome(_POLL_SECONDS) is None and not self.stopping.is_set():
                pass
            if failure := child.outcome(0):
                raise UserError(failure)
            self.first_failure = ""
            while child.process.poll() is None and not self.stopping.wait(_POLL_SECONDS):
                pass
        finally:
            child.stop()
        if not self.stopping.is_set():
            facts = {"child": child.process.pid, "status": child.process.returncode}
            _log.error(f"replacing {self.name}, which ended", extra=facts)
            self._on_death(child.process.pid)
