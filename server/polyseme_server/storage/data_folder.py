"""The folder of `polyseme serve --data`, in which spaces are created and deleted by name.

A space comes and goes by one rename, from or to a scratch folder. Whoever holds the data folder's
lock owns that scratch folder, so anything that it finds there was left by a killed process.
"""

import os
import shutil
from collections.abc import Callable, Container, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from polyseme_server.errors import AlreadyExists, Busy, NotFound, StoreError, quoted
from polyseme_server.storage.files import (
    Checkpoint,
    explained,
    keep_going,
    locked,
    make_directory,
    sync,
    wait_for_lock,
)
from polyseme_server.storage.folder import DATA_PREFIX, DELETING, MANIFEST, is_kind
from polyseme_server.storage.names import check_name, is_name

_SCRATCH = ".polyseme-scratch"


class DataFolder:
    """The disk is the only state, so every process sees the same spaces."""

    def __init__(self, path: Path, *, may_create: bool = False) -> None:
        self.path = path.absolute()
        if may_create and not os.path.lexists(path):
            with explained(path, "created"):
                make_directory(self.path)
        if not path.is_dir():
            raise StoreError(f"{path} is not a folder")
        if _is_space(path):
            raise StoreError(f"{path} is a space; a data folder has one folder for each space")

    def names(self, known: Container[str] = ()) -> list[str]:
        """Of its spaces, damaged ones too. Folders whose names are `known` are not looked into.

        A link is none of them, since it could lead anywhere.
        """
        with explained(self.path, "read"), os.scandir(self.path) as entries:
            folders = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        return sorted(
            name
            for name in folders
            if name in known or (is_name(name) and _is_space(self.path / name))
        )

    def holds(self, name: str) -> bool:
        """As `name in names()`, for any text."""
        if not is_name(name):
            return False
        path = self.path / name
        # Some file systems find "Items" when they are asked for "items".
        return not path.is_symlink() and _is_space(path) and name in self._entries()

    @contextmanager
    def creating(self, name: str, checkpoint: Checkpoint = keep_going) -> Iterator[Path]:
        """Yield where to write the space. No other is created or deleted meanwhile."""
        check_name(name, "name")
        with self._changing(checkpoint) as scratch:
            self._check_free(name)
            yield scratch / name
            (scratch / name).rename(self.path / name)
            sync(self.path)

    def delete(
        self,
        name: str,
        checkpoint: Checkpoint = keep_going,
        on_gone: Callable[[], None] = lambda: None,
    ) -> None:
        """It stops a compaction, and waits for a build. `on_gone` comes before the slow part."""
        check_name(name, "name")
        path = self.path / name
        with explained(path, "removed"), ExitStack() as locks:
            if not self.holds(name):
                raise self._missing(name)
            with suppress(OSError):  # On a full disk, the compaction will soon fail by itself.
                (path / DELETING).mkdir(exist_ok=True)
                wait_for_lock(locks, path / DELETING, checkpoint)
            try:
                wait_for_lock(locks, path, checkpoint)
            except FileNotFoundError:  # Another deletion was quicker.
                raise self._missing(name) from None
            with self._changing(checkpoint) as scratch:
                path.rename(scratch)
                sync(self.path)
                on_gone()

    def clear_abandoned(self) -> None:
        """Remove what a killed process left of a space that it was creating or deleting."""
        if (self.path / _SCRATCH).exists():
            with suppress(Busy), locked(self.path):
                shutil.rmtree(self.path / _SCRATCH, ignore_errors=True)

    @contextmanager
    def _changing(self, checkpoint: Checkpoint) -> Iterator[Path]:
        """Yield the path of the scratch folder, which is not there before or after."""
        scratch = self.path / _SCRATCH
        with explained(self.path, "written"), ExitStack() as held:
            wait_for_lock(held, self.path, checkpoint)
            shutil.rmtree(scratch, ignore_errors=True)
            held.callback(shutil.rmtree, scratch, ignore_errors=True)
            yield scratch

    def _entries(self) -> list[str]:
        return os.listdir(self.path)  # noqa: PTH208  Paths are slow.

    def _missing(self, name: str) -> NotFound:
        return NotFound.among("name", "space", name, self.names())

    def _check_free(self, name: str) -> None:
        """Names that differ only in case would be one folder on macOS."""
        for other in self._entries():
            if other.lower() != name.lower():
                continue
            if not self.holds(other):
                raise AlreadyExists(
                    f"name: the data folder has {quoted(other)}, which is not a space; "
                    "choose another name"
                )
            advice = "" if other == name else "; names must differ by more than case"
            raise AlreadyExists(f"name: space {quoted(other)} already exists{advice}")


def _is_space(path: Path) -> bool:
    """Also if its manifest is damaged past recognition."""
    if is_kind(path, "space"):
        return True
    # Unlike Path.exists, this does not raise for a folder that we may not enter.
    return os.path.lexists(path / MANIFEST) and any(path.glob(f"{DATA_PREFIX}*/*.npy"))
