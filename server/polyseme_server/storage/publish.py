"""Replacing a stored folder so that readers see the old version or the new one, whole.

A new version's files go into a directory of their own, and renaming the manifest over the old one
commits them. A folder that does not exist yet is prepared under a hidden name and then renamed.
Until the commit, the manifest has a hidden name that marks its data directory as a draft.
"""

import os
import re
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from polyseme_server.errors import AlreadyExists, Busy, StoreError
from polyseme_server.options import option
from polyseme_server.storage.array_file import ArrayFile
from polyseme_server.storage.checksums import file_checksum
from polyseme_server.storage.files import (
    Checkpoint,
    busy,
    explained,
    locked,
    make_directory,
    sync,
    when_free,
)
from polyseme_server.storage.folder import (
    DATA_PREFIX,
    FORMAT_VERSION,
    LOG_PREFIX,
    MANIFEST,
    SUBSETS,
    Data,
    Folder,
    is_kind,
    manifest_bytes,
    manifest_stamp,
    read_manifest,
)
from polyseme_server.storage.log import Log, Record

_REPLACED = ".replaced"  # in a version that was held when it was to be cleared
_DATA_NAME = re.compile(DATA_PREFIX + "[0-9a-f]{16}")
_LOG_NAME = re.compile(LOG_PREFIX + r"[0-9a-f]{16}(\.copy)?")
_MARKER_NAME = re.compile(rf"\.{_DATA_NAME.pattern}\.partial")


class Cancelled(Exception):
    """Raised within `publish`, it drops the draft without an error."""


class Draft(Data):
    """A version being written. `info` and `log` end up in the manifest."""

    def __init__(self, home: Path) -> None:
        self.version = secrets.token_hex(8)
        self.info: dict[str, Any] = {}
        self.log: dict[str, Any] = {}  # its name, and maybe its end
        self.log_path = home / f"{LOG_PREFIX}{self.version}"  # if it starts one
        self.files: dict[str, dict[str, Any]] = {}  # those whose checksums are known
        self.synced: set[str] = set()  # directories whose files a library has synced
        self.is_sealed = False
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

    def link(self, folder: Folder, names: Iterable[str]) -> None:
        """Share files with an earlier version. They may be removed or replaced, but not changed."""
        names = list(names)
        self.directory.stat()  # If its space was deleted meanwhile, no part of it may come back.
        for parent in {name.rpartition("/")[0] for name in names}:
            (self.directory / parent).mkdir(parents=True, exist_ok=True)
        for name in names:
            source, target = f"{folder.directory}/{name}", f"{self.directory}/{name}"
            try:
                os.link(source, target, follow_symlinks=False)
                self.files[name] = folder.files[name]
            except OSError:  # Some file systems have no hard links.
                shutil.copyfile(source, target)

    def start_log(self, records: Iterable[Record] = ()) -> tuple[Log, list[int]]:
        """Gives the position of each record, too."""
        log = Log.create(self.log_path)
        with log.writing() as writer:
            positions = writer.append(records)
        self.log = {"name": log.path.name}
        return log, positions

    def seal(self) -> None:
        """Take the checksums of the files, and sync them. Publishing does, if this has not."""
        files = {}
        for parent, directories, names in os.walk(self.directory):
            # Subsets have manifests of their own, and a hidden directory is a job's leftover.
            directories[:] = sorted(d for d in directories if d != SUBSETS and d[0] != ".")
            for path in sorted(f"{parent}/{name}" for name in names if not name.endswith(".lock")):
                name = path.removeprefix(f"{self.directory}/")
                if name in self.files and os.lstat(path).st_nlink > 1:
                    files[name] = self.files[name]
                else:
                    file = Path(path)
                    files[name] = {"bytes": file.stat().st_size, "sha256": file_checksum(file)}
                    if name.rpartition("/")[0] not in self.synced:
                        sync(file)
            sync(Path(parent))
        self.files, self.is_sealed = files, True


@contextmanager
def publish(
    target: Path, kind: str, *, replace: bool = False, waiting: Checkpoint | None = None
) -> Iterator[Draft]:
    """Yield a draft, and commit it if the block ends without error.

    Other writers are kept out meanwhile. If there is one, this raises Busy, unless it is given a
    checkpoint to call while `waiting`.
    """
    with explained(target, "written"), ExitStack() as lock, suppress(Cancelled):

        def claim() -> Path:
            return lock.enter_context(_claimed(target, kind, replace))

        home = when_free(claim, waiting) if waiting else claim()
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
            draft.log_path.unlink(missing_ok=True)
            marker.unlink(missing_ok=True)
            raise
        marker.replace(home / MANIFEST)
        sync(home)
        if home != target:
            home.rename(target)
            sync(target.parent)
        _clear_debris(target, kind)


@contextmanager
def reading(path: Path, kind: str) -> Iterator[Folder]:
    """The newest version, with its log open. Its files stay until the block ends."""
    while True:
        stamp = manifest_stamp(path)
        try:
            folder = Folder(path, kind)
            if folder.has_log:
                folder.log.end()
        except StoreError:
            if manifest_stamp(path) == stamp:
                raise
            continue
        with holding_version(folder.directory, kind):
            if folder.is_current():
                yield folder
                return


def unpublish(target: Path) -> None:
    """Remove a folder in one step, as readers see it."""
    with explained(target, "removed"), locked(target):
        shutil.rmtree(_staging(target), ignore_errors=True)
        shutil.rmtree(target.rename(_staging(target)))


def clear_abandoned(parent: Path, kind: str) -> None:
    """Remove what killed writers left among the folders of a directory that only we write to."""
    for folder in parent.glob("*"):
        with suppress(Busy, OSError), locked(folder):
            if folder.name.startswith("."):
                shutil.rmtree(folder)
            elif is_kind(folder, kind):
                _clear_debris(folder, kind)


@contextmanager
def holding_version(directory: Path, kind: str = "space") -> Iterator[None]:
    """Its files outlast a replacement. The last holder then removes them."""
    _clear_replaced(directory.parent, kind)  # what a holder that was stopped has left
    try:
        with ExitStack() as held:
            with suppress(Busy, OSError):  # It is being cleared, and its readers will say so.
                held.enter_context(locked(directory, shared=True))
            yield
    finally:
        _clear_replaced(directory.parent, kind)


def move_into_place(copy: Path, target: Path) -> None:
    """Rename a copied folder, once all of it is on the disk."""
    for each in [copy, *copy.rglob("*")]:
        if not each.is_symlink():
            sync(each)
    copy.rename(target)
    sync(target.parent)


@contextmanager
def _claimed(target: Path, kind: str, replace: bool) -> Iterator[Path]:
    """The locked folder to write in: the target, or a hidden one that will take its name."""
    home = target if target.is_dir() else _staging(target)
    if kind != "space":
        home.parent.parent.stat()  # If its space was deleted meanwhile, it must not come back.
    make_directory(home.parent)
    with suppress(FileExistsError):
        home.mkdir()
    with ExitStack() as lock:
        try:
            lock.enter_context(locked(home))
        except FileNotFoundError:  # Another writer had it, and has just renamed or removed it.
            raise busy(home) from None
        if home == target:  # Until now, another writer could change what we look at.
            _check_folder(target, kind, replace)
        elif os.path.lexists(target):
            shutil.rmtree(home)
            raise busy(target) if target.is_dir() else _not_ours(target, kind)
        yield home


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
    """Of a version's directory or log."""
    directory = entry.with_name(entry.name.replace(LOG_PREFIX, DATA_PREFIX))
    return bool(_DATA_NAME.fullmatch(directory.name)) and _staging(directory).exists()


def _clear_debris(home: Path, kind: str, *, staged: bool = False) -> None:
    """Remove every data directory and log but the published ones. The caller holds the lock."""
    published = []
    if staged:
        (home / MANIFEST).unlink(missing_ok=True)
    elif (home / MANIFEST).exists():
        try:
            manifest = read_manifest(home, kind)
        except StoreError:
            return  # No telling which one matters, until a new version is committed.
        published = [DATA_PREFIX + manifest["version"], manifest.get("log", {}).get("name")]
        if not (home / published[0]).exists():
            return  # The manifest may be an old copy, and another version the only one.
    entries = [entry for entry in home.iterdir() if entry.stem not in published]
    for entry in entries:
        if _DATA_NAME.fullmatch(entry.name):
            _clear_version(entry)
        elif _LOG_NAME.fullmatch(entry.name):
            entry.unlink()
    for entry in entries:
        if _MARKER_NAME.fullmatch(entry.name):
            entry.unlink()


def _clear_replaced(home: Path, kind: str) -> None:
    """Never the published version, which a backup may have brought back."""
    with suppress(StoreError, OSError):
        for mark in list(home.glob(f"{DATA_PREFIX}*/{_REPLACED}")):
            if mark.parent.name != DATA_PREFIX + read_manifest(home, kind)["version"]:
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
    if not draft.is_sealed:
        draft.seal()
    if draft.log_path.exists():
        sync(draft.log_path.parent)
    manifest = {
        "format": f"polyseme-{kind}",
        "format_version": FORMAT_VERSION,
        "version": draft.version,
        "info": draft.info,
        "log": draft.log,
        "files": draft.files,
    }
    path.write_bytes(manifest_bytes(manifest))
    sync(path)
