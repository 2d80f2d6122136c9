"""Using every core: our threads each take a block, and the libraries stay on one thread.

That also spreads the work between matrix products, and holds up on a busy machine, where the
libraries' own threads would spin as they wait for each other.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import cache
from typing import TypeVar

import faiss

Item = TypeVar("Item")
Result = TypeVar("Result")

CORES_VARIABLE = "PYTHON_CPU_COUNT"  # as Python itself reads it from 3.13 on

_MAX_THREADS = 16  # Each holds a few blocks in memory.
_is_guest = ContextVar("is_guest", default=False)


def core_count() -> int:
    if (given := os.environ.get(CORES_VARIABLE, "")).isdecimal():
        return max(1, int(given))
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_libraries_serial() -> None:
    """Call in each thread that does numerical work: FAISS's setting holds for one thread only."""
    if not _is_guest.get():
        _limit_blas()
    faiss.omp_set_num_threads(1)


class as_guest:
    """Around work in another's program. BLAS's setting is the whole process's, so it stays."""

    def __enter__(self) -> None:
        self._token, self._threads = _is_guest.set(True), faiss.omp_get_max_threads()
        faiss.omp_set_num_threads(1)  # OpenMP's own threads would not survive a fork, either.

    def __exit__(self, *exception: object) -> None:
        faiss.omp_set_num_threads(self._threads)
        _is_guest.reset(self._token)


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on all cores, with only a few results waiting at any time."""
    threads = min(core_count(), _MAX_THREADS)
    waiting: deque[Future[Result]] = deque()
    keep_libraries_serial()
    with ThreadPoolExecutor(threads, initializer=faiss.omp_set_num_threads, initargs=(1,)) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@cache
def _limit_blas() -> None:
    from threadpoolctl import threadpool_limits  # Importing it sets an environment variable.

    threadpool_limits(1, user_api="blas")
