"""A space's .npy files, which may be too large to hold in memory."""

import math
import mmap
import re
from pathlib import Path
from types import TracebackType
from typing import IO, Self

import numpy as np
from numpy.typing import DTypeLike

_HEADER = re.compile(
    rb"(?s)\x93NUMPY\x01\x00..{'descr': '(?P<type>[<>|][biuf]\d)', 'fortran_order': False, "
    rb"'shape': \((?P<shape>[\d, ]*)\),? ?} *\n"
)


def map_array(path: Path) -> np.ndarray:
    """A read-only view of a file that we wrote.

    Not by np.load: it uses `ast`, which threads cannot share before Python 3.11.8 (gh-106905).
    """
    with path.open("rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if not (header := _HEADER.match(mapped)):
        raise ValueError("its header is damaged")
    shape = [int(length) for length in header["shape"].replace(b",", b" ").split()]
    return np.ndarray(shape, header["type"].decode(), mapped, header.end())


def release_pages(array: np.ndarray) -> None:
    """Of an array from `map_array`. They are read again when they are needed."""
    assert isinstance(array.base, mmap.mmap)
    array.base.madvise(mmap.MADV_DONTNEED)


class ArrayFile:
    """Rows are appended, or values placed at will; the length is settled on closing.

    These are plain writes: through a writable mapping, a full disk would end the process.
    """

    def __init__(self, file: IO[bytes], dtype: DTypeLike, row_shape: tuple[int, ...] = ()) -> None:
        self._dtype = np.dtype(dtype)
        self._row_shape = row_shape
        self._file = file
        self._write_header(0)  # NumPy pads a header so that any length fits in its place.
        self._start = self._file.tell()

    def append(self, rows: np.ndarray) -> None:
        self._file.write(np.ascontiguousarray(rows, self._dtype).data)

    def place(self, position: int, values: np.ndarray) -> None:
        """Write at a position in the flattened array."""
        self._file.seek(self._start + position * self._dtype.itemsize)
        self.append(values)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type | None, error: object, trace: TracebackType | None) -> None:
        with self._file:
            if kind is None:
                self._finish()

    def _finish(self) -> None:
        row_bytes = self._dtype.itemsize * math.prod(self._row_shape)
        length = (self._file.seek(0, 2) - self._start) // row_bytes
        self._file.seek(0)
        self._write_header(length)

    def _write_header(self, length: int) -> None:
        shape = (length, *self._row_shape)
        header = {"descr": self._dtype.str, "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(self._file, header)
