"""Using every core: our threads each take a block, and the libraries stay on one thread.

That also spreads the work between matrix products, and holds up on a busy machine, where the
libraries' own threads would spin as they wait for each other.
"""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import faiss
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

_MAX_THREADS = 16  # Each holds a few blocks in memory.


def core_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def keep_libraries_serial() -> None:
    """Call in each thread that does numerical work: FAISS's setting holds for one thread only."""
    _limit_blas()
    faiss.omp_set_num_threads(1)


def map_in_order(function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, on all cores, with only a few results waiting at any time."""
    threads = min(core_count(), _MAX_THREADS)
    waiting: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(threads, initializer=keep_libraries_serial) as pool:
        for item in items:
            waiting.append(pool.submit(function, item))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()


@cache
def _limit_blas() -> None:
    threadpool_limits(1, user_api="blas")
