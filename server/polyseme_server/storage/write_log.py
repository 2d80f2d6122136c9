"""The writes made to a space since its build: SPACE/writes/BUILD.sqlite.

A row is an entry's newest write, numbered in sequence. Compaction folds the rows up to some number
into a new version of the space, and then trims them away. A build from another source starts
another file, so its one rename also discards the old writes.
"""

import os
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from polyseme_server.errors import StoreError
from polyseme_server.fields.filters import Kind
from polyseme_server.storage.database import Database, sync
from polyseme_server.storage.locks import locked

DIRECTORY = "writes"

_TABLES = """
PRAGMA auto_vacuum = FULL;
CREATE TABLE progress (last INTEGER, trimmed INTEGER, next_rank INTEGER);
CREATE TABLE schema (field TEXT, kind TEXT, PRIMARY KEY (field, kind)) WITHOUT ROWID;
CREATE TABLE writes (
    number INTEGER PRIMARY KEY, rank INTEGER UNIQUE, key TEXT, checksum INTEGER, fields TEXT,
    vector BLOB
);
CREATE INDEX writes_by_key ON writes (key, rank)
"""
_TRIMMED_AT_ONCE = 2000  # Writers wait meanwhile.


class Write(NamedTuple):
    rank: int
    key: str
    fields: str = "{}"  # a JSON object
    vector: bytes = b""  # little-endian float32; none deletes the entry


class Progress(NamedTuple):
    last: int  # the newest write's number, from 1
    trimmed: int  # Writes up to this one may be gone.
    next_rank: int


class Transaction:
    """One state of the log."""

    def __init__(self, connection: sqlite3.Connection, path: Path) -> None:
        self._sql = connection.execute
        self._many = connection.executemany
        self._path = path
        self.progress = Progress(*self._sql("SELECT * FROM progress").fetchone())

    def schema(self) -> list[tuple[str, Kind]]:
        """Every field that was ever written, with each kind of value that it held."""
        return self._sql("SELECT * FROM schema").fetchall()

    def after(self, number: int) -> Iterator[Write]:
        query = "SELECT number, checksum, rank, key, fields, vector FROM writes WHERE number > ?"
        for at, checksum, *values in self._sql(query, [number]):
            write = Write(*values)
            if not isinstance(write.vector, bytes) or _checksum(at, write) != checksum:
                raise StoreError(f"{self._path} is damaged: write {at} fails its checksum")
            yield write

    def newest(self, key: str) -> tuple[int, bool] | None:
        """The rank under which the key was last written, and whether it still exists."""
        query = "SELECT rank, length(vector) > 0 FROM writes WHERE key = ? ORDER BY rank DESC"
        return self._sql(f"{query} LIMIT 1", [key]).fetchone()

    def append(
        self, writes: Sequence[Write], next_rank: int, schema: Iterable[tuple[str, Kind]] = ()
    ) -> None:
        last = self.progress.last
        self._many(
            "INSERT OR REPLACE INTO writes (number, checksum, rank, key, fields, vector) "
            "VALUES (?, ?, ?, ?, ?, ?)",
            ((at, _checksum(at, write), *write) for at, write in enumerate(writes, last + 1)),
        )
        self._many("INSERT OR IGNORE INTO schema VALUES (?, ?)", schema)
        self._sql("UPDATE progress SET last = ?, next_rank = ?", [last + len(writes), next_rank])


class WriteLog:
    """The file is made by the first write."""

    def __init__(self, home: Path, build: str) -> None:
        self._database = Database(home / DIRECTORY / f"{build}.sqlite")
        self.path = self._database.path
        self._name = str(self.path)
        self._witness = self.path.with_suffix(".started")  # Tells a lost log from none.

    def exists(self) -> bool:
        return os.access(self._name, os.F_OK)

    def last(self) -> int:
        """The newest write's number. Quick enough to ask on every call."""
        return self._database.one("SELECT last FROM progress")[0] if self.exists() else 0

    def count_after(self, number: int) -> int:
        """Of the entries that were written or deleted since."""
        query = "SELECT count(*) FROM writes WHERE +number > ?"  # The plus: by the small index.
        return self._database.one(query, number)[0] if self.exists() else 0

    @contextmanager
    def reading(self) -> Iterator[Transaction]:
        with self._database.transaction() as connection:
            yield Transaction(connection, self.path)

    @contextmanager
    def writers_excluded(self) -> Iterator[None]:
        """Writers queue here: SQLite would have them poll."""
        try:
            if not self.path.parent.exists():
                self.path.parent.mkdir(exist_ok=True)
                sync(self.path.parents[1])
            with locked(self.path.parent, wait=True):
                yield
        except OSError as error:
            raise StoreError(f"{self.path} cannot be written: {error.strerror}") from error

    @contextmanager
    def writing(self, start: Progress) -> Iterator[Transaction]:
        """Within `writers_excluded`. A new log begins at `start`."""
        if not self.exists():
            self.check_not_lost()
            self._database.create(f"{_TABLES}; INSERT INTO progress VALUES {tuple(start)}")
            self._witness.touch()
        with self._database.transaction(writes=True) as connection:
            yield Transaction(connection, self.path)

    def trim(self, through: int) -> None:
        while self.exists():
            with self.writers_excluded(), self._database.transaction(writes=True) as connection:
                connection.execute("UPDATE progress SET trimmed = ?1 WHERE trimmed < ?1", [through])
                some = f"SELECT number FROM writes WHERE number <= ? LIMIT {_TRIMMED_AT_ONCE}"
                gone = connection.execute(f"DELETE FROM writes WHERE number IN ({some})", [through])
                if gone.rowcount < _TRIMMED_AT_ONCE:
                    return

    def check_not_lost(self) -> None:
        if self._witness.exists() and not self.exists():
            raise StoreError(f"{self.path} is missing; it held writes made through the API")

    def verify(self) -> int:
        """Check the file and each write, and count them."""
        self.check_not_lost()
        if not self.exists():
            return 0
        self._database.verify()
        with self.reading() as log:
            return sum(1 for _ in log.after(0))

    def copy_to(self, other: "WriteLog") -> None:
        if self.exists():
            other.path.parent.mkdir(exist_ok=True)
            self._database.copy_to(other.path)
            other._witness.touch()

    def clear_others(self) -> None:
        """Remove the logs of earlier builds."""
        for file in self.path.parent.glob("*"):
            if not file.name.lstrip(".").startswith(self.path.stem):
                file.unlink(missing_ok=True)


def _checksum(number: int, write: Write) -> int:
    described = f"{number} {write.rank} {write.key} {write.fields}"
    return zlib.crc32(write.vector, zlib.crc32(described.encode()))
