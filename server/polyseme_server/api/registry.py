"""The spaces that a server holds, by name: those it was given, and those of its data folder."""

import logging
import resource
import threading
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from time import monotonic
from typing import TYPE_CHECKING

from polyseme_server.api.served_space import ServedSpace
from polyseme_server.build.compactor import Compactor
from polyseme_server.errors import (
    AlreadyExists,
    InvalidRequest,
    NotFound,
    SpaceFailed,
    Unsupported,
    UserError,
    quoted,
)
from polyseme_server.options import option
from polyseme_server.storage.data_folder import DataFolder
from polyseme_server.storage.files import Checkpoint
from polyseme_server.substitutes.language_models import FullModel
from polyseme_server.vectors.segments.backend import LOCAL, Backend
from polyseme_server.vectors.segments.segment import ShardState
from polyseme_server.vectors.space.follower import INSPECTION_SECONDS, Follower
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import StoredSpace, space_name

if TYPE_CHECKING:
    from polyseme_server.documents.catalog import Catalog

_log = logging.getLogger(__name__)

_MOST_OPEN = 256  # spaces of the data folder
_FILES_A_SPACE = 96  # Each mapped array holds a descriptor. This leaves half for everything else.
WANTED_OPEN_FILES = _MOST_OPEN * _FILES_A_SPACE
_TENDED_AT_ONCE = 25  # of the data folder's spaces, so that many idle ones cost no more than a few
_MOST_COMPACTIONS = 2  # beyond which upkeep starts none; a write still may


class Registry:
    """Threads may share it."""

    def __init__(
        self,
        paths: Sequence[Path],
        prepare: Callable[[Space], None] = lambda space: None,
        *,
        data: Path | None = None,
        read_only: bool = False,
        backend: Backend = LOCAL,
        context_model: str | None = None,
    ) -> None:
        """`prepare` is given each version of a space before any call is."""
        self.on_change: Callable[[], None] = lambda: None  # when `serving` may have changed
        self.context_model = FullModel(context_model) if context_model else None
        self._read_only = read_only
        self._data = DataFolder(data, may_create=not read_only) if data else None
        follow = partial(Follower, prepare=prepare, backend=backend, read_only=read_only)
        follow_found = partial(follow, is_deletable=True)
        self._serve = partial(ServedSpace, follow=follow_found, ray_address=backend.address)
        self._check_names_differ(paths)
        self._given = {space_name(path): self._serve(path) for path in paths}
        for served in self._given.values():  # Unlike those of the data folder, they must open.
            served.follower = follow(served.path)
        self._found: dict[str, ServedSpace] = {}  # in the data folder
        open_files = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        self._most_open = max(2, min(open_files // _FILES_A_SPACE, _MOST_OPEN))

    @cached_property
    def collections(self) -> "Catalog":
        from polyseme_server.documents.catalog import (
            Catalog,  # Many programs never search documents.
        )

        return Catalog()

    @property
    def names(self) -> list[str]:
        """As they are now."""
        found = self._data.names(known=self._found) if self._data else []
        return [*self._given, *(name for name in found if name not in self._given)]

    @property
    def is_healthy(self) -> bool:
        """A damaged space of the data folder is no reason to turn callers away from the others."""
        return all(served.is_serving for served in self._given.values())

    def serving(self) -> dict[str, bool]:
        held = self._held()
        return {name: name not in held or held[name].is_serving for name in self.names}

    def shard_states(self) -> dict[str, list[ShardState]]:
        return {name: served.shard_states() for name, served in self._held().items()}

    def space(self, name: str) -> Space:
        return self._follower(name).space()

    def stored(self, name: str, *, wait: bool = False) -> StoredSpace:
        """With `wait`, the newest version even if another call is still opening it."""
        return self._follower(name).stored(wait=wait)

    def compactor(self, name: str) -> Compactor:
        return self._served(name).compactor

    def create(
        self,
        name: str,
        dimensions: int | None,
        metric: str,
        check_count: Callable[[int], None],
        checkpoint: Checkpoint,
    ) -> None:
        """`check_count` is told how many the folder would hold, while no other can be added."""
        from polyseme_server.build.empty_space import create_space  # It brings all of a build.

        data = self._data_folder()
        for other in self._given:
            if other.lower() == name.lower():
                raise AlreadyExists(f"name: space {quoted(other)} already exists")
        with data.creating(name, checkpoint) as path:
            check_count(len(data.names(known=self._found)) + 1)
            create_space(path, dimensions, metric)
        self.on_change()

    def delete(self, name: str, checkpoint: Checkpoint) -> None:
        if name in self._given:
            raise Unsupported(
                f"name: space {quoted(name)} was opened by its path, so it cannot be deleted; "
                f"only those in the folder of a server's {option('data')} can"
            )
        self._data_folder().delete(name, checkpoint, on_gone=partial(self._forget, name))
        self.on_change()

    def keep_mending(self, stopped: threading.Event) -> None:
        """Spares calls the inspections, and serves a space that gets no calls to prompt them."""
        turns: deque[str] = deque()
        while not stopped.wait(INSPECTION_SECONDS / 2):
            for name in self._given:
                self._tend(name)
            with suppress(UserError, OSError):  # A call that meets it reports it.
                self._tend_data_folder(turns)
                self.on_change()

    def settle(self) -> None:
        """Where no thread runs `keep_mending`: compact once writes have stopped."""
        for served in self._given.values():
            with suppress(UserError, OSError):
                served.compact_if_due()

    def close(self, *, finish: bool = False) -> None:
        """Stop the compactions that are under way, or `finish` them."""
        for served in self._held().values():
            if finish:
                served.compactor.finish()
            served.compactor.close()

    def _held(self) -> dict[str, ServedSpace]:
        return self._found | self._given

    def _follower(self, name: str) -> Follower:
        served = self._served(name)
        served.last_used = monotonic()
        if follower := served.follower:
            return follower
        for other in self._open_spaces()[self._most_open - 1 :]:
            other.follower = None  # Its files close once the calls that use it have ended.
        try:
            return served.open()
        except SpaceFailed:
            self._served(name)  # It may have been deleted as it was opened.
            raise

    def _served(self, name: str) -> ServedSpace:
        name = name or self._only_name()
        if served := self._given.get(name):
            return served
        served = self._found.get(name)
        follower = served.follower if served else None
        if served and follower:
            if follower.is_same_build():
                return served
            self._forget(name)  # What has its name now may have nothing to do with it.
        if not (self._data and self._data.holds(name)):
            self._forget(name)
            raise NotFound.among("space", "space", name, self.names)
        return self._found.setdefault(name, self._serve(self._data.path / name))

    def _only_name(self) -> str:
        names = self.names
        if len(names) > 1:
            listed = ", ".join(map(quoted, names[:20]))
            raise InvalidRequest("space", f"several are served; name one of {listed}")
        if not names:
            error = NotFound("space", "space", "")
            error.reason = "the server has none; create_space or `polyseme create-space` adds one"
            raise error
        return names[0]

    def _open_spaces(self) -> list[ServedSpace]:
        """Those of the data folder, the last used first."""
        opened = [served for served in list(self._found.values()) if served.follower]
        return sorted(opened, key=lambda served: -served.last_used)

    def _forget(self, name: str) -> None:
        """Let go of a space's files."""
        if served := self._found.pop(name, None):
            served.compactor.close()
            self.collections.forget_space(served.path)

    def _tend_data_folder(self, turns: deque[str]) -> None:
        """`turns` holds the names that are next to be looked at."""
        if not self._data:
            return
        names = [name for name in self.names if name not in self._given]
        for name in self._found.copy().keys() - names:
            self._forget(name)
        if not turns:
            turns.extend(names)
        for _ in range(min(len(turns), _TENDED_AT_ONCE)):
            self._tend(turns.popleft())
        if not self._read_only:
            self._data.clear_abandoned()

    def _tend(self, name: str) -> None:
        try:
            served = self._served(name)
            if not served.follower and len(self._open_spaces()) < self._most_open:
                served.open()
            if follower := served.follower:
                follower.inspect()
                follower.space()
            if not self._read_only and self._has_room_to_compact():
                served.compact_if_due()
        except (UserError, OSError) as error:  # A call that meets it reports it.
            _log.debug("inspection failed", extra={"space": name, "reason": str(error)})

    def _has_room_to_compact(self) -> bool:
        running = sum(served.compactor.is_running for served in self._held().values())
        return running < _MOST_COMPACTIONS

    def _data_folder(self) -> DataFolder:
        if not self._data:
            raise Unsupported(
                f"spaces are created and deleted by a server that has a {option('data')} folder; "
                "without a server, polyseme.create makes one"
            )
        return self._data

    def _check_names_differ(self, paths: Sequence[Path]) -> None:
        names, data = list(map(space_name, paths)), self._data
        for name, path in zip(names, paths):
            is_in_data = (
                data and data.holds(name) and (data.path / name).resolve() != path.resolve()
            )
            if names.count(name) > 1 or is_in_data:
                raise UserError(f"two spaces are named {quoted(name)}; rename one of the folders")
