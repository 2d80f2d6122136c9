"""Files' checksums. Those of large files are remembered, so that a space starts quickly again.

Each is kept in the user's cache under its file's identity, which any write to the file changes.
"""

import hashlib
import os
import time
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path

_REMEMBERED_BYTES = 8 << 20  # A smaller file is hashed in a few milliseconds.
_REMEMBERED_SECONDS = 30 * 86_400  # Disks also decay without a write.
# Some file systems keep whole seconds, so a write soon after the last could keep the identity.
_SETTLING_SECONDS = 2


def file_checksum(path: Path) -> str:
    """From every byte, read now."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        is_settled = time.time() - status.st_ctime > _SETTLING_SECONDS
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    if is_settled and status.st_size >= _REMEMBERED_BYTES:
        _remember(_record(status), checksum)
    return checksum


def known_checksum(path: Path) -> str:
    """As `file_checksum`, but a large file that has not changed is not read again."""
    status = path.stat()
    with suppress(OSError, UnicodeError):
        is_known = status.st_size >= _REMEMBERED_BYTES and _is_fresh(record := _record(status))
        if is_known and len(checksum := record.read_text("ascii")) == 64:
            return checksum
    return file_checksum(path)


def _record(status: os.stat_result) -> Path:
    identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return user_cache_path("polyseme") / "checksums" / "-".join(map(str, identity))


def _is_fresh(record: Path) -> bool:
    return time.time() - record.stat().st_mtime < _REMEMBERED_SECONDS


def _remember(record: Path, checksum: str) -> None:
    with suppress(OSError):  # Without a cache, the file is read again next time.
        record.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        record.write_text(checksum, "ascii")
        for other in record.parent.iterdir():
            if not _is_fresh(other):
                other.unlink()
