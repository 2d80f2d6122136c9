"""Writing .npy files that are too large to hold in memory."""

import math
from types import TracebackType
from typing import IO, Self

import numpy as np
from numpy.typing import DTypeLike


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
