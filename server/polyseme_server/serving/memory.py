"""Giving back to the system the memory that a burst of calls has freed."""

import ctypes
import os

_ARENA_MAX = -8  # from malloc.h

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
