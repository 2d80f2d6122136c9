"""What all stored data needs of the file system: locks, syncs, and errors that name the file."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from polyseme_server.errors import Busy, StoreError

Checkpoint = Callable[[], None]  # Long work and waits call it often. It raises to call them off.
Result = TypeVar("Result")

_POLL_SECONDS = 0.005


def keep_going() -> None:
    """The checkpoint of work that nobody calls off."""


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


def when_free(attempt: Callable[[], Result], checkpoint: Checkpoint) -> Result:
    """Try again for as long as another writer holds a lock that the attempt needs."""
    while True:
        checkpoint()
        with suppress(Busy):
            return attempt()
        time.sleep(_POLL_SECONDS)


def wait_for_lock(
    locks: ExitStack, folder: Path, checkpoint: Checkpoint, *, shared: bool = False
) -> None:
    when_free(lambda: locks.enter_context(locked(folder, shared=shared)), checkpoint)


def busy(folder: Path) -> Busy:
    name = folder.name.removeprefix(".").removesuffix(".partial") or "the folder"
    return Busy(f"{name} is being written by someone else; try again later")


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def make_directory(path: Path) -> None:
    """With its parents, where they are missing, and so that they outlast a power cut."""
    if not path.is_dir():
        make_directory(path.parent)
        path.mkdir(exist_ok=True)
        sync(path.parent)


def sync_descriptor(descriptor: int) -> None:
    """Of a file's data. On macOS only F_FULLFSYNC reaches the disk."""
    if hasattr(fcntl, "F_FULLFSYNC"):
        fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
    else:
        os.fdatasync(descriptor)


@contextmanager
def explained(path: Path, action: str) -> Iterator[None]:
    """The system's errors become StoreErrors, as in "PATH cannot be written: REASON"."""
    try:
        yield
    except OSError as error:
        if isinstance(error, FileNotFoundError) and action == "read":
            raise StoreError(f"{path} is missing") from error
        raise StoreError(f"{path} cannot be {action}: {error.strerror or error}") from error
