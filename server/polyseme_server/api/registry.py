"""The spaces that a server holds, by name."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from polyseme_server.build.backlog import entry_backlog
from polyseme_server.build.compactor import Compactor
from polyseme_server.errors import InvalidRequest, NotFound, UserError, quoted
from polyseme_server.substitutes.language_models import FullModel
from polyseme_server.vectors.segments.backend import LOCAL, Backend
from polyseme_server.vectors.segments.segment import ShardState
from polyseme_server.vectors.space.follower import INSPECTION_SECONDS, Follower
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import StoredSpace, space_name

if TYPE_CHECKING:
    from polyseme_server.documents.catalog import Catalog

_log = logging.getLogger(__name__)


class Registry:
    def __init__(
        self,
        paths: Sequence[Path],
        prepare: Callable[[Space], None] = lambda space: None,
        *,
        read_only: bool = False,
        backend: Backend = LOCAL,
        context_model: str | None = None,
    ) -> None:
        """`prepare` is given each version of a space before any call is."""
        self.on_change: Callable[[], None] = lambda: None  # when `serving` may have changed
        self.context_model = FullModel(context_model) if context_model else None
        self.names = list(map(space_name, paths))
        for name in self.names:
            if self.names.count(name) > 1:
                raise UserError(f"two spaces are named {quoted(name)}; rename one of the folders")
        named = list(zip(self.names, paths))
        self._followers = {
            name: Follower(path, prepare, backend, read_only=read_only) for name, path in named
        }
        self._compactors = {name: Compactor(path, backend.address) for name, path in named}
        self._read_only = read_only

    @cached_property
    def collections(self) -> "Catalog":
        from polyseme_server.documents.catalog import (
            Catalog,  # Many programs never search documents.
        )

        return Catalog()

    def serving(self) -> dict[str, bool]:
        return {name: follower.is_serving for name, follower in self._followers.items()}

    def shard_states(self) -> dict[str, list[ShardState]]:
        return {name: follower.shard_states() for name, follower in self._followers.items()}

    def space(self, name: str) -> Space:
        return self._followers[self._full_name(name)].space()

    def stored(self, name: str, *, wait: bool = False) -> StoredSpace:
        """With `wait`, the newest version even if another call is still opening it."""
        return self._followers[self._full_name(name)].stored(wait=wait)

    def compactor(self, name: str) -> Compactor:
        return self._compactors[self._full_name(name)]

    def keep_mending(self, stopped: threading.Event) -> None:
        """Spares calls the inspections, and serves a space that gets no calls to prompt them."""
        while not stopped.wait(INSPECTION_SECONDS / 2):
            for name, follower in self._followers.items():
                try:
                    follower.inspect()
                    follower.space()
                    if not self._read_only:
                        folder = follower.stored().folder
                        self._compactors[name].start_if_due(entry_backlog(folder), folder.home)
                except (UserError, OSError) as error:  # A call that meets it reports it.
                    _log.debug("inspection failed", extra={"space": name, "reason": str(error)})
            self.on_change()

    def close(self, *, finish: bool = False) -> None:
        """Stop the compactions that are under way, or `finish` them."""
        for compactor in self._compactors.values():
            if finish:
                compactor.finish()
            compactor.close()

    def _full_name(self, name: str) -> str:
        if name in self._followers:
            return name
        if name:
            raise NotFound.among("space", "space", name, self.names)
        if len(self.names) > 1:
            names = ", ".join(map(quoted, self.names))
            raise InvalidRequest("space", f"several are served; name one of {names}")
        return self.names[0]
