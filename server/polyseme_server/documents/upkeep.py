"""What a space's build, verification and backup do about its collections."""

import shutil
from pathlib import Path

from polyseme_server.documents.storage.collection import KEPT, LOG, Documents
from polyseme_server.documents.storage.lifecycle import adopt
from polyseme_server.documents.storage.place import (
    COLLECTIONS,
    KIND,
    Place,
    collection_names,
    next_version,
    space_folder,
)
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.locks import locked


def move_format_1_collections(space: Path) -> None:
    """Before the space's version is cleared, with those that it holds."""
    for place in _places(space):
        adopt(place)


def verify_collections(space: Path) -> int:
    """Check every byte, and give how many there are."""
    total = 0
    for place in _places(space):
        if not place.path.exists():
            (folder := Folder(place.format_1_path, KIND)).verify()
            total += folder.bytes
            continue
        with locked(place.path, shared=True, wait=True):  # Writers remove the files of a version.
            stored = Documents(place.path)
            stored.check_files(set())
            total += sum(
                (stored.directory / name).stat().st_size for name in stored.info["checksums"]
            )
        for _ in stored.log.records():
            pass
        total += stored.log.end
    return total


def copy_collections(space: Path, target: Path) -> None:
    """Each as it was at one moment, into the copy of a space. The caller syncs the files."""
    for place in _places(space):
        if not place.path.exists():  # One of format 1 is copied with the space's version.
            continue
        path = target / COLLECTIONS / place.name
        with next_version(path) as draft:
            with locked(place.path, shared=True, wait=True):
                stored = Documents(place.path)
                stored.check_files(set())
                skipped = shutil.ignore_patterns(LOG, "*.lock")
                shutil.copytree(stored.directory, draft.directory / KEPT, ignore=skipped)
            stored.log.copy(draft.directory / KEPT / LOG)
            draft.info = stored.info


def _places(space: Path) -> list[Place]:
    folder = space_folder(space)
    return [Place(folder, name) for name in collection_names(folder)]
