"""The spaces that a server holds, each at its newest whole version."""

import gc
import logging
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from polyseme_server.errors import InvalidRequest, NotFound, StoreError, UserError, quoted
from polyseme_server.rpc.memory import keeping_no_spare_memory
from polyseme_server.rpc.status import SpaceFailed
from polyseme_server.search import kernels as search_kernels
from polyseme_server.space.space import Space, space_name
from polyseme_server.space.warm_up import warm_up
from polyseme_server.store.folder import Folder, manifest_stamp
from polyseme_server.store.shelf import shelved

_log = logging.getLogger(__name__)

VERIFY_AT_ONCE_BYTES = 256 << 20  # The rest of a larger space is checked while it serves.
MEND_SECONDS = 2.0


@dataclass
class _Version:
    space: Space
    damaged: bool = False


class _Slot:
    """One path. Each call looks at its manifest, so a replaced space is picked up at once."""

    def __init__(self, path: Path, on_change: Callable[[], None]) -> None:
        self._path = path
        self._on_change = on_change
        self._reopening = threading.Lock()
        self._failure = ""  # why the folder, as it is now, did not open
        self._retired: weakref.WeakSet[Space] = weakref.WeakSet()
        self._stamp = manifest_stamp(path)
        try:
            self._version = self._open()
        except StoreError:
            if manifest_stamp(path) == self._stamp:
                raise
            self._version = self._open()  # It was replaced as we read it.

    @property
    def serving(self) -> bool:
        return not self._version.damaged

    def space(self, wait: bool) -> Space:
        if manifest_stamp(self._path) != self._stamp:
            self._reopen(wait=wait)
        version = self._version
        if version.damaged:
            name = quoted(version.space.name)
            raise SpaceFailed(f"space {name} is damaged: it failed its checksums")
        return version.space

    def mend(self) -> None:
        """An unhealthy server gets no calls to prompt it, and a copy may bring its data last."""
        if self._failure or not self.serving:
            self._reopen(wait=False, again=bool(self._failure))

    def let_go(self) -> None:
        """A replaced space refers to itself, and holds its files on disk until collected."""
        if self._retired:
            with keeping_no_spare_memory():
                gc.collect()

    def _reopen(self, *, wait: bool, again: bool = False) -> None:
        """One call opens the new version. Others use the old one meanwhile, and do not pile up."""
        if not self._reopening.acquire(blocking=wait):
            return
        try:
            while (stamp := manifest_stamp(self._path)) != self._stamp or again:
                again = False
                try:
                    old, self._version = self._version, self._open()
                    self._retired.add(old.space)
                    self._failure = ""
                except Exception as error:  # Whatever is there now, the old version still works.
                    if str(error) != self._failure and manifest_stamp(self._path) == stamp:
                        facts = {"path": self._path, "reason": str(error)}
                        _log.error("keeping the earlier version of a space", extra=facts)
                    self._failure = str(error)
                self._stamp = stamp
        finally:
            self._reopening.release()
        self._on_change()

    def _open(self) -> _Version:
        folder = Folder(self._path, "space")
        unchecked = folder.verify_some(VERIFY_AT_ONCE_BYTES)  # before FAISS or a kernel reads any
        version = _Version(space := Space(self._path))
        if space.folder.version != folder.version:
            return self._open()
        warm_up(space)
        if shelved(folder.directory, "collection"):
            search_kernels.warm_up()
        _log.info("opened a space", extra={"space": space.name, "version": folder.version})
        if unchecked:
            threading.Thread(target=self._verify, args=[version, unchecked], daemon=True).start()
        return version

    def _verify(self, version: _Version, names: list[str]) -> None:
        folder = version.space.folder
        facts = {"space": version.space.name, "version": folder.version}
        try:
            folder.verify(names=names)
            _log.info("verified a space", extra=facts)
        except StoreError as error:
            if not folder.is_cleared():  # as it is once a newer version replaces it
                _log.error("no longer serving a space", extra=facts | {"reason": str(error)})
                version.damaged = True
                self._on_change()


class Registry:
    def __init__(self, paths: Sequence[Path]) -> None:
        self.on_change: Callable[[], None] = lambda: None  # when `serving` may have changed
        self._slots: dict[str, _Slot] = {}
        for path in paths:
            if (name := space_name(path)) in self._slots:
                raise UserError(f"two spaces are named {quoted(name)}; rename one of the folders")
            self._slots[name] = _Slot(path, lambda: self.on_change())
        self.names = list(self._slots)

    def serving(self) -> dict[str, bool]:
        return {name: slot.serving for name, slot in self._slots.items()}

    def space(self, name: str, *, wait: bool = False) -> Space:
        """With `wait`, never the old version while another thread opens the new one."""
        if not name and len(self.names) > 1:
            raise InvalidRequest(
                "space", f"several are served; name one of {', '.join(map(quoted, self.names))}"
            )
        slot = self._slots.get(name or self.names[0])
        if slot is None:
            raise NotFound("space", "space", name, self.names[:5])
        return slot.space(wait)

    def keep_mending(self, stopped: threading.Event) -> None:
        while not stopped.wait(MEND_SECONDS):
            for slot in self._slots.values():
                slot.mend()
                slot.let_go()
