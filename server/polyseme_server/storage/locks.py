"""Locks on folders, which keep writers apart across processes."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from polyseme_server.errors import Busy

_POLL_SECONDS = 0.02


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = False) -> Iterator[None]:
    """Hold the folder's write lock. The system releases it if the process dies.

    It is on the directory itself, so a space holds no file that its checksums do not cover.
    """
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        mode = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        try:
            fcntl.flock(descriptor, mode if wait else mode | fcntl.LOCK_NB)
            is_ours = os.path.samestat(os.fstat(descriptor), folder.stat())
        except (BlockingIOError, FileNotFoundError):
            is_ours = False
        if not is_ours:  # It is held, or its last holder renamed it.
            raise busy(folder)
        yield
    finally:
        os.close(descriptor)


def wait_for_lock(
    locks: ExitStack, folder: Path, checkpoint: Callable[[], None], *, shared: bool = False
) -> None:
    """`checkpoint` gives up by raising."""
    while True:
        checkpoint()
        with suppress(Busy):
            return locks.enter_context(locked(folder, shared=shared))
        time.sleep(_POLL_SECONDS)


def busy(folder: Path) -> Busy:
    name = folder.name.removeprefix(".").removesuffix(".partial") or "the folder"
    return Busy(f"{name} is being written by someone else; try again later")
