"""When a space that is in use is compacted, and the child process that does it.

There it takes neither the GIL nor lasting memory from calls, and yields the cores to them.
"""

import atexit
import logging
import os
import threading
import time
from functools import partial
from pathlib import Path

from polyseme_server.build.backlog import entry_backlog, is_overfull
from polyseme_server.compute.child import Child, UntilStopped
from polyseme_server.errors import Busy, StoreError
from polyseme_server.storage.files import Checkpoint, keep_going, locked
from polyseme_server.storage.folder import DELETING, Folder

_log = logging.getLogger(__name__)

_OVERDUE = 2  # A backlog like this, with nobody at work on it, was left by a killed process.
_PAUSE_SECONDS = 60  # after a failure, as on a full disk
_NICENESS = 3  # Half the share of a call. With much less, it could fall behind the writes.
_OVERFULL_BYTES_A_SECOND = 4 << 20  # about as fast as two cores compact
_LONGEST_HOLD_SECONDS = 2
_DELETED_STATUS = 3  # of a child that gave way to the deletion of its space


class Compactor:
    """For one space and its collections. Threads may share it."""

    def __init__(self, path: Path, ray_address: str | None = None) -> None:
        self._path, self._ray_address = path, ray_address
        self._lock = threading.Lock()
        self._child: _Compaction | None = None
        self._written: set[Path] = set()  # the folders that this process has written to
        self._is_behind = False  # A write was left due while the child was at work.
        self._is_needed = False  # This process's own calls have asked for a compaction.
        self._log_bytes, self._held_until = 0, 0.0  # at the last write of entries

    @property
    def is_running(self) -> bool:
        child = self._child
        return child is not None and not child.has_ended()

    def after_entry_write(self, space: Folder, checkpoint: Checkpoint) -> None:
        """As `after_write`. Writers that are far ahead of a compaction are held to its pace."""
        self.after_write(entry_backlog(space), space.home, checkpoint)
        log_bytes, now = space.log.end().position, time.monotonic()
        added, self._log_bytes = log_bytes - self._log_bytes, log_bytes
        if is_overfull(space) and _is_locked(space.home):
            turn = max(now, self._held_until) + max(added, 0) / _OVERFULL_BYTES_A_SECOND
            turn = self._held_until = min(turn, now + _LONGEST_HOLD_SECONDS)
            while time.monotonic() < turn:
                checkpoint()
                time.sleep(0.005)

    def after_write(self, backlog: float, lock: Path, checkpoint: Checkpoint) -> None:
        """As `start_if_due`. A process's first write waits for a compaction that is overdue."""
        is_first = lock not in self._written
        self._written.add(lock)
        self._is_needed |= backlog >= 1
        child = self.start_if_due(backlog, lock)
        if child and is_first and backlog >= _OVERDUE:
            child.wait(checkpoint)

    def start_if_due(self, backlog: float, lock: Path) -> "_Compaction | None":
        """`lock` is the directory that is locked while the folder in question is compacted."""
        with self._lock:
            is_running = self.is_running
            if backlog < 1:
                return None
            if is_running:
                self._is_behind = True
                return None
            is_paused = self._child and time.monotonic() < self._child.retry_time
            if is_paused or not os.access(self._path, os.W_OK) or _is_locked(lock):
                return None
            return self._start(only_if_due=True)

    def compact(self, checkpoint: Checkpoint) -> None:
        """Fold every write so far. If `checkpoint` raises, the work goes on without the caller."""
        self._is_needed = True
        while True:
            with self._lock:
                earlier = self._child
                if not earlier or earlier.has_ended():  # A running one may have missed writes.
                    child = self._start(only_if_due=False)
                    break
            earlier.wait(checkpoint)
        child.wait(checkpoint)
        if child.failure:
            raise StoreError(child.failure)

    def finish(self) -> None:
        """Before a program ends: leave no compaction due, or short programs would never do one."""
        with self._lock:
            if self._is_needed and self._child and self._child.parent == os.getpid():
                self._child.wait(keep_going)
                if self._is_behind and not self._child.failure:
                    self._start(only_if_due=True).wait(keep_going)

    def close(self) -> None:
        """Stop the child. A server takes the work up again when it next starts."""
        atexit.unregister(self.finish)
        with self._lock:
            if self._child:
                self._child.stop()

    def _start(self, *, only_if_due: bool) -> "_Compaction":
        atexit.unregister(self.finish)
        atexit.register(self.finish)
        self._is_behind = False
        self._child = _Compaction(self._path, self._ray_address, only_if_due)
        return self._child


def _is_locked(directory: Path) -> bool:
    try:
        with locked(directory, shared=True):
            return False
    except (Busy, FileNotFoundError) as error:
        return isinstance(error, Busy)


class _Compaction:
    """It has no thread to watch it, since none can be started while Python exits."""

    def __init__(self, path: Path, ray_address: str | None, only_if_due: bool) -> None:
        self.parent, self.failure, self.retry_time = os.getpid(), "", 0.0
        self._path, self._ending, self._is_reported = path, threading.Lock(), False
        self._is_stopped = False
        self._child = Child(
            partial(_compact, path.absolute(), ray_address, only_if_due), quiet=True
        )

    def has_ended(self) -> bool:
        with self._ending:
            if not self._is_reported and self._child.process.poll() is not None:
                self._report()
            return self._is_reported

    def wait(self, checkpoint: Checkpoint) -> None:
        while not self.has_ended():
            checkpoint()
            time.sleep(0.02)

    def stop(self) -> None:
        self._is_stopped = True
        self._child.stop()
        self.has_ended()

    def _report(self) -> None:
        self._is_reported = True
        reason = self._child.outcome(1)
        if not reason:
            _log.info("compacted a space", extra={"path": self._path})
        elif self._is_stopped or self._child.process.returncode == _DELETED_STATUS:
            self.failure = f"compacting {self._path} was stopped: the space was closed or deleted"
            _log.info("stopped a compaction", extra={"path": self._path})
        else:
            self.failure = f"compacting {self._path} failed: {reason}"
            self.retry_time = time.monotonic() + _PAUSE_SECONDS
            _log.warning("a compaction did not finish", extra={"reason": self.failure})


def _end_on_deletion(path: Path) -> None:
    """Whoever deletes the space needs its lock, and may be another worker than our parent."""
    while not _is_locked(path / DELETING):
        time.sleep(0.1)
    os._exit(_DELETED_STATUS)


def _compact(path: Path, ray_address: str | None, only_if_due: bool, _: UntilStopped) -> None:
    os.nice(_NICENESS)
    threading.Thread(target=_end_on_deletion, args=[path], daemon=True).start()
    from polyseme_server import cluster
    from polyseme_server.build.compaction import compact
    from polyseme_server.vectors.segments.backend import LOCAL

    compact(path, cluster.join(ray_address) if ray_address else LOCAL, only_if_due=only_if_due)
