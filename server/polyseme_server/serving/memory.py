"""Giving back to the system what a burst of calls took: freed memory, and threads."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from typing import Any

_ARENA_MAX = -8  # from malloc.h
_SPARE_THREADS = 32

_libc = ctypes.CDLL(None)
_is_glibc = hasattr(_libc, "gnu_get_libc_version")  # Other C libraries are left alone.


def use_one_heap() -> None:
    """glibc would give threads heaps of their own, each keeping up to 64 MB that no trim frees.

    Call this before importing the server, whose libraries start threads.
    """
    if _is_glibc:
        _libc.mallopt(_ARENA_MAX, 1)
        os.environ["MALLOC_ARENA_MAX"] = "1"  # for child processes


def trim_heap() -> None:
    if _is_glibc:
        _libc.malloc_trim(0)


class CallThreads(Executor):
    """A thread pool that can shrink. Its threads start as they are needed."""

    def __init__(self, most: int, set_up: Callable[[], None]) -> None:
        self._most = most
        self._set_up = set_up
        self._renew()

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        try:
            return self._pool.submit(function, *args, **kwargs)
        except RuntimeError:
            # The system allows no more threads, and the call waits for one of ours. An error here
            # would end gRPC's only polling thread.
            return Future()

    def shrink(self, needed: int) -> None:
        if self._started > 2 * needed + _SPARE_THREADS:
            self._renew()

    def _renew(self) -> None:
        """The threads of a pool that is dropped end once they have finished their calls."""
        self._started = 0
        self._pool = ThreadPoolExecutor(self._most, "call", self._set_up_thread)

    def _set_up_thread(self) -> None:
        self._started += 1
        self._set_up()
