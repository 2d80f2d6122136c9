"""The one way that numba kernels are compiled, and cached on disk."""

import io
import re
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core.caching import IndexDataCacheFile

Function = TypeVar("Function", bound=Callable[..., Any])

_IMPORT = re.compile(r"^from ([\w.]+) import (\([^)]*\)|.*)", re.MULTILINE)

# Reordering sums lets loops vectorise. Infinities stay meaningful: kernels use them as bounds.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS: dict[str, Any] = {"nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use. Kernels are serial and release the GIL, so threads can share them."""
    try:
        compiled: Any = numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # No cache folder is writable, as on a read-only file system.
        return cast(Function, numba.njit(**_OPTIONS)(function))
    compiled._cache._cache_file.__class__ = _CheckedCacheFiles  # numba has no setting for this.
    # numba would watch only the kernel's own file, though other files' code is compiled into it.
    compiled._cache._cache_file._source_stamp = _source_checksums(function.__module__)
    return cast(Function, compiled)


def inlined(function: Function) -> Function:
    """A step with one caller, compiled as part of it. As a kernel it would be optimised twice."""
    return cast(Function, numba.njit(inline="always", **_OPTIONS)(function))


class _CheckedCacheFiles(IndexDataCacheFile):
    """Each file ends in a checksum. A damaged one counts as absent, and is compiled anew.

    numba would crash on it or, worse, run the machine code in it.
    """

    def _load_index(self) -> Any:
        return super()._load_index() if _is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if _is_whole(self._data_path(name)) else None

    @contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        yield (content := io.BytesIO())
        with (
            suppress(OSError),
            super()._open_for_write(filepath) as file,
        ):  # A full disk is no harm.
            file.write(content.getvalue() + _checksum(content.getvalue()))


@cache
def _source_checksums(module: str) -> dict[str, bytes]:
    """Of a module, and of those in its package that it imports, directly or through others."""
    checksums, names = {}, [module, __name__]
    for name in names:  # It grows as we go.
        path = getattr(sys.modules.get(name), "__file__", None)
        if path and name not in checksums:
            source = Path(path).read_text(encoding="utf-8")
            checksums[name] = _checksum(source.encode())
            for origin, imported in _IMPORT.findall(source):
                if origin.partition(".")[0] == module.partition(".")[0]:
                    names += [
                        origin,
                        *(f"{origin}.{each}" for each in re.findall(r"\w+", imported)),
                    ]
    return checksums


def _is_whole(path: str) -> bool:
    try:
        data = Path(path).read_bytes()
    except OSError:
        return False
    return len(data) > 4 and data[-4:] == _checksum(data[:-4])


def _checksum(data: bytes) -> bytes:
    return zlib.crc32(data).to_bytes(4)
