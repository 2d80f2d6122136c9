"""Running a job in a child process, which never outlives its parent.

It is a new interpreter. gRPC's threads would not survive a fork, and `multiprocessing` would run
the host program's main module again.
"""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from multiprocessing.connection import Connection, Pipe

from polyseme_server.errors import UserError

# A job that serves calls this once it is ready. It returns when the job is to wind up.
# Any other job is ended on the spot.
UntilStopped = Callable[[], None]
Job = Callable[[UntilStopped], None]  # It must be picklable.


class Child:
    """`descriptors` stay open in the child. A `quiet` one's output is dropped."""

    def __init__(self, job: Job, descriptors: Sequence[int] = (), *, quiet: bool = False) -> None:
        # A two-way pipe would be a socket, and `polyseme.open` promises to open none.
        their_orders, self._orders = Pipe(duplex=False)
        self._reports, their_reports = Pipe(duplex=False)
        theirs = their_orders.fileno(), their_reports.fileno()
        self._outcome: str | None = None
        output = subprocess.DEVNULL if quiet else None
        with their_orders, their_reports:
            self.process = subprocess.Popen(
                # With -P, nothing is imported from the working directory.
                [sys.executable, "-P", "-m", __name__, *map(str, theirs)],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                pass_fds=[*theirs, *descriptors],
            )
        self._orders.send(job)

    def outcome(self, timeout: float) -> str | None:
        """Why the job failed, or an empty text if it is ready or done. None if it is too early."""
        if self._outcome is None and self._reports.poll(timeout):
            try:
                self._outcome = self._reports.recv()
            except (EOFError, OSError):
                self._outcome = f"a child process ended with status {self.process.wait()}"
        return self._outcome

    def stop(self) -> None:
        """Return once it has ended."""
        with suppress(OSError):
            self._orders.send(None)
        self.process.wait()


def _main(orders: Connection, reports: Connection) -> None:
    # A terminal or a service manager signals every process; the parent decides for all.
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, signal.SIG_IGN)
    ready, stopped = threading.Event(), threading.Event()

    def report(outcome: str) -> None:
        with suppress(OSError):
            reports.send(outcome)

    def until_stopped() -> None:
        ready.set()
        report("")
        stopped.wait()

    def watch_parent() -> None:
        orders.poll(None)  # It says stop, or dies.
        if not ready.is_set():
            os._exit(1)
        stopped.set()

    try:
        job = orders.recv()
        threading.Thread(target=watch_parent, daemon=True).start()
        job(until_stopped)
    except UserError as error:
        report(str(error))
    except Exception as error:
        report(f"{type(error).__name__}: {error}")
        raise
    else:
        report("")


if __name__ == "__main__":
    _main(*(Connection(int(descriptor)) for descriptor in sys.argv[1:]))
