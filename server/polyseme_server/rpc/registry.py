"""The spaces that a server holds, each at its newest whole version."""

import gc
import logging
import threading
import weakref
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from polyseme_server.errors import InvalidRequest, NotFound, StoreError, UserError, quoted
from polyseme_server.rpc.status import SpaceFailed
from polyseme_server.search import kernels as search_kernels
from polyseme_server.space.space import Space, space_name
from polyseme_server.space.warm_up import touch_pages, warm_up
from polyseme_server.store.folder import Folder, manifest_stamp
from polyseme_server.store.shelf import shelved

_log = logging.getLogger(__name__)

VERIFY_AT_ONCE_BYTES = 256 << 20  # The rest of a larger space is checked in a thread.
MEND_SECONDS = 2.0


@dataclass
class _Version:
    space: Space
    unchecked: list[str]  # the files left for a thread to verify
    damaged: bool = False
    earlier: "_Version | None" = None  # to go back to, while this one serves unchecked


class _Slot:
    """One path. Each call looks at its manifest, so a replaced space is noticed at once."""

    def __init__(self, path: Path, on_change: Callable[[], None]) -> None:
        self._path = path
        self._on_change = on_change
        self._reopening = threading.Lock()
        self._failure = ""  # why the folder, as it is now, did not open
        self._rejected: tuple[object, str] | None = None  # a content stamp, and its damage
        self._candidate: _Version | None = None  # a replacement that is still being checked
        self._retired: weakref.WeakSet[Space] = weakref.WeakSet()
        self._stamp = manifest_stamp(path)
        try:
            self._version = self._open()
        except StoreError:
            if manifest_stamp(path) == self._stamp:
                raise
            self._version = self._open()  # It was replaced as we read it.
        self._start_verifying(self._version)

    @property
    def serving(self) -> bool:
        return not self._version.damaged

    def space(self, wait: bool) -> Space:
        if manifest_stamp(self._path) != self._stamp:
            self._reopen(wait=wait)
        if wait:
            self._hurry()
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
            gc.collect()

    def _reopen(self, *, wait: bool, again: bool = False) -> None:
        """One call opens the new version. Others use the old one meanwhile, and do not pile up."""
        if not self._reopening.acquire(blocking=wait):
            return
        try:
            while (stamp := manifest_stamp(self._path)) != self._stamp or again:
                again = False
                try:
                    self._take_up(self._open())
                    self._failure = ""
                except Exception as error:  # Whatever is there now, the old version still works.
                    if manifest_stamp(self._path) == stamp:
                        self._keep_earlier(str(error))
                self._stamp = stamp
        finally:
            self._reopening.release()
        self._on_change()

    def _take_up(self, version: _Version) -> None:
        if version.unchecked and self.serving:
            self._candidate = version
        else:
            self._retired.add(self._version.space)
            self._version, self._candidate = version, None
        self._start_verifying(version)

    def _hurry(self) -> None:
        """Serve the candidate now if the old version's subsets are gone: calls would pile up.

        Whoever removed them was, as a rule, a build that has just hashed the new files itself.
        """
        if not self._candidate:
            return
        with self._reopening:
            if (candidate := self._candidate) and self._version.space.folder.is_cleared():
                candidate.earlier = self._version
                self._version, self._candidate = candidate, None

    def _keep_earlier(self, reason: str) -> None:
        if reason != self._failure:
            facts = {"path": self._path, "reason": reason}
            _log.error("keeping the earlier version of a space", extra=facts)
        self._failure = reason

    def _open(self) -> _Version:
        folder = Folder(self._path, "space")
        if self._rejected and self._rejected[0] == folder.content_stamp():
            raise StoreError(self._rejected[1])
        unchecked = folder.verify_some(VERIFY_AT_ONCE_BYTES)  # before FAISS or a kernel reads any
        version = _Version(space := Space(self._path), unchecked)
        if space.folder.version != folder.version:
            return self._open()
        warm_up(space)
        if not unchecked:
            touch_pages(space)
        if shelved(folder.directory, "collection"):
            search_kernels.warm_up()
        _log.info("opened a space", extra={"space": space.name, "version": folder.version})
        return version

    def _start_verifying(self, version: _Version) -> None:
        if version.unchecked:
            threading.Thread(target=self._verify, args=[version], daemon=True).start()

    def _verify(self, version: _Version) -> None:
        folder, stamp, damage = version.space.folder, None, ""
        facts = {"space": version.space.name, "version": folder.version}
        try:
            stamp = folder.content_stamp()
            folder.verify(names=version.unchecked)
            touch_pages(version.space)
            _log.info("verified a space", extra=facts)
        except StoreError as error:
            damage = str(error)
            if isinstance(error.__cause__, OSError):  # A failure to read may pass.
                stamp = None
        with self._reopening:
            earlier, version.earlier = version.earlier, None
            is_candidate = self._candidate is version
            if is_candidate:
                self._candidate = None
            if not damage:
                if is_candidate:
                    earlier, self._version = self._version, version
            elif folder.is_cleared():  # as it is once a newer version replaces it
                pass
            elif is_candidate or (earlier and self._version is version):
                self._version, earlier = earlier or self._version, None
                self._rejected = stamp, damage
                self._keep_earlier(damage)
            else:
                _log.error("no longer serving a space", extra=facts | {"reason": damage})
                version.damaged = True
            dropped = (each for each in (earlier, version) if each and each is not self._version)
            self._retired.update(each.space for each in dropped)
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
        """With `wait`, the new version if the old one has lost its subsets to it."""
        if not name and len(self.names) > 1:
            raise InvalidRequest(
                "space", f"several are served; name one of {', '.join(map(quoted, self.names))}"
            )
        slot = self._slots.get(name or self.names[0])
        if slot is None:
            raise NotFound.among("space", "space", name, self.names)
        return slot.space(wait)

    def keep_mending(self, stopped: threading.Event) -> None:
        while not stopped.wait(MEND_SECONDS):
            for slot in self._slots.values():
                slot.mend()
                slot.let_go()
