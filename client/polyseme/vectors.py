"""Vectors as lists, which NumPy and pandas take in one step. Neither is needed until then."""

import math
import sys
from array import array
from collections.abc import Callable
from typing import Any

from polyseme import _display


class Vectors(list[list[float]]):
    """One vector for each word asked about, or None where `missing="skip"` passed one over."""

    words: list[str]  # as the space spells them
    ranks: list[int]  # -1 where it lacks the word
    guessed_words: list[str]
    space_version: str

    def __init__(self, packed: list[bytes], dimensions: int = 0) -> None:
        """From little-endian 32-bit floats."""
        self._values = array("f", b"".join(packed))
        if sys.byteorder == "big":
            self._values.byteswap()
        width, filled = max(map(len, packed), default=0) // 4, sum(map(bool, packed))
        self._width = width or dimensions
        view = memoryview(self._values).cast("B")
        rows: Any = iter(view.cast("f", (filled, width)).tolist() if filled else ())
        super().__init__(next(rows) if each else None for each in packed)  # type: ignore[misc]
        # The packed values stand for the lists only until a caller changes those.
        self._as_packed = list(map(list.copy, self)) if 0 < filled == len(self) else None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        """(words, dimensions) float32, with NaN for a missing word."""
        import numpy as np

        if self == self._as_packed:
            return np.array(self._values, dtype or np.float32).reshape(len(self), -1)
        absent = [math.nan] * next((len(row) for row in self if row is not None), self._width)
        rows = np.array([absent if row is None else row for row in self], dtype or np.float32)
        return rows.reshape(len(self), len(absent))

    def to_pandas(self) -> Any:
        """A row for each word."""
        import pandas as pd

        return pd.DataFrame(self.__array__(), index=pd.Index(self.words, name="word"))

    def _repr_html_(self) -> str:
        return _display.table(
            ["word", "vector"],
            list(zip(self.words, self)),
            lambda row: (row[0], _display.values(row[1] or ())),
            _display.word_notes(guessed=self.guessed_words),
        )


def _as_in_numpy(name: str) -> Callable[..., Any]:
    return lambda self, *other: getattr(self.__array__(), name)(*other)


class Vector(list[float]):
    """What `client[word]` gives. Arithmetic on it is NumPy's: a list's `+` would join two."""

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        import numpy as np

        return np.array(self[:], dtype or np.float32)

    __add__ = __radd__ = __iadd__ = _as_in_numpy("__add__")
    __mul__ = __rmul__ = __imul__ = _as_in_numpy("__mul__")
    __sub__ = _as_in_numpy("__sub__")
    __truediv__ = _as_in_numpy("__truediv__")
    __matmul__ = _as_in_numpy("__matmul__")
    __neg__ = _as_in_numpy("__neg__")
