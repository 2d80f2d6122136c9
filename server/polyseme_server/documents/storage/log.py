"""A collection's documents, in the order of their writing. Everything else derives from this file.

    record   CRC-32 of the rest, length of the JSON, length of the vector: little-endian uint32
             `[id, fields]` in UTF-8, or `[id, null]` for a deletion
             the encoder's vector, if there is one: little-endian float16

A record's position identifies a document in the indexes. The file only grows, and the manifest says
where it ends: what lies beyond was never acknowledged.
"""

import json
import os
import struct
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from polyseme_server.errors import StoreError

PRECISION = "<f2"

_HEADER = struct.Struct("<III")
_USUAL_RECORD = 2048  # bytes
_DECODER = json.JSONDecoder()
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))


class Record(NamedTuple):
    id: str
    fields: Any  # a dict; None for a deletion
    vector: bytes = b""  # of length 1, or zero for a document without text


def vector_of(record: Record) -> np.ndarray:
    return np.frombuffer(record.vector, PRECISION)


class Log:
    def __init__(self, path: Path, end: int) -> None:
        self.path = path
        self.end = end
        self._descriptor = os.open(path, os.O_RDONLY)
        weakref.finalize(self, os.close, self._descriptor)
        if (size := os.fstat(self._descriptor).st_size) < end:
            raise StoreError(f"{path} is truncated: {size:,} bytes instead of {end:,}")

    def read(self, position: int) -> Record:
        return self._read(position)[0]

    def size(self, position: int) -> int:
        return len(self._checked_bytes(position))

    def records(self, position: int = 0) -> Iterator[tuple[int, Record]]:
        while position < self.end:
            record, size = self._read(position)
            yield position, record
            position += size

    def latest(self, position: int = 0) -> Iterator[Record]:
        """The last record of each id, which may be a deletion."""
        positions = {record.id: at for at, record in self.records(position)}
        return map(self.read, sorted(positions.values()))

    def documents(self) -> Iterator[Record]:
        return (record for record in self.latest() if record.fields is not None)

    def copy(self, target: Path) -> None:
        with target.open("wb") as file:
            while (position := file.tell()) < self.end:
                file.write(self._checked_bytes(position))

    def _read(self, position: int) -> tuple[Record, int]:
        data = self._checked_bytes(position)
        json_end = _HEADER.size + _HEADER.unpack_from(data)[1]
        (id_, fields), _ = _DECODER.raw_decode(data[_HEADER.size : json_end].decode())
        return Record(id_, fields, data[json_end:]), len(data)

    def _checked_bytes(self, position: int) -> bytes:
        data = os.pread(self._descriptor, _USUAL_RECORD, position).ljust(_HEADER.size)
        checksum, json_size, vector_size = _HEADER.unpack_from(data)
        size = _HEADER.size + json_size + vector_size
        if len(data) < size <= self.end - position:
            data = os.pread(self._descriptor, size, position)
        if zlib.crc32(data[4:size]) != checksum:
            raise StoreError(f"{self.path} is damaged at byte {position:,}")
        return data[:size]


def append(file: BinaryIO, record: Record) -> int:
    """Gives the record's size."""
    text = _ENCODER.encode(record[:2]).encode()
    body = struct.pack("<II", len(text), len(record.vector)) + text + record.vector
    return file.write(zlib.crc32(body).to_bytes(4, "little") + body)
