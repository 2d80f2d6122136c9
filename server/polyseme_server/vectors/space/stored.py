"""One version of a space's folder, opened, with the writes made since."""

import itertools
import os
import threading
from pathlib import Path

from polyseme_server.errors import superseded
from polyseme_server.fields.filters import Kind
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.space_info import read_space_info
from polyseme_server.storage.write_log import WriteLog
from polyseme_server.vectors.segments.hosting import HERE, Hosting
from polyseme_server.vectors.segments.live import MOST_ROWS, apply_writes
from polyseme_server.vectors.segments.model import Model
from polyseme_server.vectors.space.space import Build, Space


def space_name(path: Path) -> str:
    """The folder's name as given: a link keeps its name when it is pointed at another build."""
    return Path(os.path.abspath(path)).name  # noqa: PTH100


def open_space(path: Path, hosting: Hosting = HERE) -> Space:
    """The space as it is now."""
    return StoredSpace(path, hosting).latest()


class StoredSpace:
    def __init__(self, path: Path, hosting: Hosting = HERE) -> None:
        self.folder = folder = Folder(path, "space")
        folder.check()  # before FAISS or a kernel reads a byte
        self.info = info = read_space_info(folder)
        self.built = hosting.open(folder)
        self.log = WriteLog(folder.home, info.log)
        self.log.check_not_lost()
        model = Model(folder, info)
        self.build = Build(space_name(path), folder, info, model, self.built, hosting)
        schema = {field: set(kinds) for field, kinds in info.schema.items()}
        self._latest = Space(self.build, [self.built], schema, info.folded_writes, info.next_rank)
        self._catching_up = threading.Lock()

    def latest(self) -> Space:
        """With every write that has been acknowledged, by whichever process."""
        if (last := self.log.last()) > self._latest.last_write:
            with self._catching_up:
                if last > self._latest.last_write:
                    self._latest = self._caught_up(self._latest)
        return self._latest

    def _caught_up(self, space: Space) -> Space:
        segments = space.segments
        schema: dict[str, set[Kind]] = {field: set(kinds) for field, kinds in space.schema.items()}
        with self.log.reading() as log:
            if log.progress.trimmed > space.last_write:  # Only a newer version has what we lack.
                raise superseded(self.build.name)
            writes = log.after(space.last_write)
            while some := list(itertools.islice(writes, MOST_ROWS)):
                segments = apply_writes(self.build.model, segments, some)
            for field, kind in log.schema():
                schema.setdefault(field, set()).add(kind)
            return Space(self.build, segments, schema, log.progress.last, log.progress.next_rank)
