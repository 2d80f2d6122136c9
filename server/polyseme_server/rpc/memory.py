"""Giving freed memory back to the system after work that needs far more than a query does.

glibc keeps up to 64 MB of it for each of many threads, so a worker would grow with every subset
that it creates. Other C libraries are left alone.
"""

import ctypes
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # from malloc.h
_libc = ctypes.CDLL(None)
_lock = threading.Lock()
_blocks = 0


@contextmanager
def keeping_no_spare_memory() -> Iterator[None]:
    if not hasattr(_libc, "gnu_get_libc_version"):
        yield
        return
    _count(+1)
    try:
        yield
    finally:
        _libc.malloc_trim(0)
        _count(-1)


def _count(change: int) -> None:
    """The setting is the process's, so it holds until the last such block has ended."""
    global _blocks
    with _lock:
        _blocks += change
        # 32 and 64 MB are as far as glibc would go itself, so queries' arrays cost no page faults.
        _libc.mallopt(_MMAP_THRESHOLD, (1 if _blocks else 32) << 20)
        _libc.mallopt(_TRIM_THRESHOLD, (1 if _blocks else 64) << 20)
