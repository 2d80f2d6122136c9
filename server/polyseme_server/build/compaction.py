"""Folding a space's recent writes into a new built segment, under the same model."""

import dataclasses
import time
from pathlib import Path

from polyseme_server.build.carry_over import CarryOver
from polyseme_server.build.pipeline import continued_log, trim_log
from polyseme_server.build.segments import store_entries, write_indexes
from polyseme_server.errors import Busy
from polyseme_server.storage.folder import Folder
from polyseme_server.storage.publish import Draft, publish
from polyseme_server.vectors.segments.hosting import HERE, READING_ONCE, Hosting
from polyseme_server.vectors.space.stored import StoredSpace

_WAIT_SECONDS = 0.1


class _NothingToFold(Exception):
    pass


def compact(path: Path, hosting: Hosting = HERE) -> None:
    """Every write made so far is folded when this returns. It waits for other builds to end.

    Reads and writes go on meanwhile. The new version's one rename is all that changes the space,
    so the process can be killed at any point.
    """
    Folder(path, "space")  # `publish` would make a new one.
    while True:
        try:
            with publish(path, "space", replace=True) as draft:
                _fold(stored := StoredSpace(path, READING_ONCE), draft, hosting)
            return trim_log(path, draft.info)
        except _NothingToFold:
            return stored.log.trim(stored.info.folded_writes)  # in case the last was cut short
        except Busy:
            time.sleep(_WAIT_SECONDS)


def _fold(stored: StoredSpace, draft: Draft, hosting: Hosting) -> None:
    space = stored.latest()
    # A segment needs an entry, so a space that has been emptied keeps its deletions in the log.
    if space.last_write == stored.info.folded_writes or not space.size:
        raise _NothingToFold
    earlier = CarryOver(stored.folder.path)
    draft.info = {name: stored.folder.info[name] for name in ("settings", "source")}
    shards = draft.info["settings"].get("shards", 1)
    store_entries(draft, space.entries(), space.model.precision, shards)
    space.model.copy_to(draft)
    write_indexes(draft, space.model.senses, hosting)
    draft.info["space"] = dataclasses.asdict(stored.info) | continued_log(space, draft)
    draft.info["carried_over"] = earlier.write(draft, earlier.subsets, hosting)
