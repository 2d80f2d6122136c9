"""Writing a stored folder so that readers see the old version or the new one, whole.

A new version's files go into a directory of their own, and renaming the manifest over the old one
commits them. A folder that does not exist yet is prepared under a hidden name and then renamed.
Until the commit, the manifest has a hidden name that marks its data directory as a draft.
"""

import os
import re
import secrets
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.errors import AlreadyExists, Busy, StoreError
from polyseme_server.options import option
from polyseme_server.storage.array_file import ArrayFile
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.database import sync
from polyseme_server.storage.folder import (
    DATA_PREFIX,
    FORMAT_VERSION,
    MANIFEST,
    SHARD_PREFIX,
    Data,
    is_kind,
    manifest_bytes,
    read_manifest,
)
from polyseme_server.storage.locks import busy, locked

_REPLACED = ".replaced"  # in a version that was held when it was to be cleared
_DATA_NAME = re.compile(DATA_PREFIX + "[0-9a-f]{16}")
_MARKER_NAME = re.compile(rf"\.{_DATA_NAME.pattern}\.partial")


class Draft(Data):
    """A version being written. What goes into `info` ends up in the manifest."""

    def __init__(self, home: Path) -> None:
        self.version = secrets.token_hex(8)
        self.info: dict[str, Any] = {}
        super().__init__(home / f"{DATA_PREFIX}{self.version}")

    def shard(self, number: int) -> "Draft":
        part = Draft(self.directory)
        part.directory = super().shard(number).directory
        part.directory.mkdir(exist_ok=True)
        return part

    def save(self, name: str, array: np.ndarray) -> None:
        """Not by np.save, whose C stream can lose the last bytes to a full disk unnoticed."""
        array = np.asarray(array, order="C")
        with (self.directory / f"{name}.npy").open("wb") as file:
            header = np.lib.format.header_data_from_array_1_0(array)
            np.lib.format.write_array_header_1_0(file, header)
            file.write(array.reshape(-1).view(np.uint8).data)

    def stream(self, name: str, dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> ArrayFile:
        return ArrayFile((self.directory / f"{name}.npy").open("wb"), dtype, row_shape)


@contextmanager
def publish(target: Path, kind: str, *, replace: bool = False) -> Iterator[Draft]:
    """Yield a draft, and commit it if the block ends without error."""
    try:
        home = target if target.is_dir() else _staging(target)
        with _made_and_locked(home):  # Until now, another writer could change what we look at.
            if home == target:
                _check_folder(target, kind, replace)
            elif os.path.lexists(target):
                shutil.rmtree(home)
                raise busy(target) if target.is_dir() else _not_ours(target, kind)
            draft = Draft(home)
            marker = _staging(draft.directory)
            try:
                _clear_debris(home, kind, staged=home != target)
                marker.touch()
                draft.directory.mkdir()
                yield draft
                _write_manifest(draft, kind, marker)
            except BaseException:
                shutil.rmtree(draft.directory if home == target else home, ignore_errors=True)
                marker.unlink(missing_ok=True)
                raise
            marker.replace(home / MANIFEST)
            sync(home)
            if home != target:
                home.rename(target)
                sync(target.parent)
            _clear_debris(target, kind)
    except OSError as error:
        raise StoreError(f"{target} cannot be written: {error.strerror or error}") from error


def unpublish(target: Path) -> None:
    """Remove a folder in one step, as readers see it."""
    try:
        with locked(target):
            shutil.rmtree(_staging(target), ignore_errors=True)
            shutil.rmtree(target.rename(_staging(target)))
    except OSError as error:
        raise StoreError(f"{target} cannot be removed: {error.strerror}") from error


def clear_abandoned(parent: Path, kind: str) -> None:
    """Remove what killed writers left among the folders of a directory that only we write to."""
    for folder in parent.iterdir():
        with suppress(Busy, OSError), locked(folder):
            if folder.match(".*.partial"):
                shutil.rmtree(folder)
            elif is_kind(folder, kind):
                _clear_debris(folder, kind)


@contextmanager
def holding_version(directory: Path) -> Iterator[None]:
    """Its files outlast a replacement: on shared storage, other machines would lose them."""
    _clear_replaced(directory.parent)  # what a holder that was stopped has left
    with ExitStack() as held:
        with suppress(Busy, OSError):  # It is being cleared, and its readers will say so.
            held.enter_context(locked(directory, shared=True))
        yield
    _clear_replaced(directory.parent)


def move_into_place(copy: Path, target: Path) -> None:
    """Rename a copied folder, once all of it is on the disk."""
    for each in copy.rglob("*"):
        sync(each)
    copy.rename(target)
    sync(target.parent)


def _made_and_locked(home: Path) -> ExitStack:
    home.parent.mkdir(parents=True, exist_ok=True)
    with suppress(FileExistsError):
        home.mkdir()
    try:
        (lock := ExitStack()).enter_context(locked(home))
    except FileNotFoundError:  # Another writer had it, and has just renamed or removed it.
        raise busy(home) from None
    return lock


def _staging(target: Path) -> Path:
    return target.with_name(f".{target.name}.partial")


def _check_folder(target: Path, kind: str, replace: bool) -> None:
    if is_kind(target, kind):
        if not replace:
            raise AlreadyExists(
                f"{kind} {target.name} already exists; {option('replace', True)} overwrites it"
            )
    elif not _holds_only_debris(target):
        if not (target / MANIFEST).exists() and any(target.glob(f"{DATA_PREFIX}*/*.npy")):
            raise AlreadyExists(
                f"{target} holds a {kind}'s data but no {MANIFEST}; restore that file, "
                "remove the folder, or choose another path"
            )
        raise _not_ours(target, kind)


def _not_ours(target: Path, kind: str) -> AlreadyExists:
    return AlreadyExists(f"{target} exists and is not a Polyseme {kind}; choose another path")


def _holds_only_debris(folder: Path) -> bool:
    """True of an empty folder, or one whose first build was killed."""
    return all(
        entry.name == "lost+found" or _MARKER_NAME.fullmatch(entry.name) or _is_draft(entry)
        for entry in folder.iterdir()
    )


def _is_draft(entry: Path) -> bool:
    return bool(_DATA_NAME.fullmatch(entry.name)) and _staging(entry).exists()


def _clear_debris(home: Path, kind: str, *, staged: bool = False) -> None:
    """Remove every data directory but the published one. The caller holds the lock."""
    published = None
    if staged:
        (home / MANIFEST).unlink(missing_ok=True)
    elif (home / MANIFEST).exists():
        try:
            published = DATA_PREFIX + read_manifest(home, kind)["version"]
        except StoreError:
            return  # No telling which one matters, until a new version is committed.
    for entry in list(home.iterdir()):
        if _DATA_NAME.fullmatch(entry.name) and entry.name != published:
            _clear_version(entry)
    for entry in list(home.iterdir()):
        if _MARKER_NAME.fullmatch(entry.name):
            entry.unlink()


def _clear_replaced(space: Path) -> None:
    """Never the published version, which a backup may have brought back."""
    with suppress(StoreError, OSError):
        for mark in list(space.glob(f"{DATA_PREFIX}*/{_REPLACED}")):
            if mark.parent.name != DATA_PREFIX + read_manifest(space, "space")["version"]:
                _clear_version(mark.parent)


def _clear_version(directory: Path) -> None:
    """Or leave that to the last who holds it."""
    with suppress(OSError):
        try:
            with locked(directory):
                if not _is_draft(directory):  # Renamed first, so that readers see all or none.
                    directory = directory.rename(Draft(directory.parent).directory)
                shutil.rmtree(directory)
        except Busy:
            (directory / _REPLACED).touch()


def _write_manifest(draft: Draft, kind: str, path: Path) -> None:
    files = {}
    # Other directories hold stored folders of their own, with their own manifests.
    for directory in [*sorted(draft.directory.glob(f"{SHARD_PREFIX}*")), draft.directory]:
        for file in sorted(entry for entry in directory.iterdir() if entry.is_file()):
            name = file.relative_to(draft.directory).as_posix()
            files[name] = {"bytes": file.stat().st_size, "sha256": file_checksum(file)}
            sync(file)
        sync(directory)
    manifest = {
        "format": f"polyseme-{kind}",
        "format_version": FORMAT_VERSION,
        "version": draft.version,
        "info": draft.info,
        "files": files,
    }
    path.write_bytes(manifest_bytes(manifest))
    sync(path)
