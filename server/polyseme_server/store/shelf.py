"""Named folders that users add to a space: its subsets, or its collections."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, Generic, TypeVar

from polyseme_server.errors import Busy, NotFound, StoreError
from polyseme_server.store.folder import Folder, manifest_stamp, read_manifest
from polyseme_server.store.names import check_name
from polyseme_server.store.publish import Draft, clear_abandoned, locked, publish, unpublish

Item = TypeVar("Item")

_LOCK_POLL_SECONDS = 0.02


def shelf_directory(data_directory: Path, kind: str) -> Path:
    """Inside the space's version, so that replacing the space swaps both in one step."""
    return data_directory / f"{kind}s"


def shelved(data_directory: Path, kind: str) -> list[Path]:
    return sorted(shelf_directory(data_directory, kind).glob("[!.]*"))


class Shelf(Generic[Item]):
    """The disk is the only state, so every process that serves the space sees the same items."""

    def __init__(self, space: Folder, kind: str, open_item: Callable[[Folder], Item]) -> None:
        self._space = space
        self._kind = kind
        self._open_item = open_item
        self._directory = shelf_directory(space.directory, kind)
        self._opened: dict[str, tuple[Folder, Item]] = {}
        self._opening: dict[str, threading.Lock] = {}

    def names(self) -> list[str]:
        try:
            return [path.name for path in shelved(self._space.directory, self._kind)]
        finally:
            self._check_not_replaced()

    def infos(self) -> dict[str, dict[str, Any] | None]:
        """What each item's manifest says of it, by name: None if that cannot be read."""
        infos: dict[str, dict[str, Any] | None] = {}
        for path in shelved(self._space.directory, self._kind):
            try:
                infos[path.name] = read_manifest(path, self._kind)["info"]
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
        # Let go of whatever was deleted or replaced, so that its disk space is freed.
        for key, (folder, _) in self._opened.copy().items():
            if not folder.is_current() and not self._space.is_cleared():
                self._opened.pop(key, None)
        try:
            return self._open(name, field)
        except StoreError:  # It may have been replaced or deleted as we read it.
            return self._open(name, field)

    @contextmanager
    def publish(
        self, name: str, *, replace: bool = False, checkpoint: Callable[[], None] = lambda: None
    ) -> Iterator[Draft]:
        """Yield a draft of an item. No other item of this shelf is written meanwhile.

        `checkpoint` is called while waiting for another writer, and gives up by raising.
        """
        check_name(name, "name")
        path = self._directory / name
        with self._writing(checkpoint), publish(path, self._kind, replace=replace) as draft:
            yield draft

    def delete(self, name: str, *, checkpoint: Callable[[], None] = lambda: None) -> None:
        check_name(name, "name")
        with self._writing(checkpoint):
            if name not in self.names():
                raise NotFound.among("name", self._kind, name, self.names())
            unpublish(self._directory / name)
        self._opened.pop(name, None)

    def _check_not_replaced(self) -> None:
        """Otherwise the shelf of a replaced space would pass for an empty one."""
        if self._space.is_cleared() and manifest_stamp(self._space.path):
            raise self._replaced()

    def _replaced(self) -> Busy:
        return Busy(f"{self._space.path.name} has just been replaced; try again")

    def _open(self, name: str, field: str) -> Item:
        check_name(name, field)
        if not (self._directory / name).exists():
            raise NotFound.among(field, self._kind, name, self.names())
        with self._opening.setdefault(name, threading.Lock()):
            opened = self._opened.get(name)
            if not (opened and opened[0].is_current()):
                folder = Folder(self._directory / name, self._kind)
                folder.check()
                opened = self._opened[name] = folder, self._open_item(folder)
            return opened[1]

    @contextmanager
    def _writing(self, checkpoint: Callable[[], None]) -> Iterator[None]:
        with ExitStack() as locks:
            try:
                # Keeps out a --replace of the space, which would miss this write.
                locks.enter_context(locked(self._space.path, shared=True))
                if not self._space.is_current():
                    raise self._replaced()
                self._directory.mkdir(exist_ok=True)
                while True:
                    checkpoint()
                    with suppress(Busy):
                        locks.enter_context(locked(self._directory))
                        break
                    time.sleep(_LOCK_POLL_SECONDS)
            except OSError as error:
                reason = f"{self._space.path} cannot be written: {error.strerror}"
                raise StoreError(reason) from error
            clear_abandoned(self._directory, self._kind)
            yield
