"""A SQLite file that many threads and processes share, with durable commits."""

import os
import sqlite3
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from polyseme_server.errors import StoreError

_IDLE_CONNECTIONS = 2  # Each holds two file descriptors.
_LOCK_SECONDS = 30


class Database:
    """Nothing is opened before its first use. SQLite's errors become StoreErrors."""

    def __init__(self, path: Path) -> None:
        self.path = path
        # By process: a forked child may neither use nor close its parent's connections.
        self._idle: dict[int, list[sqlite3.Connection]] = {}
        _databases.add(self)

    def create(self, script: str) -> None:
        """The file appears whole or not at all. The caller keeps other creators out."""
        partial = self.path.with_name(f".{self.path.name}.partial")
        with self._explained():
            for remains in partial.parent.glob(f"{partial.name}*"):
                remains.unlink()
            with closing(sqlite3.connect(partial, isolation_level=None)) as connection:
                connection.executescript(f"BEGIN; {script}; COMMIT; PRAGMA journal_mode = WAL")
            partial.rename(self.path)
            sync(self.path.parent)

    def one(self, query: str, *parameters: Any) -> Any:
        """The first row of a query, or None. Quick enough to ask on every call."""
        try:
            connection = self._take()
            rows = connection.execute(query, parameters).fetchall()
        except sqlite3.Error as error:
            raise self._failure(error) from error
        self._give_back(connection)
        return rows[0] if rows else None

    @contextmanager
    def transaction(self, *, writes: bool = False) -> Iterator[sqlite3.Connection]:
        """Sees one state of the file. What it writes is on the disk when the block has ended."""
        with self._explained():
            connection = self._take()
            try:
                connection.execute("BEGIN IMMEDIATE" if writes else "BEGIN")
                yield connection
                connection.execute("COMMIT")
            except BaseException:
                connection.close()  # and so rolls back
                raise
            self._give_back(connection)

    def verify(self) -> None:
        """Check the file's structure. SQLite has no checksums of values."""
        if (verdict := self.one("PRAGMA integrity_check(1)")[0]) != "ok":
            raise StoreError(f"{self.path} is damaged: {verdict}")

    def copy_to(self, target: Path) -> None:
        """One state of the file, while others write to it."""
        with self.transaction() as source, closing(sqlite3.connect(target)) as copy:
            source.execute("SELECT count(*) FROM sqlite_master").fetchall()  # Fixes the state.
            source.backup(copy)

    def close(self) -> None:
        """Of idle connections. A later use opens the file again."""
        for connection in self._idle.pop(os.getpid(), []):
            connection.close()

    def _take(self) -> sqlite3.Connection:
        try:
            return self._idle[os.getpid()].pop()
        except LookupError:
            pass
        # Readers share a file beside the database. Where none can be made, no writer is at work.
        is_frozen = not (os.access(self.path.parent, os.W_OK) or Path(f"{self.path}-wal").exists())
        connection = sqlite3.connect(
            f"{self.path.absolute().as_uri()}?{'immutable=1' if is_frozen else 'mode=rw'}",
            timeout=_LOCK_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_Frozen if is_frozen else sqlite3.Connection,
            uri=True,
        )
        connection.execute("PRAGMA synchronous = FULL")
        connection.execute("PRAGMA fullfsync = ON")  # macOS needs this to reach the disk.
        connection.execute("PRAGMA journal_size_limit = 16777216")
        return connection

    def _give_back(self, connection: sqlite3.Connection) -> None:
        idle = self._idle.setdefault(os.getpid(), [])
        if isinstance(connection, _Frozen) or len(idle) >= _IDLE_CONNECTIONS:
            connection.close()
        else:
            idle.append(connection)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, OSError) as error:
            raise self._failure(error) from error

    def _failure(self, error: Exception) -> StoreError:
        return StoreError(f"{self.path} cannot be used: {error}")


def _close_idle() -> None:
    """Told of its parent's connections, a child's SQLite would take their locks for its own."""
    for database in list(_databases):
        database.close()


_databases: weakref.WeakSet[Database] = weakref.WeakSet()
# Hooks run newest first, so this follows one that waits for calls to give their connections back.
os.register_at_fork(before=_close_idle)


class _Frozen(sqlite3.Connection):
    """It would not see a writer that starts later, so it is used only once."""


def sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
