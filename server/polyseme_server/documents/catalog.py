"""The collections that a process has open. The disk is the only state that processes share."""

import logging
import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from polyseme_server.documents.storage import lifecycle
from polyseme_server.documents.storage.collection import Checked, Collection, Documents
from polyseme_server.documents.storage.log import Record
from polyseme_server.documents.storage.place import (
    Checkpoint,
    Place,
    collection_names,
    next_version,
)
from polyseme_server.documents.storage.writing import needs_rewriting, write_changes
from polyseme_server.errors import Busy, InvalidRequest, StoreError, Unsupported, UserError
from polyseme_server.storage.folder import Folder, manifest_stamp

_log = logging.getLogger(__name__)

_MOST_OPEN = 48  # Each holds a file descriptor, and a thread of tantivy's.
_QUICK_REWRITE_BYTES = 1 << 20  # of log: a fraction of a second, which a writer can wait for


class _Entry:
    def __init__(self) -> None:
        self.opening = threading.Lock()
        self.checked: Checked = set()
        self.stamp: object = None  # of the place's manifest, when `collection` was opened
        self.collection: Collection | None = None
        # Where a collection of a read-only space was brought up to date, and its stamp then.
        self.scratch: tuple[object, tempfile.TemporaryDirectory[str]] | None = None


class Catalog:
    """Threads may share it."""

    def __init__(self) -> None:
        # Those that callers may choose; None for any, where the caller owns the process.
        self.encoders: Sequence[str] | None = None
        self._entries: defaultdict[str, _Entry] = defaultdict(_Entry)
        self._open: dict[str, _Entry] = {}  # the last used last
        self._lock = threading.Lock()

    def allows(self, encoder: str) -> bool:
        return self.encoders is None or encoder in self.encoders

    def get(self, place: Place, checkpoint: Checkpoint = lambda: None) -> Collection:
        """With every write that has been acknowledged, by whichever process."""
        path, stamp = place.key, _stamp(place)
        if not stamp and not place.exists():
            self._forget(path)
            raise place.missing()
        with self._lock:
            self._open.pop(path, None)
            entry = self._open[path] = self._entries[path]
            if len(self._open) > _MOST_OPEN:
                self._open.pop(next(iter(self._open))).collection = None
        while not entry.opening.acquire(timeout=0.01):  # Another call may be indexing it again.
            checkpoint()
        try:
            if not (collection := entry.collection) or entry.stamp != stamp:
                stamp, collection = _open(place, entry)
                entry.collection, entry.stamp = collection, stamp
            return collection
        finally:
            entry.opening.release()

    def write(
        self, place: Place, records: Sequence[Record], seen: Collection, checkpoint: Checkpoint
    ) -> int:
        """Gives how many of the ids were there before. The records were made for `seen`."""
        with next_version(place.path, checkpoint) as draft:
            if not place.path.exists():
                raise place.missing()
            checked = set(self._entries[place.key].checked)
            is_current = seen.folder.path == place.path and seen.folder.is_current()
            current = seen if is_current else Collection(place.path, checked, seen)
            if current.settings != seen.settings or current.is_outdated:
                raise Busy(f"collection {place.name} has just been replaced; try again")
            current.check_files(checked)  # A merge would hide damage.
            existed = write_changes(draft, current, records)
        if needs_rewriting(draft.info):
            if draft.info["log_bytes"] < _QUICK_REWRITE_BYTES:
                _rewrite(place)
            else:
                threading.Thread(target=_rewrite, args=[place], daemon=True).start()
        return existed

    def delete(self, place: Place, checkpoint: Checkpoint) -> None:
        place.delete(checkpoint)
        self._forget(place.key)

    def _forget(self, path: str) -> None:
        with self._lock:
            self._entries.pop(path, None)
            self._open.pop(path, None)


def place_of(space: Folder, name: str) -> Place:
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
    return Place.of(space, names[0])


def _stamp(place: Place) -> object:
    return manifest_stamp(place.key) or manifest_stamp(place.format_1_path)


def _open(place: Place, entry: _Entry) -> tuple[object, Collection]:
    """With the stamp that it had. It may be written, replaced or deleted as we read it."""
    while place.exists():
        stamp = _stamp(place)
        try:
            path = _up_to_date(place, entry, stamp)
            if _stamp(place) == stamp:
                return stamp, Collection(path, entry.checked, entry.collection)
        except StoreError:
            if _stamp(place) == stamp:
                raise
    raise place.missing()


def _up_to_date(place: Place, entry: _Entry, stamp: object) -> Path:
    """One of format 1, or with another stemmer's terms, is indexed again from its documents."""
    is_adopted = place.path.exists()
    if is_adopted and not Documents(place.path).is_outdated:
        return place.path
    update = lifecycle.update_analysis if is_adopted else lifecycle.adopt
    if os.access(place.path if is_adopted else place.space.home, os.W_OK):
        _log.info("indexing a collection again", extra={"collection": place.name})
        update(place)
        return place.path
    if not entry.scratch or entry.scratch[0] != stamp:
        _log.info("indexing a read-only collection again", extra={"collection": place.name})
        scratch = tempfile.TemporaryDirectory(prefix="polyseme-")
        update(place, Path(scratch.name, place.name))
        entry.scratch = stamp, scratch
    return Path(entry.scratch[1].name, place.name)


def _rewrite(place: Place) -> None:
    try:
        lifecycle.rewrite(place)
    except (UserError, OSError) as error:  # The write itself stands, and the next one tries again.
        _log.error("a collection was not rewritten", extra={"reason": str(error)})
