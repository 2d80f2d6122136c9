"""Where a space's collections are kept, and publishing their versions, which any process may."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple, Protocol

from polyseme_server.errors import Busy, NotFound
from polyseme_server.storage.folder import DATA_PREFIX, read_manifest
from polyseme_server.storage.names import check_name
from polyseme_server.storage.publish import Draft, publish, unpublish

KIND, COLLECTIONS = "collection", "collections"

Checkpoint = Callable[[], None]  # Called while waiting or working; it gives up by raising.

_POLL_SECONDS = 0.005


class SpaceFolder(Protocol):
    @property
    def home(self) -> Path: ...
    @property
    def directory(self) -> Path: ...  # of its version


class _NamedByManifest(NamedTuple):
    home: Path
    directory: Path


def space_folder(path: Path) -> SpaceFolder:
    """Its own data is not opened, and may be damaged."""
    return _NamedByManifest(path, path / f"{DATA_PREFIX}{read_manifest(path, 'space')['version']}")


def collection_names(space: SpaceFolder) -> list[str]:
    names: set[str] = set()
    for parent in (space.directory, space.home):  # in the order in which they move
        with suppress(FileNotFoundError):
            names.update(os.listdir(f"{parent}/{COLLECTIONS}"))  # noqa: PTH208  Paths are slow.
    return sorted(name for name in names if not name.startswith("."))


class Place(NamedTuple):
    space: SpaceFolder
    name: str

    @classmethod
    def of(cls, space: SpaceFolder, name: str, field: str = "collection") -> "Place":
        check_name(name, field)
        return cls(space, name)

    @property
    def key(self) -> str:
        """Its path as text, which is quicker to make on every call."""
        return f"{self.space.home}/{COLLECTIONS}/{self.name}"

    @property
    def path(self) -> Path:
        return Path(self.key)

    @property
    def format_1_path(self) -> Path:
        """It is left there once copied, for servers of that release to go on with."""
        return self.space.directory / COLLECTIONS / self.name

    @property
    def spare_path(self) -> Path:
        """Where it is rewritten while it goes on taking writes."""
        return self.path.with_name(f".{self.name}.next")

    def exists(self) -> bool:
        return self.format_1_path.exists() or self.path.exists()

    def missing(self) -> NotFound:
        return NotFound.among("collection", KIND, self.name, collection_names(self.space))

    def delete(self, checkpoint: Checkpoint = lambda: None) -> None:
        if not self.exists():
            raise self.missing()
        for path in (self.format_1_path, self.path):
            while path.exists():
                with suppress(Busy):
                    unpublish(path)
                    break
                _wait(checkpoint)
        if self.spare_path.exists():
            with suppress(Busy):  # Then its writer removes it.
                unpublish(self.spare_path)


@contextmanager
def next_version(path: Path, checkpoint: Checkpoint = lambda: None) -> Iterator[Draft]:
    """Waits for other writers, and keeps them out until the draft is published."""
    with ExitStack() as stack:
        while True:
            with suppress(Busy):
                draft = stack.enter_context(publish(path, KIND, replace=True))
                break
            _wait(checkpoint)
        yield draft


def _wait(checkpoint: Checkpoint) -> None:
    checkpoint()
    time.sleep(_POLL_SECONDS)
