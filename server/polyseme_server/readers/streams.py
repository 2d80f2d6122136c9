"""A file as a stream of bytes, unpacked on the way if it is compressed."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.messages import listing

_COMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_DEEPEST_NESTING = 3
# RuntimeError is how zipfile reports a password, or a method that it lacks.
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError)
NOT_VECTORS = re.compile(
    r"(^|/)(__MACOSX/|\.[^/]*$|(readme|licen[cs]e|copying|notice)[^/]*$)|\.(md|pdf|json|html)$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Source:
    path: Path
    stream: io.BufferedReader
    head: bytes  # The stream's first bytes, not consumed: room for a header and the longest line.
    packed: bool

    @contextmanager
    def as_file(self) -> Iterator[Path]:
        """The content as a plain file, for the libraries that cannot take a stream."""
        if not self.packed and self.path.is_file():
            yield self.path
            return
        with tempfile.TemporaryDirectory(prefix="polyseme-") as folder:
            path = Path(folder, "unpacked")
            with path.open("wb") as file:
                shutil.copyfileobj(self.stream, file)
            yield path


class _Metered(io.RawIOBase):
    """Counts what is read through it, and fills every read, so that a peek sees enough."""

    def __init__(self, inner: Any, on_read: Callable[[int], object]) -> None:
        self._inner = inner
        self._on_read = on_read

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return bool(self._inner.seekable())

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return int(self._inner.seek(offset, whence))

    def readinto(self, buffer: Any) -> int:
        try:
            size: int = self._inner.readinto(memoryview(buffer)[: limits.MAX_LINE_BYTES])
        except (*_DAMAGE, zipfile.BadZipFile) as error:
            raise SourceError(f"the file is damaged or cut short ({error})") from error
        self._on_read(size)
        return size


class _Expansion:
    """Stops an archive that unpacks to far more than vectors ever do."""

    def __init__(self, packed_bytes: Callable[[], int]) -> None:
        self._packed_bytes = packed_bytes
        self._size = 0

    def add(self, size: int) -> None:
        self._size += size
        allowed = max(limits.EXPANSION_ALLOWANCE, limits.MAX_EXPANSION_RATIO * self._packed_bytes())
        if self._size > min(allowed, limits.MAX_EXPANDED_BYTES):
            raise SourceError(
                f"the archive expands past the limit of {limits.MAX_EXPANSION_RATIO} times its "
                f"size or {limits.MAX_EXPANDED_BYTES >> 30} GiB; if you trust it, unpack it first"
            )


@contextmanager
def open_source(path: Path, member: str | None = None) -> Iterator[Source]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        bar = stack.enter_context(progress("Reading", path.stat().st_size or None, unit="B"))
        stream = _buffered(file, bar.update)
        packed = zipped = False
        for _ in range(_DEEPEST_NESTING):
            head = stream.peek()
            opener = next((o for magic, o in _COMPRESSORS.items() if re.match(magic, head)), None)
            if opener:
                unpacked = opener(stream)
            elif head.startswith(_ZIP_SIGNATURES) and not packed:
                unpacked, bar.total = _open_member(stream, member)
                zipped = True
            else:
                break
            stack.enter_context(unpacked)
            stream = _buffered(unpacked, _Expansion(lambda: bar.n).add)
            packed = True
        if member is not None and not zipped:
            raise SourceError("--member names a file in a zip, but this is not a zip")
        yield Source(path, stream, stream.peek(), packed)


def _buffered(inner: Any, on_read: Callable[[int], object]) -> io.BufferedReader:
    return io.BufferedReader(_Metered(inner, on_read), limits.MAX_LINE_BYTES)


def _open_member(stream: io.BufferedReader, member: str | None) -> tuple[Any, int]:
    """The chosen file of a zip, and its packed size."""
    try:
        archive = zipfile.ZipFile(stream)
        entry = _choose_member([e for e in archive.infolist() if not e.is_dir()], member)
        return archive.open(entry), entry.compress_size
    except (*_DAMAGE, IndexError, zipfile.BadZipFile) as error:
        raise SourceError(f"the zip is damaged, cut short or locked ({error})") from error


def _choose_member(entries: list[zipfile.ZipInfo], member: str | None) -> zipfile.ZipInfo:
    if any(entry.filename == "[Content_Types].xml" for entry in entries):
        raise SourceError("this is an Office document; save the sheet as CSV")
    if any(entry.filename.endswith("/data.pkl") for entry in entries):
        raise SourceError("this is a PyTorch pickle, which can run code; save it as safetensors")
    if member is None:
        chosen = [entry for entry in entries if not NOT_VECTORS.search(entry.filename)]
    else:
        chosen = [entry for entry in entries if entry.filename == member] or [
            entry for entry in entries if PurePosixPath(entry.filename).name == member
        ]
    if len(chosen) == 1:
        return chosen[0]
    if not entries:
        raise SourceError("the zip is empty")
    names = listing([entry.filename for entry in chosen or entries])
    problem = f" has no single file {quoted(member)}" if member else " holds several files"
    raise SourceError(f"the zip{problem}; choose one with --member: {names}")
