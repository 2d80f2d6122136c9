"""The copies of models that collections keep in their folders."""

import hashlib
from collections.abc import Callable, Hashable
from pathlib import Path
from threading import Lock
from typing import Any, TypeVar

from polyseme_server.storage.checksums import file_checksum

Model = TypeVar("Model")

_KEPT_OPEN = 6

_open: dict[Hashable, Any] = {}  # The last used is last.
_opening = Lock()


def open_copy(kind: Callable[[Path], Model], directory: Path, identity: Hashable) -> Model:
    """`kind(directory)`, or an open model of that identity: many collections copy the same one."""
    key = kind, identity
    with _opening:
        _open[key] = _open.pop(key) if key in _open else kind(directory)
        if len(_open) > _KEPT_OPEN:
            del _open[next(iter(_open))]
        return _open[key]


def copy_checksum(directory: Path) -> str:
    """The revision of a model that came from a folder, and so has no commit."""
    files = sorted(path for path in directory.rglob("*") if path.is_file())
    return f"sha256:{hashlib.sha256(''.join(map(file_checksum, files)).encode()).hexdigest()}"
