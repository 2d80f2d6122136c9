"""The durable log of records, for entries and documents alike. Indexes derive from it.

    header   CRC-32 of the rest; the position and the count at which the acknowledged records end
    record   CRC-32 of the rest; three lengths; a rank; its role in its batch;
             then the key and the fields in UTF-8, and the vector

Numbers are little-endian. The header's CRC also covers the file's name, and a record's covers its
position, so neither passes in the wrong place.

A batch is appended and synced, and only then entered in the header. So a fault before the header's
end is damage, and is reported. A fault after it is a batch that was never acknowledged, and the
next writer removes it. A whole batch after it counts for every reader, and the next writer enters
it.

A *held* batch is not entered in the header. It counts once a manifest says that it does.
"""

import copy
import fcntl
import json
import os
import shutil
import struct
import time
import weakref
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

from polyseme_server.errors import StoreError
from polyseme_server.storage.files import explained, sync, sync_descriptor

_CHECKSUM = struct.Struct("<I")
_HEADER = struct.Struct("<QQ")
_RECORD = struct.Struct("<IIIIB")
_CHECKED_RECORD = struct.Struct("<IIIIIB")
_RECORD_HEAD = _CHECKED_RECORD.size
_INNER, _LAST, _HELD = range(3)  # roles
_CRC_VALUES = 2**32
_USUAL_RECORD = 2048  # bytes
_BLOCK = 1 << 20  # bytes that are read at once while going through the log
_HEADER_READS = 5  # One may overlap a write of it.

compact_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode


class Record(NamedTuple):
    key: str
    fields: str = ""  # a JSON object; empty for a deletion
    vector: bytes = b""
    rank: int = 0  # of an entry; of a document, how many passages have a vector


class Mark(NamedTuple):
    """A point between two batches."""

    position: int  # in bytes
    records: int  # how many lie before it


START = Mark(_CHECKSUM.size + _HEADER.size, 0)


class Log:
    """Threads may share it. It can still be read once its file is removed."""

    def __init__(self, path: Path, least: Mark = START) -> None:
        """The records before `least`, which a manifest gives, count whatever the header says."""
        self.path = path
        self._name, self._end = str(path), least
        self._source: Log | None = None  # of a snapshot
        self._tail = (0, 0), least  # the file's size and time when last searched, and its end then
        with explained(path, "read"):
            self._descriptor = os.open(path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._descriptor)
            status = os.fstat(self._descriptor)
            self._inode, self._end = status.st_ino, self._read_end()
            self._end = self._end_with_tail(self._end, status, fcntl.LOCK_SH)

    @classmethod
    def create(cls, path: Path) -> "Log":
        with path.open("xb") as file:
            file.write(_header(path, START))
        sync(path)
        return cls(path)

    def snapshot(self) -> "Log":
        """The whole log as it is now, with an end that stays. A snapshot may give itself."""
        source = self._source or self
        end = source.end()
        if self._source and end == self._end:
            return self
        snapshot = copy.copy(source)
        snapshot._source, snapshot._end = source, end
        return snapshot

    def end(self) -> Mark:
        """Of all acknowledged records, by any process. One `stat` if there is nothing new."""
        if self._source:
            return self._end
        try:
            status = os.stat(self._name)  # noqa: PTH116  A Path costs more.
        except OSError:
            status = os.fstat(self._descriptor)
        end = self._end
        if status.st_size == end.position and status.st_ino == self._inode:
            return end
        with explained(self.path, "read"):
            if status.st_ino != self._inode:  # A writer has put a copy in its place.
                with self.path.open("rb") as file:
                    os.dup2(file.fileno(), self._descriptor, inheritable=False)
                self._inode = status.st_ino
            end = self._read_end()
            with suppress(BlockingIOError, FileNotFoundError):  # It has a writer, or is removed.
                end = self._end_with_tail(end, status, fcntl.LOCK_SH | fcntl.LOCK_NB)
        self._end = end = max(end, self._tail[1])
        return end

    def read(self, position: int) -> Record:
        return self._parse(os.pread(self._descriptor, _USUAL_RECORD, position), 0, position)[0]

    def size(self, position: int) -> int:
        """The bytes that the record takes."""
        return self._parse(b"", 0, position)[1]

    def records(self, start: Mark = START, end: Mark | None = None) -> Iterator[Record]:
        return (record for _, record in self.positioned_records(start, end))

    def positioned_records(
        self, start: Mark = START, end: Mark | None = None
    ) -> Iterator[tuple[int, Record]]:
        position, stop = start.position, (end or self.end()).position
        block, offset = b"", 0
        while position < stop:
            if offset >= len(block):
                with explained(self.path, "read"):
                    block = os.pread(self._descriptor, min(_BLOCK, stop - position), position)
                offset = 0
            record, size, _ = self._parse(block, offset, position)
            yield position, record
            position, offset = position + size, offset + size

    def newest(self, start: Mark = START) -> Iterator[Record]:
        """The last record of each key, which may be a deletion, in the order of the log."""
        positions = {record.key: position for position, record in self.positioned_records(start)}
        return map(self.read, sorted(positions.values()))

    @contextmanager
    def writing(self) -> Iterator["LogWriter"]:
        """Waits for other writers, and keeps them out until the block ends."""
        log = self._source or self
        with explained(self.path, "written"):
            file = self._locked_file()
        with file:
            with explained(self.path, "written"):
                writer = LogWriter(file, self.path, log.end())
                if os.fstat(file.fileno()).st_size > writer.end.position:
                    writer.commit(self._last_whole_batch(writer.end))
                    file.truncate(writer.end.position)
            yield writer
            log._end = writer.end

    def _locked_file(self) -> BinaryIO:
        while True:
            with self.path.open("r+b", buffering=0) as file:
                fcntl.flock(file, fcntl.LOCK_EX)
                status = os.fstat(file.fileno())
                if not os.path.samestat(status, self.path.stat()):
                    continue
                if status.st_nlink <= 1:
                    return os.fdopen(os.dup(file.fileno()), "r+b", 0)  # It shares the lock.
                # A copy of the folder that was made of links (cp -al) must not see our writes.
                own = shutil.copyfile(self.path, self.path.with_suffix(".copy"))
                sync(own)
                own.replace(self.path)
                sync(own.parent)

    def _read_end(self) -> Mark:
        known = self._end  # before the header, which is then at least as new
        for _ in range(_HEADER_READS):
            header = os.pread(self._descriptor, START.position, 0).ljust(START.position)
            end = Mark(*_HEADER.unpack_from(header, _CHECKSUM.size))
            if header == _header(self.path, end):
                break
            time.sleep(0.002)
        else:
            raise StoreError(f"{self.path} is damaged in its header, or is of another version")
        end = max(end, known)
        if (size := os.fstat(self._descriptor).st_size) < end.position:
            raise StoreError(
                f"{self.path} is truncated: {size:,} bytes instead of {end.position:,}, "
                "so acknowledged writes are lost"
            )
        return end

    def _end_with_tail(self, end: Mark, status: os.stat_result, lock_mode: int) -> Mark:
        """With the whole batches that the header lacks. All readers must agree on those."""
        state = status.st_size, status.st_mtime_ns
        if status.st_size <= end.position or state == self._tail[0] or self._is_held(end):
            return end
        with self.path.open("rb") as file:
            fcntl.flock(file, lock_mode)  # A writer may be at work on it.
            end = self._last_whole_batch(self._read_end())
        self._tail = state, end
        return end

    def _last_whole_batch(self, end: Mark) -> Mark:
        """The header is not synced, so after a power cut it may lack an acknowledged batch."""
        position, count = end
        with suppress(StoreError):
            while True:
                _, size, role = self._parse(b"", 0, position)
                position, count = position + size, count + 1
                if role == _LAST:
                    end = Mark(position, count)
        return end

    def _is_held(self, start: Mark) -> bool:
        """Whether a held batch starts there. It takes long, and a reader need not wait for it."""
        with suppress(StoreError):
            return self._parse(b"", 0, start.position)[2] == _HELD
        return False

    def _parse(self, block: bytes, offset: int, position: int) -> tuple[Record, int, int]:
        """With its size and its role. What `block` lacks of it is read."""
        if len(block) - offset < _RECORD_HEAD:
            block, offset = self._bytes(position, _RECORD_HEAD), 0
        head = _CHECKED_RECORD.unpack_from(block, offset)
        checksum, key_size, fields_size, vector_size, rank, role = head
        size = _RECORD_HEAD + key_size + fields_size + vector_size
        data = block[offset : offset + size]
        if len(data) < size:
            data = self._bytes(position, size)
        if zlib.crc32(data[4:], position % _CRC_VALUES) != checksum:
            raise self._damage(position)
        fields_at, vector_at = _RECORD_HEAD + key_size, size - vector_size
        key, fields = data[_RECORD_HEAD:fields_at].decode(), data[fields_at:vector_at].decode()
        return Record(key, fields, data[vector_at:], rank), size, role

    def _bytes(self, position: int, size: int) -> bytes:
        if position + size > os.fstat(self._descriptor).st_size:  # A damaged length may be huge.
            raise self._damage(position)
        return os.pread(self._descriptor, size, position)

    def _damage(self, position: int) -> StoreError:
        return StoreError(f"{self.path} is damaged at byte {position:,}: it fails its checksum")


class LogWriter:
    def __init__(self, file: BinaryIO, path: Path, end: Mark) -> None:
        self.end = end
        self._file, self._path = file, path

    def append(self, records: Iterable[Record]) -> list[int]:
        """One batch, which is on the disk when this returns. Gives each record's position."""
        with self.batch() as batch:
            return list(map(batch.add, records))

    @contextmanager
    def batch(self, *, is_held: bool = False) -> Iterator["Batch"]:
        """What is added to it is on the disk when the block ends."""
        try:
            with open(self._file.fileno(), "wb", _BLOCK, closefd=False) as file:
                file.seek(self.end.position)
                yield (batch := Batch(file, self.end, is_held))
                end = batch.finish()
            if is_held:
                sync_descriptor(self._file.fileno())
            elif end != self.end:
                self.commit(end)
        except OSError as error:
            with suppress(OSError):  # Or a later writer could take a failed batch for a whole one.
                self._file.truncate(self.end.position)
            raise StoreError(f"{self._path} cannot be written: {error.strerror}") from error

    def commit(self, end: Mark) -> None:
        sync_descriptor(self._file.fileno())
        os.pwrite(self._file.fileno(), _header(self._path, end), 0)
        self.end = end


class Batch:
    """A record is written once it is known whether it is the last."""

    def __init__(self, file: BinaryIO, start: Mark, is_held: bool) -> None:
        self.position, self._count = start  # of the next record
        self._file, self._is_held = file, is_held
        self._last: tuple[int, int, bytes, bytes, bytes] | None = None

    @property
    def end(self) -> Mark:
        return Mark(self.position, self._count)

    def add(self, record: Record) -> int:
        """Gives its position."""
        if self._last:
            self._write(*self._last, _INNER)
        position, key, fields = self.position, record.key.encode(), record.fields.encode()
        self._last = position, record.rank, key, fields, record.vector
        self.position += _RECORD_HEAD + len(key) + len(fields) + len(record.vector)
        self._count += 1
        return position

    def finish(self) -> Mark:
        if self._last:
            self._write(*self._last, _LAST)
        return self.end

    def _write(
        self, position: int, rank: int, key: bytes, fields: bytes, vector: bytes, role: int
    ) -> None:
        head = _RECORD.pack(
            len(key), len(fields), len(vector), rank, _HELD if self._is_held else role
        )
        body = b"".join([head, key, fields, vector])
        self._file.write(_CHECKSUM.pack(zlib.crc32(body, position % _CRC_VALUES)) + body)


def _header(path: Path, end: Mark) -> bytes:
    body = _HEADER.pack(*end)
    return _CHECKSUM.pack(zlib.crc32(path.name.encode() + body)) + body
