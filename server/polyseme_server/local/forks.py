"""Making it safe for the host program to fork while its other threads are in calls."""

import os
import threading


class ForkGate:
    """Calls run inside it. A fork waits for them, or the child would inherit their locks."""

    def __init__(self) -> None:
        self._reset()
        os.register_at_fork(
            before=self._shut, after_in_parent=self._open, after_in_child=self._reset
        )

    def __enter__(self) -> None:
        with self._door:
            self._inside.add(threading.get_ident())

    def __exit__(self, *exception: object) -> None:
        self._inside.discard(threading.get_ident())
        if self._is_shut:
            self._left.set()

    def _shut(self) -> None:
        self._door.acquire()
        self._is_shut = True
        while self._inside - {threading.get_ident()}:
            self._left.wait()
            self._left.clear()

    def _open(self) -> None:
        self._is_shut = False
        self._door.release()

    def _reset(self) -> None:
        self._door, self._left = threading.RLock(), threading.Event()
        self._inside: set[int] = set()  # threads
        self._is_shut = False


fork_gate = ForkGate()
