"""A stored folder: a manifest with checksums, and the data files and the log that it names.

    FOLDER/manifest.json
    FOLDER/data-VERSION/...
    FOLDER/log-VERSION

Spaces, subsets and collections all have this shape, though a subset has no log. Data files never
change, and each version has a path of its own, so a reader cannot mix two versions.
"""

import copy
import hashlib
import json
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import StoreError
from polyseme_server.storage.array_file import map_array
from polyseme_server.storage.checksums import file_checksum, known_checksum
from polyseme_server.storage.files import explained
from polyseme_server.storage.log import Log, Mark

FORMAT_VERSION = 3
MANIFEST = "manifest.json"
DATA_PREFIX = "data-"
LOG_PREFIX = "log-"
SHARD_PREFIX = "shard-"
SUBSETS = "subsets"  # inside a space's version, so that replacing the space swaps both in one step
COLLECTIONS = "collections"  # beside a space's versions, which they outlast
DELETING = ".deleting"  # in a space; locked by whoever waits to delete it

# By name, each file that has passed its check: its checksum, inode, size and time of change then.
Checked = dict[str, tuple[str, int, int, int]]


def manifest_bytes(manifest: dict[str, Any]) -> bytes:
    """With a checksum of its own, so that no value can change unseen."""
    return json.dumps(manifest | {"sha256": _own_checksum(manifest)}, indent=1).encode() + b"\n"


def _own_checksum(manifest: dict[str, Any]) -> str:
    body = {key: value for key, value in manifest.items() if key != "sha256"}
    return hashlib.sha256(json.dumps(body).encode()).hexdigest()


def manifest_stamp(folder: Path | str) -> tuple[int, int, int] | None:
    """Changes whenever the folder is published again. Cheap enough to ask on every call."""
    try:
        status = os.stat(f"{folder}/{MANIFEST}")  # noqa: PTH116  Joining a Path costs more.
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns, status.st_size


class Data:
    """The data files of one version, published or still being written."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def has(self, name: str) -> bool:
        return (self.directory / f"{name}.npy").exists()

    def array(self, name: str) -> np.ndarray:
        path = self.directory / f"{name}.npy"
        try:
            return map_array(path)
        except (OSError, ValueError, TypeError) as error:
            raise StoreError(f"{path} cannot be read: {error}") from error

    def shard(self, number: int) -> "Data":
        return Data(self.directory / f"{SHARD_PREFIX}{number}")

    def shard_count(self) -> int:
        """0 where the data is not sharded."""
        return len(list(self.directory.glob(f"{SHARD_PREFIX}*")))

    def check(self) -> None:
        """Only what is published has checksums."""


class Folder(Data):
    """A published version. Opening checks only the manifest."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path, self.kind = path, kind
        self.stamp = manifest_stamp(path)
        self.checked: Checked = {}  # The versions of a folder may share this, as they share files.
        # This version stays within reach when its link is pointed at another build.
        self.home = home = Path(os.path.realpath(path)) if path.is_symlink() else path
        self.manifest = manifest = read_manifest(home, kind)
        self.version: str = manifest["version"]
        self.info: dict[str, Any] = manifest["info"]
        self.files: dict[str, dict[str, Any]] = manifest["files"]
        self.has_log = bool(manifest.get("log"))
        self.shard_number: int | None = None
        self.read_only_reason = ""  # Set for a temporary copy, whose writes would be lost.
        self.original: Folder | None = None  # of such a copy
        super().__init__(home / f"{DATA_PREFIX}{self.version}")
        self.root = self.directory  # also for one of its shards

    @property
    def bytes(self) -> int:
        return sum(entry["bytes"] for entry in self.files.values())

    @cached_property
    def log(self) -> Log:
        return open_log(self.home, self.manifest)

    def __getstate__(self) -> dict[str, Any]:
        """An open file cannot go to another process."""
        return {name: value for name, value in vars(self).items() if name != "log"}

    def shard(self, number: int) -> "Folder":
        """With the shard's files and facts only. Whoever reads them checks them."""
        part, prefix = copy.copy(self), f"{SHARD_PREFIX}{number}/"
        part.directory, part.shard_number = self.directory / prefix, number
        part.info = self.info | self.info["shards"][number]
        del part.info["shards"]
        part.files = {
            name.removeprefix(prefix): entry
            for name, entry in self.files.items()
            if name.startswith(prefix)
        }
        part.checked = {}
        return part

    def shard_count(self) -> int:
        return len(self.info.get("shards", ()))

    def is_current(self) -> bool:
        return manifest_stamp(self.path) == self.stamp

    def is_cleared(self) -> bool:
        """Whether this version's files are gone. Those that are mapped can still be read."""
        return not self.directory.exists()

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self.files

    def checksum(self, name: str) -> str:
        return self.files[name]["sha256"]

    def check_writable(self) -> None:
        if self.read_only_reason:
            raise StoreError(self.read_only_reason)

    def files_in(self, directory: str) -> list[str]:
        return [name for name in self.files if name.startswith(f"{directory}/")]

    def check_sizes(self) -> None:
        """Of every file, the shards' too."""
        for name in self.files:
            self._status(name)

    def check(self, directory: str = "") -> None:
        """Compare each file with its checksum, unless it is as it was when it last passed."""
        for name in self.files_in(directory) if directory else self._own_files():
            self._check(name)
        for name in self.checked.copy().keys() - self.files.keys():
            self.checked.pop(name, None)

    def check_again(self) -> None:
        """As `check`, for an open folder. A file that is gone can still be read where mapped."""
        for name in self._own_files():
            try:
                self._check(name)
            except StoreError as error:
                if not isinstance(error.__cause__, OSError):
                    raise

    def verify(self, advance: Callable[[int], object] = lambda size: None) -> None:
        """As `check`, but every byte is read, and those of the shards and the log too."""
        self.check_sizes()
        for name, entry in self.files.items():
            self._compare(name, file_checksum)
            advance(entry["bytes"])
        for _ in self.log.records() if self.has_log else ():
            pass

    def _own_files(self) -> list[str]:
        return [name for name in self.files if not name.startswith(SHARD_PREFIX)]

    def _status(self, name: str) -> os.stat_result:
        """Of a file that has its size."""
        try:
            status = os.stat(f"{self.directory}/{name}")  # noqa: PTH116  Joining a Path costs more.
        except OSError:
            with explained(self.directory / name, "read"):
                raise
        size, stored = status.st_size, self.files[name]["bytes"]
        if size != stored:
            fault = "truncated" if size < stored else "damaged"
            sizes = f"{size:,} bytes instead of {stored:,}"
            raise StoreError(f"{self.directory / name} is {fault}: {sizes}")
        return status

    def _check(self, name: str) -> None:
        status = self._status(name)
        identity = self.checksum(name), status.st_ino, status.st_size, status.st_mtime_ns
        if self.checked.get(name) != identity:
            self._compare(name, known_checksum)
            self.checked[name] = identity

    def _compare(self, name: str, checksum: Callable[[Path], str]) -> None:
        file = self.directory / name
        with explained(file, "read"):
            if checksum(file) != self.checksum(name):
                raise StoreError(f"{file} is damaged: its checksum differs from the manifest's")


def open_log(home: Path, manifest: dict[str, Any]) -> Log:
    """A collection's manifest says where its index ends, and its log is a snapshot."""
    log = manifest["log"]
    path = home / log["name"]
    return Log(path, Mark(*log["end"])).snapshot() if "end" in log else Log(path)


def folder_names(parent: Path | str) -> list[str]:
    """Of the subsets or collections in a directory. Hidden names are drafts."""
    try:
        names = os.listdir(parent)  # noqa: PTH208  Paths are slow.
    except FileNotFoundError:
        return []
    return sorted(name for name in names if not name.startswith("."))


def collection_names(space: Folder) -> list[str]:
    return folder_names(f"{space.home}/{COLLECTIONS}")


def is_kind(path: Path, kind: str) -> bool:
    """Whether the folder is one of ours, even if damaged or of another format version."""
    try:
        with (path / MANIFEST).open("rb") as file:
            return f'"format": "polyseme-{kind}"'.encode() in file.read(100)
    except OSError:
        return False


def read_manifest(path: Path, kind: str) -> dict[str, Any]:
    file = path / MANIFEST
    try:
        manifest = json.loads(file.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        reason = f"it has no {MANIFEST}" if path.exists() else "it does not exist"
        raise StoreError(f"{path} is not a Polyseme {kind}: {reason}") from None
    except OSError as error:
        raise StoreError(f"{file} cannot be read: {error.strerror}") from error
    except ValueError as error:
        raise StoreError(f"{file} is damaged: {error}") from error
    if not isinstance(manifest, dict) or manifest.get("format") != f"polyseme-{kind}":
        raise StoreError(f"{path} is not a Polyseme {kind}: its {MANIFEST} is of another kind")
    format_version = manifest.get("format_version")
    if isinstance(format_version, int) and format_version > FORMAT_VERSION:
        raise StoreError(
            f"{path} has format {format_version}, newer than the format {FORMAT_VERSION} that "
            "this version reads; upgrade Polyseme"
        )
    if manifest.get("sha256") != _own_checksum(manifest):
        raise StoreError(f"{file} is damaged: it does not match its checksum")
    return manifest
