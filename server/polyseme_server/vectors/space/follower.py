"""Following a space's folder as it is rebuilt, compacted or damaged."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from polyseme_server.errors import SpaceFailed, StoreError, quoted
from polyseme_server.storage.folder import Folder, manifest_stamp
from polyseme_server.vectors.segments.backend import LOCAL, Backend
from polyseme_server.vectors.segments.segment import ShardState
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import StoredSpace

_log = logging.getLogger(__name__)

INSPECTION_SECONDS = 2.0


class Follower:
    """Holds the newest whole version. Each call looks at the manifest, so it is noticed at once."""

    def __init__(
        self,
        path: Path,
        prepare: Callable[[Space], None] = lambda space: None,
        backend: Backend = LOCAL,
        *,
        read_only: bool = False,
        is_deletable: bool = False,
    ) -> None:
        """`prepare` is given each version before any call is.

        If it `is_deletable`, a folder that is gone is no fault, and is not logged.
        """
        self.path, self._is_deletable = path, is_deletable
        self._prepare, self._backend, self._read_only = prepare, backend, read_only
        self._opening, self._checking = threading.Lock(), threading.Lock()
        self._awaiting = threading.Lock()  # held by the one call that waits for a new version
        self._failure = ""  # why the folder, as it is now, did not open
        self._damage = ""  # what has become of the open version since
        self._stored = self._open()
        self._stamp = self._stored.folder.stamp
        self._next_inspection = monotonic() + INSPECTION_SECONDS

    @property
    def is_serving(self) -> bool:
        return not self._damage and all(shard.ready for shard in self.shard_states())

    def shard_states(self) -> list[ShardState]:
        return self._stored.built.shard_states()

    def is_same_build(self) -> bool:
        """Whether the folder still holds the open build, be it compacted since."""
        stored = self._stored
        if manifest_stamp(self.path) == stored.folder.stamp:
            return True
        try:
            return Folder(self.path, "space").info["space"]["build"] == stored.info.build
        except (StoreError, KeyError):
            return False

    def stored(self, *, wait: bool = False) -> StoredSpace:
        """One call waits for a new version. Others use the old one, unless they `wait` too.

        They also wait once the new version has taken a write.
        """
        if manifest_stamp(self.path) != self._stamp:
            wait = wait or self._lacks_writes()
            if wait or self._backend.address:
                self._reopen(wait=wait)
            elif self._awaiting.acquire(blocking=False):
                try:
                    self._reopen(wait=True)  # An inspection may have begun to open it.
                finally:
                    self._awaiting.release()
        if monotonic() >= self._next_inspection:
            self.inspect()
        if self._damage:
            name = quoted(self._stored.build.name)
            raise SpaceFailed(f"space {name} is damaged: it failed its checksums")
        return self._stored

    def space(self) -> Space:
        return self.stored().latest()

    def inspect(self) -> None:
        """Notice files that changed under their mapping, and a copy whose data has now arrived."""
        with self._checking:  # Calls wait, as they would read the files that are in doubt.
            self._check_files()
            self._next_inspection = monotonic() + INSPECTION_SECONDS
        self._reopen(wait=False, again=bool(self._failure))

    def _lacks_writes(self) -> bool:
        """Whether the folder's newest version has writes that the open one does not."""
        stored = self._stored
        try:
            newest = Folder(self.path, "space")
            count = newest.info["space"]["compacted_writes"] + newest.log.end().records
        except (StoreError, KeyError):  # There is no telling, until it has been opened.
            return True
        return count not in (0, stored.info.compacted_writes + stored.log.end().records)

    def _check_files(self) -> None:
        stored = self._stored
        try:
            stored.built.inspect()
            stored.folder.check_again()
            self._damage = ""
        except StoreError as error:
            if not self._damage:
                facts = {"space": stored.build.name, "reason": str(error)}
                _log.error("no longer serving a space", extra=facts)
            self._damage = str(error)

    def _reopen(self, *, wait: bool, again: bool = False) -> None:
        if not (wait or again or manifest_stamp(self.path) != self._stamp):
            return
        if not self._opening.acquire(blocking=wait):
            return
        if self._backend.address and not wait:  # Actors take longer to start than a call may.
            threading.Thread(target=self._catch_up, args=[again], daemon=True).start()
        else:
            self._catch_up(again)

    def _catch_up(self, again: bool) -> None:
        try:
            while (stamp := manifest_stamp(self.path)) != self._stamp or again:
                self._take_up(stamp)
                self._stamp, again = stamp, False
        finally:
            self._opening.release()

    def _take_up(self, stamp: object) -> None:
        try:
            self._stored = self._open()
            self._failure = self._damage = ""
        except Exception as error:  # Whatever is there now, the old version still works.
            is_deleted = stamp is None and self._is_deletable
            if (
                not is_deleted
                and manifest_stamp(self.path) == stamp
                and str(error) != self._failure
            ):
                self._failure = str(error)
                facts = {"path": self.path, "reason": self._failure}
                _log.error("keeping the earlier version of a space", extra=facts)

    def _open(self) -> StoredSpace:
        stored = StoredSpace(self.path, self._backend, read_only=self._read_only)
        self._prepare(space := stored.latest())
        _log.info("opened a space", extra={"space": space.name, "version": space.version})
        return stored
