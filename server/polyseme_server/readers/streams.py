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
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from polyseme_server.errors import SourceError, quoted
from polyseme_server.options import option
from polyseme_server.progress import progress
from polyseme_server.readers import limits
from polyseme_server.readers.messages import listing
from polyseme_server.readers.text_files import decode_lines
from polyseme_server.readers.workbooks import write_sheet

_COMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b\x08": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_ZIP_SIGNATURES = (b"PK\x03\x04", b"PK\x05\x06")
_DEEPEST_NESTING = 3
_PIECE = 1 << 20  # characters
# RuntimeError is how zipfile reports a password, or a method that it lacks.
_DAMAGE = (OSError, EOFError, ValueError, RuntimeError, MemoryError, zlib.error, lzma.LZMAError)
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
    is_sheet: bool = False  # of a workbook, which the stream gives as CSV in UTF-8
    warnings: Sequence[str] = ()

    def lines(self, encoding: str, longest: int = limits.MAX_LINE_BYTES) -> Iterator[str]:
        return decode_lines(self.stream, "utf-8" if self.is_sheet else encoding, longest)

    def pieces(self, encoding: str) -> Iterator[str]:
        """Lines, of which long ones are cut."""
        return decode_lines(self.stream, encoding, _PIECE, cut=True)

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
            size: int = self._inner.readinto(buffer)
        except (*_DAMAGE, zipfile.BadZipFile) as error:
            raise SourceError(f"the file is damaged or cut short ({error})") from error
        self._on_read(size)
        return size


class _Expansion:
    """Stops an archive that unpacks to far more than vectors ever do."""

    def __init__(self) -> None:
        self._packed = self._unpacked = 0

    def add_packed(self, size: int) -> None:
        self._packed += size

    def add_unpacked(self, size: int) -> None:
        self._unpacked += size
        _check_expansion(self._packed, self._unpacked)


def _check_expansion(packed: int, unpacked: int) -> None:
    allowed = max(limits.EXPANSION_ALLOWANCE, limits.MAX_EXPANSION_RATIO * packed)
    if unpacked > min(allowed, limits.MAX_EXPANDED_BYTES):
        raise SourceError(
            f"the archive expands past the limit of {limits.MAX_EXPANSION_RATIO} times its size "
            f"or {limits.MAX_EXPANDED_BYTES >> 30} GiB; if you trust it, unpack it first"
        )


@contextmanager
def open_source(path: Path, member: str | None = None) -> Iterator[Source]:
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb"))
        bar = stack.enter_context(progress("Reading", path.stat().st_size or None, unit="B"))
        stream = _buffered(file, bar.update)
        expansion = _Expansion()
        packed = zipped = False
        for _ in range(_DEEPEST_NESTING):
            head = stream.peek()
            opener = next((o for magic, o in _COMPRESSORS.items() if re.match(magic, head)), None)
            # Metered after the buffer, whose read-ahead would count as packed bytes.
            inner = stream if packed else _Metered(stream, expansion.add_packed)
            if opener:
                unpacked = opener(inner)
            elif head.startswith(_ZIP_SIGNATURES) and not packed:
                with _zip_errors():
                    archive = zipfile.ZipFile(inner)
                if "xl/workbook.xml" in archive.namelist():
                    _check_entries(archive.infolist())
                    sheet = stack.enter_context(tempfile.TemporaryFile("w+", -1, "utf-8", ""))
                    warnings = write_sheet(stream, member, sheet)
                    sheet.seek(0)
                    stream = _buffered(sheet.buffer, lambda size: None)
                    yield Source(path, stream, _head(stream), True, True, warnings)
                    return
                entry = _choose_member([e for e in archive.infolist() if not e.is_dir()], member)
                _check_entries([entry])
                with _zip_errors():
                    unpacked, bar.total = archive.open(entry), entry.compress_size
                zipped = True
            else:
                break
            stream = _buffered(stack.enter_context(unpacked), expansion.add_unpacked)
            packed = True
        if member is not None and not zipped:
            raise SourceError(f"{option('member')} names a file in a zip, but this is not a zip")
        yield Source(path, stream, _head(stream), packed)


def _head(stream: io.BufferedReader) -> bytes:
    return stream.peek()[: limits.MAX_LINE_BYTES]


def _buffered(inner: Any, on_read: Callable[[int], object]) -> io.BufferedReader:
    # Past the allowance, so that the first read refuses a bomb before any of it is parsed.
    return io.BufferedReader(_Metered(inner, on_read), limits.EXPANSION_ALLOWANCE + 4096)


def _check_entries(entries: list[zipfile.ZipInfo]) -> None:
    _check_expansion(sum(e.compress_size for e in entries), sum(e.file_size for e in entries))
    # zipfile puts no bound on what the other methods unpack in one step.
    if any(e.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for e in entries):
        raise SourceError("the zip uses a method other than deflate; unpack it first")


@contextmanager
def _zip_errors() -> Iterator[None]:
    try:
        yield
    except (*_DAMAGE, IndexError, zipfile.BadZipFile) as error:
        raise SourceError(f"the zip is damaged, cut short or locked ({error})") from error


def _choose_member(entries: list[zipfile.ZipInfo], member: str | None) -> zipfile.ZipInfo:
    if any(entry.filename == "[Content_Types].xml" for entry in entries):
        raise SourceError("this is an Office document; save a table as .xlsx or CSV")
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
    raise SourceError(f"the zip{problem}; choose one with {option('member')}: {names}")
