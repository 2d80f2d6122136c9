"""The spaces that a server holds, each at its newest whole version."""

import logging
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

from polyseme_server.errors import InvalidRequest, NotFound, StoreError, UserError, quoted
from polyseme_server.rpc.status import SpaceFailed
from polyseme_server.space.space import Space, space_name
from polyseme_server.space.warm_up import warm_up
from polyseme_server.store.folder import manifest_stamp

_log = logging.getLogger(__name__)

_VERIFY_AT_ONCE_BYTES = 128 << 20  # Larger spaces are checked while they serve.


class _Slot:
    """One path. Each call looks at its manifest, so a replaced space is picked up at once."""

    def __init__(self, path: Path, on_change: Callable[[], None]) -> None:
        self._path = path
        self._on_change = on_change
        self._reopening = threading.Lock()
        self._damaged: set[str] = set()  # versions
        self._space = self._open()
        self._stamp = self._space.folder.stamp

    @property
    def serving(self) -> bool:
        return self._space.folder.version not in self._damaged

    def space(self) -> Space:
        if manifest_stamp(self._path) != self._stamp:
            self._reopen()
        if not self.serving:
            raise SpaceFailed(
                f"space {quoted(self._space.name)} is damaged: it failed its checksums"
            )
        return self._space

    def _reopen(self) -> None:
        with self._reopening:
            while (stamp := manifest_stamp(self._path)) != self._stamp:
                try:
                    self._space = self._open()
                    _log.info(
                        "now serving version %s of %s", self._space.folder.version, self._path
                    )
                except StoreError as error:
                    _log.error("keeping the earlier version: %s", error)
                self._stamp = stamp
        self._on_change()

    def _open(self) -> Space:
        space = Space(self._path)
        if space.folder.bytes <= _VERIFY_AT_ONCE_BYTES:
            space.folder.verify()
        else:
            self._damaged.discard(space.folder.version)  # It may have been restored.
            threading.Thread(target=self._verify, args=[space], daemon=True).start()
        warm_up(space)
        return space

    def _verify(self, space: Space) -> None:
        try:
            space.folder.verify()
        except StoreError as error:
            if space.folder.is_current():  # Otherwise a newer version has cleared its files.
                _log.error("no longer serving %s: %s", space.name, error)
                self._damaged.add(space.folder.version)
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

    def space(self, name: str) -> Space:
        if not name and len(self.names) > 1:
            raise InvalidRequest(
                "space", f"several are served; name one of {', '.join(self.names)}"
            )
        slot = self._slots.get(name or self.names[0])
        if slot is None:
            raise NotFound("space", "space", name, self.names[:5])
        return slot.space()
