"""Verifying and copying a space, with its subsets and collections, while it is written to."""

import shutil
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from polyseme_server.build.compaction import compact_collections, compact_entries
from polyseme_server.errors import AlreadyExists, StoreError
from polyseme_server.progress import progress
from polyseme_server.storage.files import explained, make_directory
from polyseme_server.storage.folder import (
    COLLECTIONS,
    MANIFEST,
    Folder,
    collection_names,
    manifest_bytes,
)
from polyseme_server.storage.log import Log
from polyseme_server.storage.publish import move_into_place, reading
from polyseme_server.storage.stored_subsets import subset_paths
from polyseme_server.upgrade import opened


def verify(path: Path) -> tuple[int, int]:
    """Read every byte against its checksum. Gives the bytes, and the uncompacted writes."""
    total = writes = 0
    for folder, _ in _folders(path):
        with progress(f"Verifying {folder.path.name}", folder.bytes, "B") as bar:
            folder.verify(bar.update)
        total += folder.bytes + (folder.log.end().position if folder.has_log else 0)
        writes += folder.log.end().records if folder.kind == "space" else 0
    return total, writes


def back_up(path: Path, target: Path) -> None:
    """The copy is a space, with every write acknowledged before the call, and no half batch.

    It holds nothing of what was replaced or deleted.
    """
    Folder(path, "space")
    if target.exists():
        raise AlreadyExists(f"{target} already exists; a backup goes into a new folder")
    if target.resolve().is_relative_to(path.resolve()):
        raise StoreError(f"{target} is inside the space; choose another path")
    partial = target.with_name(f".{target.name}.partial")
    shutil.rmtree(partial, ignore_errors=True)
    try:
        with explained(target, "written"):
            make_directory(target.parent)
            for folder, place in _folders(path):
                _copy(folder, partial / place)
            if _has_dead_entries(Folder(partial, "space")):
                compact_entries(partial)
            compact_collections(partial)
            move_into_place(partial, target)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _folders(path: Path) -> Iterator[tuple[Folder, Path]]:
    """One version of the space and of each folder in it, with its place. Nothing is changed."""
    with opened(path, "space", may_change=False) as space:
        yield space, Path()
        inner = [(each, "subset", space.home) for each in subset_paths(space.directory)]
        for name in collection_names(space):
            # A temporary copy of the space does not follow the writes to its collections.
            home = path if (path / COLLECTIONS / name).exists() else space.home
            inner.append((home / COLLECTIONS / name, "collection", home))
        for each, kind, home in inner:
            with ExitStack() as held:
                try:
                    version = (
                        reading(each, kind)
                        if kind == "subset"
                        else opened(each, kind, may_change=False)
                    )
                    folder = held.enter_context(version)
                except StoreError:
                    if each.exists():
                        raise
                    continue  # It has just been deleted.
                yield folder, each.relative_to(home)


def _copy(folder: Folder, target: Path) -> None:
    folder.verify()
    directory = target / folder.directory.name
    directory.mkdir(parents=True)
    for name in folder.files:
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(folder.directory / name, directory / name)
    if folder.has_log:
        with Log.create(target / folder.log.path.name).writing() as log:
            log.append(folder.log.records())
    (target / MANIFEST).write_bytes(manifest_bytes(folder.manifest))


def _has_dead_entries(space: Folder) -> bool:
    """Whether a write has replaced or deleted one. New entries take rising ranks."""
    ranks = enumerate(space.log.records(), space.info["space"]["next_rank"])
    return any(record.rank != next_rank for next_rank, record in ranks)
