"""A stored folder: a manifest with checksums, and the data files that it names.

    FOLDER/manifest.json
    FOLDER/data-VERSION/...

Spaces, subsets and collections all have this shape. Data files never change, and each version has
a path of its own, so a reader cannot mix two versions.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from polyseme_server.errors import StoreError

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
DATA_PREFIX = "data-"


def file_checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def manifest_bytes(manifest: dict[str, Any]) -> bytes:
    """The one spelling of a manifest, with a checksum of its own, so no byte can change unseen."""
    body = {key: value for key, value in manifest.items() if key != "sha256"}
    checksum = hashlib.sha256(json.dumps(body).encode()).hexdigest()
    return json.dumps(body | {"sha256": checksum}, indent=1).encode() + b"\n"


def map_array(path: Path) -> np.ndarray:
    """A read-only view of a .npy file, as a plain array: those index faster than np.memmap."""
    return np.asarray(np.load(path, mmap_mode="r", allow_pickle=False))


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

    def array(self, name: str) -> np.ndarray:
        path = self.directory / f"{name}.npy"
        try:
            return map_array(path)
        except Exception as error:  # A damaged header fails in many ways.
            raise StoreError(f"{path} cannot be read: {error}") from error


class Folder(Data):
    """A published version. Opening checks the manifest and the files' sizes, not their content."""

    def __init__(self, path: Path, kind: str) -> None:
        self.path = path
        self.stamp = manifest_stamp(path)
        # This version stays within reach when its link is pointed at another build.
        home = Path(os.path.realpath(path)) if path.is_symlink() else path
        manifest = read_manifest(home, kind)
        self.version: str = manifest["version"]
        self.info: dict[str, Any] = manifest["info"]
        self._files: dict[str, dict[str, Any]] = manifest["files"]
        self.bytes: int = sum(entry["bytes"] for entry in self._files.values())
        super().__init__(home / f"{DATA_PREFIX}{self.version}")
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

    def is_current(self) -> bool:
        return manifest_stamp(self.path) == self.stamp

    def is_cleared(self) -> bool:
        """Whether this version's files are gone. Those that are mapped can still be read."""
        return not self.directory.exists()

    def content_stamp(self) -> object:
        """Changes when any file does, so a verdict on damage holds for as long as this does."""
        try:
            files = [(self.directory / name).stat() for name in self._files]
        except OSError as error:
            raise StoreError(f"{error.filename} cannot be read: {error.strerror}") from error
        return self.stamp, [(file.st_ino, file.st_ctime_ns) for file in files]

    def verify(
        self,
        advance: Callable[[int], object] = lambda size: None,
        names: Iterable[str] | None = None,
    ) -> None:
        """Read the named files, or all, and compare each with its checksum."""
        for name in self._files if names is None else names:
            file, entry = self.directory / name, self._files[name]
            try:
                checksum = file_checksum(file)
            except OSError as error:
                raise StoreError(f"{file} cannot be read: {error.strerror}") from error
            if checksum != entry["sha256"]:
                raise StoreError(f"{file} is damaged: its checksum differs from the manifest's")
            advance(entry["bytes"])

    def verify_some(self, budget: int) -> list[str]:
        """Check up to `budget` bytes, and name the files left, the most urgent first.

        Damage to offsets and row numbers can send a kernel out of bounds, while damage to values
        only changes an answer. So the former come first.
        """
        sizes = {name: entry["bytes"] for name, entry in self._files.items()}
        left = []
        for name in sorted(sizes, key=lambda name: (self._holds_only_values(name), sizes[name])):
            if sizes[name] <= budget:
                self.verify(names=[name])
                budget -= sizes[name]
            else:
                left.append(name)
        return left

    def _holds_only_values(self, name: str) -> bool:
        if not name.endswith(".npy"):
            return False
        dtype = self.array(name.removesuffix(".npy")).dtype
        return dtype.kind == "f" or dtype == np.int8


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
