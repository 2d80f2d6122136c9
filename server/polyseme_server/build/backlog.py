"""When a space has had enough writes to be compacted."""

import time

from polyseme_server.storage.folder import Folder

# Scanning this many recent entries takes about as long as the rest of a call.
COSTLY_WRITES = 20_000
# Compaction rewrites every entry, so it waits for this share: its cost per write stays constant.
_COSTLY_SHARE = 1 / 20
COSTLY_BYTES = 32 << 20  # of log, if it is also as large as the built segment
OVERFULL_BYTES = 512 << 20  # likewise. Readers hold the log's entries in memory.
QUIET_SECONDS = 5  # at least, before writes count as having stopped
_REWRITTEN_A_SECOND = 10  # entries for each write, so a few do not keep a large space busy


def entry_backlog(space: Folder) -> float:
    """From 1 up, compaction is due."""
    costly = max(COSTLY_WRITES, _COSTLY_SHARE * space.info["size"])
    end = space.log.end()
    backlog = max(end.records / costly, end.position / max(COSTLY_BYTES, space.bytes))
    if backlog < 1 and end.records and _is_self_training(space):
        patience = max(QUIET_SECONDS, space.info["size"] / end.records / _REWRITTEN_A_SECOND)
        backlog = 1 if _seconds_since_write(space) >= patience else backlog
    return backlog if backlog < 1 or (space.is_current() and not space.read_only_reason) else 0


def is_overfull(space: Folder) -> bool:
    """Whether writes are so far ahead of compaction that they should slow down."""
    return _is_self_training(space) and space.log.end().position > max(OVERFULL_BYTES, space.bytes)


def _is_self_training(space: Folder) -> bool:
    return bool(space.info["space"].get("is_self_training"))


def _seconds_since_write(space: Folder) -> float:
    try:
        return time.time() - space.log.path.stat().st_mtime
    except FileNotFoundError:  # It has just been compacted. A write that asks must not fail.
        return 0
