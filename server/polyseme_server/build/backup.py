"""Copying a space while it is served and written to."""

import shutil
from contextlib import ExitStack
from pathlib import Path

from polyseme_server.documents.upkeep import copy_collections
from polyseme_server.errors import AlreadyExists, StoreError
from polyseme_server.storage.folder import MANIFEST, Folder
from polyseme_server.storage.locks import wait_for_lock
from polyseme_server.storage.publish import move_into_place
from polyseme_server.storage.space_info import log_name
from polyseme_server.storage.subsets import subsets_directory
from polyseme_server.storage.write_log import WriteLog


def back_up(path: Path, target: Path) -> None:
    """The copy is a space, with every write acknowledged before the call, and no half batch."""
    Folder(path, "space")
    if target.exists():
        raise AlreadyExists(f"{target} already exists; a backup goes into a new folder")
    if target.resolve().is_relative_to(path.resolve()):
        raise StoreError(f"{target} is inside the space; choose another path")
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        _copy(path, partial)
        move_into_place(partial, target)
    except OSError as error:
        raise StoreError(f"{target} cannot be written: {error.strerror or error}") from error
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _copy(path: Path, target: Path) -> None:
    with ExitStack() as locks:  # They keep out builds, compactions and new subsets, not writes.
        wait_for_lock(locks, path, lambda: None, shared=True)
        folder = Folder(path, "space")
        if (subsets := subsets_directory(folder.directory)).exists():
            wait_for_lock(locks, subsets, lambda: None, shared=True)
        shutil.copytree(
            folder.directory,
            target / folder.directory.name,
            ignore=shutil.ignore_patterns(".*"),
            copy_function=shutil.copyfile,
        )
        shutil.copyfile(folder.home / MANIFEST, target / MANIFEST)
        name = log_name(folder.info, folder.version)
        WriteLog(folder.home, name).copy_to(WriteLog(target, name))
        copy_collections(path, target)
