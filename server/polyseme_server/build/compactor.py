"""Compacting a served space in a child process.

There it takes neither the GIL nor lasting memory from calls, and yields the cores to them.
"""

import logging
import os
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from polyseme_server.errors import Busy, StoreError
from polyseme_server.storage.locks import locked
from polyseme_server.vectors.segments.hosting import HERE
from polyseme_server.vectors.space.stored import StoredSpace

_log = logging.getLogger(__name__)

# Scanning this many recent entries takes about as long as the rest of a call.
COSTLY_WRITES = 20_000
# Compaction rewrites every entry, so it waits for this share: its cost per write stays constant.
_COSTLY_SHARE = 1 / 20
_PAUSE_SECONDS = 60  # after a compaction that changed nothing, as on a full disk
_NICENESS = 3  # Half the share of a call. With much less, it could fall behind the writes.


class Compactor:
    def __init__(self, path: Path, ray_address: str | None = None) -> None:
        self._path, self._ray_address = path, ray_address
        self._lock = threading.Lock()
        self._children: list[_Child] = []
        self._last_tried = ("", -float("inf"))  # the version, and when

    def start_if_costly(self, stored: StoredSpace) -> None:
        folded = stored.info.folded_writes
        costly = max(COSTLY_WRITES, _COSTLY_SHARE * stored.built.size)
        if stored.log.last() - folded < costly:
            return
        with self._lock, suppress(Busy):
            version, when = self._last_tried
            is_paused = version == stored.folder.version and time.time() < when + _PAUSE_SECONDS
            if self._is_running() or is_paused or not os.access(self._path, os.W_OK):
                return
            with locked(self._path, shared=True):  # Busy: another process is at it.
                is_due = stored.folder.is_current() and stored.log.count_after(folded) >= costly
            if is_due:
                self._last_tried = stored.folder.version, time.time()
                self._children.append(_Child(self._path, self._ray_address))

    def compact(self, checkpoint: Callable[[], None]) -> None:
        """Fold every write so far. If `checkpoint` raises, the work goes on without the caller."""
        while True:
            with self._lock:
                if not self._is_running():  # One that is running may have missed the last writes.
                    self._children.append(child := _Child(self._path, self._ray_address))
                    break
                earlier = self._children[0]
            earlier.wait(checkpoint)
        child.wait(checkpoint)
        if child.failure:
            raise StoreError(child.failure)

    def close(self) -> None:
        with self._lock:
            for child in self._children:
                child.stop()

    def _is_running(self) -> bool:
        self._children = [child for child in self._children if not child.ended.is_set()]
        return bool(self._children)


class _Child:
    def __init__(self, path: Path, ray_address: str | None) -> None:
        self.ended, self.failure = threading.Event(), ""
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__, path.absolute(), ray_address or ""],
            stdin=subprocess.PIPE,  # It closes if we die, and the child then ends too.
            stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE,
            process_group=0,  # Ctrl-C is for us.
        )
        threading.Thread(target=self._watch, args=[path], daemon=True).start()

    def wait(self, checkpoint: Callable[[], None]) -> None:
        while not self.ended.wait(0.05):
            checkpoint()

    def stop(self) -> None:
        self._process.terminate()
        self.ended.wait()

    def _watch(self, path: Path) -> None:
        with self._process as process:
            assert process.stderr
            lines = process.stderr.read().decode(errors="replace").splitlines()
            status = process.wait()
        if status:
            self.failure = f"compacting {path} failed: {lines[-1] if lines else f'status {status}'}"
            _log.warning("a compaction did not finish", extra={"reason": self.failure})
        else:
            _log.info("compacted a space", extra={"path": path})
        self.ended.set()


def _main() -> None:
    from polyseme_server import cluster
    from polyseme_server.build.compaction import compact

    def end_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    os.nice(_NICENESS)
    threading.Thread(target=end_with_parent, daemon=True).start()
    path, ray_address = sys.argv[1:]
    compact(Path(path), cluster.join(ray_address) if ray_address else HERE)


if __name__ == "__main__":
    _main()
