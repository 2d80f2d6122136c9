"""Folding a space's logs into its indexes, and dropping what was replaced or deleted."""

import dataclasses
from pathlib import Path

from polyseme_server.build.backlog import entry_backlog
from polyseme_server.build.carry_over import CarryOver, next_version
from polyseme_server.build.segment_writing import placeholder, store_entries, write_indexes
from polyseme_server.errors import StoreError
from polyseme_server.storage.files import keep_going
from polyseme_server.storage.folder import COLLECTIONS, Folder, folder_names
from polyseme_server.storage.matrix import learn_scale, usual_length
from polyseme_server.storage.publish import Cancelled, Draft, clear_abandoned
from polyseme_server.storage.shard_files import all_vectors
from polyseme_server.upgrade import upgrade
from polyseme_server.vectors.segments.backend import LOCAL, READING_ONCE, Backend
from polyseme_server.vectors.space.space import Space
from polyseme_server.vectors.space.stored import StoredSpace


def compact(path: Path, backend: Backend = LOCAL, *, only_if_due: bool = False) -> None:
    """Of the entries and of every collection. It waits for other builds to end.

    Reads and writes go on meanwhile. Each folder changes by one rename, so the process can be
    killed at any point.
    """
    upgrade(path, "space")  # It fails if there is none, where publishing would make one.
    compact_entries(path, backend, only_if_due=only_if_due)
    compact_collections(path, only_if_due=only_if_due)


def compact_entries(path: Path, backend: Backend = LOCAL, *, only_if_due: bool = False) -> None:
    if only_if_due and entry_backlog(Folder(path, "space")) < 1:
        return
    with next_version(path, replace=True, waiting=keep_going) as (draft, earlier):
        space = StoredSpace(path, READING_ONCE).latest()
        if not space.log_end.records or (only_if_due and entry_backlog(space.folder) < 1):
            raise Cancelled
        _write_entries(draft, space, earlier, backend)


def compact_collections(path: Path, *, only_if_due: bool = False) -> None:
    """One that fails does not hold up the others."""
    clear_abandoned(path / COLLECTIONS, "collection")
    failures = []
    for name in folder_names(path / COLLECTIONS):
        from polyseme_server.documents.storage import lifecycle  # slow to import

        try:
            lifecycle.compact(path / COLLECTIONS / name, only_if_due=only_if_due)
        except StoreError as error:
            failures.append(error)
    if failures:
        raise failures[0]


def _write_entries(draft: Draft, space: Space, earlier: CarryOver, backend: Backend) -> None:
    """All of them into one built segment, under the same model unless the space trains itself."""
    draft.info = {name: space.folder.info[name] for name in ("settings", "source")}
    entries = space.entries() if space.size else [placeholder(space.width)]
    store_entries(draft, entries, space.model.precision, draft.info["settings"].get("shards", 1))
    info = dataclasses.replace(space.build.info, is_empty=not space.size)
    if info.is_self_training:
        learn_scale(draft, space.model.metric)
        info = dataclasses.replace(info, usual_length=usual_length(all_vectors(draft)))
    else:
        space.model.copy_to(draft)
    write_indexes(draft, space.model.senses, backend)
    draft.info["space"] = dataclasses.asdict(info)
    draft.info["carried_over"] = earlier.write(draft, earlier.subsets, backend)
    earlier.continue_from(space, draft)
