"""A stored folder: a manifest with checksums, and the data files that it names.

    FOLDER/manifest.json
    FOLDER/data-VERSION/...
    FOLDER/data-VERSION/shard-N/...

Spaces, subsets and collections all have this shape. Data files never change, and each version has
a path of its own, so a reader cannot mix two versions.
"""

import copy
import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import StoreError
from polyseme_server.storage.array_file import map_array
from polyseme_server.storage.checksums import file_checksum, identity, known_checksum

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
DATA_PREFIX = "data-"
SHARD_PREFIX = "shard-"


def manifest_bytes(manifest: dict[str, Any]) -> bytes:
    """The one spelling of a manifest, with a checksum of its own, so no byte can change unseen."""
    body = {key: value for key, value in manifest.items() if key != "sha256"}
    checksum = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return json.dumps(body | {"sha256": checksum}, indent=1).encode() + b"\n"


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
    """A published version. Opening checks the manifest and the files' sizes; `check` reads them."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self.stamp = manifest_stamp(path)
        self._checked: dict[str, object] = {}  # the identity that each file had then
        # This version stays within reach when its link is pointed at another build.
        self.home = home = Path(os.path.realpath(path)) if path.is_symlink() else path
        manifest = read_manifest(home, kind)
        self.version: str = manifest["version"]
        self.info: dict[str, Any] = manifest["info"]
        self._files: dict[str, dict[str, Any]] = manifest["files"]
        self._own_files = [name for name in self._files if "/" not in name]  # not its shards'
        self.shard_number: int | None = None
        self.bytes: int = sum(entry["bytes"] for entry in self._files.values())
        super().__init__(home / f"{DATA_PREFIX}{self.version}")
        self.root = self.directory  # also for one of its shards
        for name, entry in self._files.items():
            file = self.directory / name
            try:
                size = file.stat().st_size
            except FileNotFoundError:
                raise StoreError(f"{file} is missing") from None
            except OSError as error:
                raise StoreError(f"{file} cannot be read: {error.strerror}") from error
            if size != entry["bytes"]:
                fault = "truncated" if size < entry["bytes"] else "damaged"
                raise StoreError(f"{file} is {fault}: {size:,} bytes instead of {entry['bytes']:,}")

    def shard(self, number: int) -> "Folder":
        """With the shard's files and facts only. Whoever reads them checks them."""
        part, prefix = copy.copy(self), f"{SHARD_PREFIX}{number}/"
        part.directory, part.shard_number = self.directory / prefix, number
        part.info = self.info | self.info["shards"][number]
        del part.info["shards"]
        part._files = {
            name.removeprefix(prefix): entry
            for name, entry in self._files.items()
            if name.startswith(prefix)
        }
        part._own_files, part._checked = list(part._files), {}
        part.bytes = sum(entry["bytes"] for entry in part._files.values())
        return part

    def shard_count(self) -> int:
        return len(self.info.get("shards", ()))

    def is_current(self) -> bool:
        return manifest_stamp(self.path) == self.stamp

    def is_cleared(self) -> bool:
        """Whether this version's files are gone. Those that are mapped can still be read."""
        return not self.directory.exists()

    def has(self, name: str) -> bool:
        return f"{name}.npy" in self._files

    def checksum(self, name: str) -> str:
        return self._files[name]["sha256"]

    def check(self) -> None:
        """Compare each file with its checksum, unless it is as it was when it last passed."""
        for name in self._own_files:
            self._compare(name, known_checksum, unless_passed=True)

    def check_again(self) -> None:
        """As `check`, for an open folder. A file that is gone can still be read where mapped."""
        for name in self._own_files:
            try:
                self._compare(name, known_checksum, unless_passed=True)
            except StoreError as error:
                if not isinstance(error.__cause__, OSError):
                    raise

    def verify(self, advance: Callable[[int], object] = lambda size: None) -> None:
        """As `check`, but every byte is read, and those of the shards too."""
        for name, entry in self._files.items():
            self._compare(name, file_checksum, unless_passed=False)
            advance(entry["bytes"])

    def _compare(self, name: str, checksum: Callable[[Path], str], *, unless_passed: bool) -> None:
        file = self.directory / name
        try:
            now = identity(file.stat())
            is_whole = unless_passed and self._checked.get(name) == now
            is_whole = is_whole or checksum(file) == self.checksum(name)
        except OSError as error:
            raise StoreError(f"{file} cannot be read: {error.strerror}") from error
        if not is_whole:
            raise StoreError(f"{file} is damaged: its checksum differs from the manifest's")
        self._checked[name] = now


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
        stored = file.read_bytes()
        manifest = json.loads(stored)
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
    if stored != manifest_bytes(manifest):
        raise StoreError(f"{file} is damaged: it does not match its checksum")
    return manifest
