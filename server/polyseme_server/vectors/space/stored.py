"""One version of a space's folder, opened, with the writes made since."""

import os
import threading
from pathlib import Path

import numpy as np

from polyseme_server.storage.entries import stored_tags
from polyseme_server.storage.log import START
from polyseme_server.storage.space_info import SpaceInfo
from polyseme_server.upgrade import opened
from polyseme_server.vectors.segments.backend import LOCAL, Backend
from polyseme_server.vectors.segments.model import Model
from polyseme_server.vectors.segments.segment import Segment
from polyseme_server.vectors.space.space import Build, Space
from polyseme_server.vectors.space.writes import EntryWriter


def space_name(path: Path) -> str:
    """The folder's name as given: a link keeps its name when it is pointed at another build."""
    return Path(os.path.abspath(path)).name  # noqa: PTH100


def open_space(path: Path, backend: Backend = LOCAL) -> Space:
    """The space as it is now."""
    return StoredSpace(path, backend).latest()


class StoredSpace:
    def __init__(self, path: Path, backend: Backend = LOCAL, *, read_only: bool = False) -> None:
        # Other machines could not reach a temporary copy.
        with opened(path, "space", may_change=not read_only or bool(backend.address)) as folder:
            folder.check_sizes()
            folder.check()  # before FAISS or a kernel reads a byte
            self.info = info = SpaceInfo(**folder.info["space"])
            self.built = backend.open(folder)
            model = Model(folder, info)
        self.folder, self.log = folder, folder.log
        self.build = Build(space_name(path), folder, info, model, self.built, backend)
        first: Segment = self.built
        if info.is_empty:
            first = first.hiding(first.ranks(), np.ones(1, np.bool_))
        self._latest = Space(self.build, [first], stored_tags(folder.info), START, info.next_rank)
        self._catching_up = threading.Lock()
        self.writer = EntryWriter(self.latest())

    def latest(self) -> Space:
        """With every write that has been acknowledged, by whichever process."""
        end = self.log.end()
        if end > self._latest.log_end:
            with self._catching_up:
                if end > self._latest.log_end:
                    self._latest = self._latest.caught_up(end)
        return self._latest
