"""The subsets that users store in a space: a folder each, by name."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Generic, TypeVar

from polyseme_server.errors import NotFound, StoreError, superseded
from polyseme_server.storage.files import (
    Checkpoint,
    explained,
    keep_going,
    make_directory,
    wait_for_lock,
)
from polyseme_server.storage.folder import (
    SUBSETS,
    Folder,
    folder_names,
    manifest_stamp,
    read_manifest,
)
from polyseme_server.storage.names import check_name
from polyseme_server.storage.publish import Draft, clear_abandoned, publish, unpublish

Item = TypeVar("Item")


def subset_paths(data_directory: Path) -> list[Path]:
    return [data_directory / SUBSETS / name for name in folder_names(data_directory / SUBSETS)]


class StoredSubsets(Generic[Item]):
    """The disk is the only state, so every process that serves the space sees the same ones."""

    def __init__(self, space: Folder, open_item: Callable[[Folder], Item]) -> None:
        self._space = space
        self._open_item = open_item
        self._directory = space.root / SUBSETS
        self._opened: dict[str, tuple[Folder, Item]] = {}
        self._opening: dict[str, threading.Lock] = {}

    def names(self) -> list[str]:
        try:
            return folder_names(self._directory)
        finally:
            self._check_not_replaced()

    def infos(self) -> dict[str, dict[str, Any] | None]:
        """What each item's manifest says of it, by name: None if that cannot be read."""
        infos: dict[str, dict[str, Any] | None] = {}
        for path in subset_paths(self._space.root):
            try:
                infos[path.name] = read_manifest(path, "subset")["info"]
            except StoreError:
                if path.exists():  # Otherwise it was deleted just now.
                    infos[path.name] = None
        self._check_not_replaced()
        return infos

    def get(self, name: str, field: str) -> Item:
        """The item's newest version. Its checksums are checked on its first use."""
        opened = self._opened.get(name)
        # What is open still suits this version of the space after a newer one clears its files.
        if opened and (opened[0].is_current() or self._space.is_cleared()):
            return opened[1]
        self._close_outdated()
        try:
            return self._open(name, field)
        except StoreError:  # It may have been replaced or deleted as we read it.
            return self._open(name, field)

    @contextmanager
    def publish(
        self, name: str, *, replace: bool = False, checkpoint: Checkpoint = keep_going
    ) -> Iterator[Draft]:
        """Yield a draft of an item. No other subset is written meanwhile."""
        check_name(name, "name")
        path = self._directory / name
        with self._writing(checkpoint), publish(path, "subset", replace=replace) as draft:
            yield draft

    def delete(self, name: str, *, checkpoint: Checkpoint = keep_going) -> None:
        check_name(name, "name")
        with self._writing(checkpoint):
            if name not in self.names():
                raise NotFound.among("name", "subset", name, self.names())
            unpublish(self._directory / name)
        self._opened.pop(name, None)

    def close_damaged(self) -> None:
        """Those whose files changed since they were opened. Their next use says what is wrong."""
        self._close_outdated()
        for name, (folder, _) in self._opened.copy().items():
            try:
                folder.check_again()
            except StoreError:
                self._opened.pop(name, None)

    def _close_outdated(self) -> None:
        """Let go of whatever was deleted or replaced, so that its disk space is freed."""
        for name, (folder, _) in self._opened.copy().items():
            if not folder.is_current() and not self._space.is_cleared():
                self._opened.pop(name, None)

    def _check_not_replaced(self) -> None:
        """Otherwise a replaced space would seem to have none."""
        if self._space.is_cleared() and manifest_stamp(self._space.path):
            raise superseded(self._space.path.name)

    def _open(self, name: str, field: str) -> Item:
        check_name(name, field)
        if not (self._directory / name).exists():
            if manifest_stamp(self._space.path) not in (self._space.stamp, None):
                raise superseded(self._space.path.name)  # The newer version may have it.
            raise NotFound.among(field, "subset", name, self.names())
        with self._opening.setdefault(name, threading.Lock()):
            opened = self._opened.get(name)
            if not (opened and opened[0].is_current()):
                folder = Folder(self._directory / name, "subset")
                if self._space.shard_number is not None:
                    folder = folder.shard(self._space.shard_number)
                folder.check()
                opened = self._opened[name] = folder, self._open_item(folder)
            return opened[1]

    @contextmanager
    def _writing(self, checkpoint: Checkpoint) -> Iterator[None]:
        self._space.check_writable()
        with ExitStack() as locks:
            with explained(self._space.path, "written"):
                # Keeps out a build or a compaction of the space, which would miss this write.
                wait_for_lock(locks, self._space.path, checkpoint, shared=True)
                if not self._space.is_current():
                    raise superseded(self._space.path.name)
                make_directory(self._directory)
                wait_for_lock(locks, self._directory, checkpoint)
            clear_abandoned(self._directory, "subset")
            yield
