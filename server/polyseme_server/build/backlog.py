"""When a space has had enough writes to be compacted."""

from polyseme_server.storage.folder import Folder

# Scanning this many recent entries takes about as long as the rest of a call.
COSTLY_WRITES = 20_000
# Compaction rewrites every entry, so it waits for this share: its cost per write stays constant.
_COSTLY_SHARE = 1 / 20
COSTLY_BYTES = 32 << 20  # of log, if it is also as large as the built segment


def entry_backlog(space: Folder) -> float:
    """From 1 up, compaction is due."""
    costly = max(COSTLY_WRITES, _COSTLY_SHARE * space.info["size"])
    end = space.log.end()
    backlog = max(end.records / costly, end.position / max(COSTLY_BYTES, space.bytes))
    return backlog if backlog < 1 or (space.is_current() and not space.read_only_reason) else 0
