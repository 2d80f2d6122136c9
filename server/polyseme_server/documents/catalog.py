"""The collections that a process has open. The disk is the only state that processes share."""

import logging
import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import Collection
from polyseme_server.errors import InvalidRequest, Unsupported, UserError
from polyseme_server.storage.files import Checkpoint, keep_going
from polyseme_server.storage.folder import Checked, Folder, collection_names, manifest_stamp

_log = logging.getLogger(__name__)

_MOST_OPEN = 48  # Each holds a file descriptor, and a thread of tantivy's.
_QUICK_COMPACTION_BYTES = 1 << 20  # of log: a fraction of a second, which a writer can wait for


@dataclass
class _Slot:
    collection: Collection | None = None
    checked: Checked = field(default_factory=dict)  # It outlasts the collection's closing.
    opening: threading.Lock = field(default_factory=threading.Lock)


class Catalog:
    """Threads may share it."""

    def __init__(self) -> None:
        # The models that callers may choose, re-rankers too; None for any, in their own process.
        self.encoders: Sequence[str] | None = None
        self._slots: dict[Path, _Slot] = {}
        self._open: dict[Path, _Slot] = {}  # the last used last
        self._lock = threading.Lock()

    def allows(self, model: str) -> bool:
        return self.encoders is None or model in self.encoders

    def get(self, path: Path, checkpoint: Checkpoint = keep_going) -> Collection:
        """With every write that has been acknowledged, by whichever process."""
        stamp = manifest_stamp(path)
        if not stamp and not path.exists():
            self._forget(path)
            raise lifecycle.missing(path)
        with self._lock:
            slot = self._open.pop(path, None) or self._slots.setdefault(path, _Slot())
            self._open[path] = slot
            if len(self._open) > _MOST_OPEN:
                self._open.pop(next(iter(self._open))).collection = None
        while not slot.opening.acquire(timeout=0.01):  # Another call may be indexing it again.
            checkpoint()
        try:
            collection = slot.collection
            newest = collection and collection.folder.stamp == stamp and collection.followed()
            slot.collection = collection = newest or _open(path, slot)
            return collection
        finally:
            slot.opening.release()

    def write(
        self, seen: Collection, changes: lifecycle.Changes, checkpoint: Checkpoint
    ) -> tuple[int, float]:
        """Gives how many of the ids were there before, and the backlog that is left."""
        existed, info = lifecycle.write(seen, changes, checkpoint)
        backlog = lifecycle.backlog(info)
        if backlog < 1 or info["log_bytes"] >= _QUICK_COMPACTION_BYTES:
            return existed, backlog
        try:
            lifecycle.compact(seen.folder.path, only_if_due=True)
        except UserError as error:  # The write itself stands, and the next one tries again.
            _log.error("a collection was not compacted", extra={"reason": str(error)})
        return existed, 0

    def delete(self, path: Path, checkpoint: Checkpoint) -> None:
        lifecycle.delete(path, checkpoint)
        self._forget(path)

    def forget_space(self, space: Path) -> None:
        """Close the collections of a space that is gone, so that their disk is freed."""
        for path in list(self._slots):
            if path.is_relative_to(space):
                self._forget(path)

    def _forget(self, path: Path) -> None:
        with self._lock:
            self._slots.pop(path, None)
            self._open.pop(path, None)


def chosen_collection(space: Folder, name: str) -> Path:
    """The name may be empty if there is only one."""
    names = [name] if name else collection_names(space)
    if not names:
        raise Unsupported(
            "the space has no collection; `polyseme index` or CreateCollection adds one"
        )
    if len(names) > 1:
        raise InvalidRequest(
            "collection", f"there are several; name one of {', '.join(names[:20])}"
        )
    return lifecycle.collection_path(space.home, names[0])


def _open(path: Path, slot: _Slot) -> Collection:
    """Writes leave the version alone while it is opened, but deleting the collection does not."""
    while path.exists():
        stamp = manifest_stamp(path)
        try:
            with lifecycle.open_folder(path) as folder:
                folder.checked = slot.checked
                return Collection(folder, slot.collection)
        except Exception:
            if manifest_stamp(path) == stamp:
                raise
    raise lifecycle.missing(path)
