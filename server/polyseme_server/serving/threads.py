"""The threads that gRPC runs calls on."""

import atexit
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from queue import SimpleQueue
from typing import Any

Task = Callable[[], Any]

_SPARE_THREADS = 16


class CallThreads(Executor):
    """A thread for each open call. The scheduler limits those, so there is no limit here.

    Unlike the standard pool it can shrink, and it reuses the thread whose caches are warmest.
    """

    def __init__(self, set_up: Callable[[], None]) -> None:
        self._set_up = set_up
        self._threads: set[threading.Thread] = set()
        self._idle: deque[SimpleQueue[Task | None]] = deque()  # their inboxes, the latest last
        self._backlog: deque[Task] = deque()
        self._is_exiting = False
        # gRPC reads a task's future only to count calls, for a limit that we do not set.
        self._done: Future[Any] = Future()
        self._done.set_result(None)
        atexit.register(self._join)

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        task = partial(function, *args, **kwargs)
        try:
            self._idle.pop().put(task)
        except IndexError:
            self._start_thread(task)
        return self._done

    def shrink(self, spare: int = _SPARE_THREADS) -> None:
        """End the threads that have been idle the longest."""
        with suppress(IndexError):  # A call took the last one.
            while len(self._idle) > spare:
                self._idle.popleft().put(None)

    def _start_thread(self, task: Task) -> None:
        inbox: SimpleQueue[Task | None] = SimpleQueue()
        inbox.put(task)
        try:
            threading.Thread(target=self._work, args=[inbox], name="call", daemon=True).start()
        except RuntimeError:
            # The system allows no more threads, and the call waits for one of ours. An error here
            # would end gRPC's only polling thread.
            self._backlog.append(task)

    def _work(self, inbox: SimpleQueue[Task | None]) -> None:
        self._threads.add(threading.current_thread())
        self._set_up()
        while task := inbox.get():
            task()
            del task  # It holds the call's memory.
            try:
                inbox.put(self._backlog.popleft())
            except IndexError:
                self._idle.append(inbox)
                if self._is_exiting:
                    break
        self._threads.discard(threading.current_thread())

    def _join(self) -> None:
        """Python would end a thread in the middle of a write, or of a library's code."""
        self._is_exiting = True
        self.shrink(0)
        for thread in list(self._threads):
            thread.join()
