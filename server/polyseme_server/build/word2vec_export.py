"""Words and rows → a word2vec file, text or binary, that gensim loads."""

import bz2
import gzip
import lzma
import os
import re
import secrets
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO, Any

import numpy as np

from polyseme_server.errors import AlreadyExists, StoreError
from polyseme_server.options import option
from polyseme_server.progress import progress

# gensim goes by the extension, so the content has to match it.
_COMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0),
    ".bz2": lambda file: bz2.open(file, "wb"),  # noqa: SIM115
    ".xz": lambda file: lzma.open(file, "wb"),  # noqa: SIM115
}
_SEPARATORS = re.compile(r"[ \t\r\n]")


def spell_for_word2vec(words: list[str]) -> list[str]:
    """The format cannot hold spaces or line breaks: they become `_`, and words stay distinct."""
    taken = set(words)
    spelled = []
    for word in words:
        if _SEPARATORS.search(word):
            word = plain = _SEPARATORS.sub("_", word)
            copy = 1
            while word in taken:
                copy += 1
                word = f"{plain}_{copy}"
            taken.add(word)
        spelled.append(word)
    return spelled


def write_word2vec(
    path: Path,
    words: list[str],
    blocks: Iterable[np.ndarray],
    dimensions: int,
    *,
    binary: bool = False,
    replace: bool = False,
) -> list[tuple[str, str]]:
    """Write `blocks`, each (n, dimensions). Returns (word, as written) for the respelled words."""
    spelled = spell_for_word2vec(words)
    names = (word.encode() for word in spelled)
    template = b" ".join([b"%.9g"] * dimensions)  # Nine digits give back every float32.
    with _new_file(path, replace) as file, progress("Writing", len(words)) as bar:
        file.write(b"%d %d\n" % (len(words), dimensions))
        for block in blocks:
            rows = np.ascontiguousarray(block, "<f4")
            values = (row.tobytes() if binary else template % tuple(row.tolist()) for row in rows)
            file.write(b"".join(b"%s %s\n" % (next(names), value) for value in values))
            bar.update(len(rows))
    return [(word, written) for word, written in zip(words, spelled) if word != written]


@contextmanager
def _new_file(path: Path, replace: bool) -> Iterator[IO[bytes]]:
    """The file appears under its name only once it is whole."""
    partial = path.parent / f".polyseme-{secrets.token_hex(8)}.partial"
    try:
        _check_target(path, replace)
        file = partial.open("xb")
        try:
            with file:
                with _COMPRESSORS.get(path.suffix, nullcontext)(file) as stream:
                    yield stream
                file.flush()
                os.fsync(file.fileno())
            _check_target(path, replace)  # Writing takes long enough for that to change.
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise StoreError(f"{path} cannot be written: {error.strerror or error}") from error


def _check_target(path: Path, replace: bool) -> None:
    if path.is_symlink() or (path.exists() and not path.is_file()):
        raise AlreadyExists(f"{path} exists and is not a plain file; choose another path")
    if path.exists() and not replace:
        raise AlreadyExists(f"{path} already exists; {option('replace', True)} overwrites it")
