"""A mapped list of strings."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from polyseme_server.storage.array_file import ArrayFile
from polyseme_server.storage.folder import Data
from polyseme_server.storage.publish import Draft

END = 0xFF  # Follows each string. UTF-8 never uses this byte, so a string may hold anything.


def joined(texts: Sequence[str]) -> np.ndarray:
    return np.frombuffer(b"\xff".join([*map(str.encode, texts), b""]), np.uint8)


class Texts:
    def __init__(self, data: Data, name: str) -> None:
        self.text = data.array(f"{name}_text")  # (bytes,) the strings, one after another
        self.starts = data.array(f"{name}_starts")  # (strings + 1,) into the text
        self._views = self.text.data, self.starts.data  # These index faster than arrays.

    def get(self, numbers: Iterable[int]) -> list[str]:
        text, starts = self._views
        return [text[starts[n] : starts[n + 1] - 1].tobytes().decode() for n in numbers]


class TextWriter:
    def __init__(self, text: ArrayFile, starts: ArrayFile) -> None:
        self._text, self._starts, self._length = text, starts, 0
        starts.append(np.zeros(1))

    def add(self, texts: Sequence[str]) -> None:
        self._text.append(added := joined(texts))
        self._starts.append(np.flatnonzero(added == END) + (self._length + 1))
        self._length += len(added)


@contextmanager
def write_texts(draft: Draft, name: str) -> Iterator[TextWriter]:
    with (
        draft.stream(f"{name}_text", np.uint8) as text,
        draft.stream(f"{name}_starts", np.int64) as starts,
    ):
        yield TextWriter(text, starts)
