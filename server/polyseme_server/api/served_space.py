"""One of the spaces that a process serves: its open version, and its upkeep."""

import logging
import threading
from collections.abc import Callable
from pathlib import Path
from time import monotonic

from polyseme_server.build.backlog import entry_backlog
from polyseme_server.build.compactor import Compactor
from polyseme_server.errors import SpaceFailed, quoted
from polyseme_server.storage.folder import FORMAT_VERSION, Folder, manifest_stamp
from polyseme_server.vectors.segments.segment import ShardState
from polyseme_server.vectors.space.follower import INSPECTION_SECONDS, Follower

_log = logging.getLogger(__name__)


class ServedSpace:
    """It may be closed, and is then opened by the next call. Threads may share it."""

    def __init__(
        self, path: Path, follow: Callable[[Path], Follower], ray_address: str | None
    ) -> None:
        self.path = path
        self.follower: Follower | None = None
        self.compactor = Compactor(path, ray_address)
        self.last_used = 0.0
        self._follow = follow
        self._opening = threading.Lock()
        self._failure = ""  # why it did not open
        self._failed_stamp: object = None
        self._retry_time = 0.0

    @property
    def is_serving(self) -> bool:
        """One that has not been opened yet is taken to be sound."""
        follower = self.follower
        return follower.is_serving if follower else not self._failure

    def shard_states(self) -> list[ShardState]:
        follower = self.follower
        return follower.shard_states() if follower else []

    def open(self) -> Follower:
        """Raises SpaceFailed while the folder is damaged, or still being copied."""
        with self._opening:
            if follower := self.follower:
                return follower
            stamp = manifest_stamp(self.path)
            if stamp != self._failed_stamp or monotonic() >= self._retry_time:
                try:
                    follower = self.follower = self._follow(self.path)
                    self._failure = ""
                    return follower
                except Exception as error:  # Whatever is there, the other spaces still work.
                    self._note_failure(str(error), stamp)
        name = quoted(self.path.name)
        raise SpaceFailed(
            f"space {name} is damaged or incomplete; the server's log has the details"
        )

    def compact_if_due(self) -> None:
        follower = self.follower
        folder = follower.stored().folder if follower else Folder(self.path, "space")
        if folder.manifest["format_version"] == FORMAT_VERSION:  # Opening it would upgrade it.
            self.compactor.start_if_due(entry_backlog(folder), folder.home)

    def _note_failure(self, reason: str, stamp: object) -> None:
        if reason != self._failure and manifest_stamp(self.path):
            _log.error("cannot serve a space", extra={"space": self.path.name, "reason": reason})
        self._failure, self._failed_stamp = reason, stamp
        self._retry_time = monotonic() + INSPECTION_SECONDS
