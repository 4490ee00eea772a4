"""An open store, its transactions, and turning its rows into typed values."""

import resource
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar
from weakref import WeakSet

import orjson

from manifests.instants import format_instant
from store.errors import Inconsistent, StoreError
from store.hints import hint
from store.locks import WriteLock
from store.waiting import holder_of, wait_until

APPLICATION_ID = 0x494E4753  # "INGS"
FORMAT = 4

LATEST = 2**62
"""Stands for the newest commit wherever one is asked for."""

Clock = Callable[[], datetime]
Parameters = Sequence[Any] | Mapping[str, Any]

WAIT_FOR_WRITER = 300
_PAGES_AT_A_TIME = 4096


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_json(value: Any) -> str:
    return orjson.dumps(value).decode()


def side_files(path: Path) -> tuple[Path, Path]:
    """Return the paths of the write-ahead log and of its index."""
    real = path.resolve()
    return Path(f"{real}-wal"), Path(f"{real}-shm")


def _is_busy(error: sqlite3.OperationalError) -> bool:
    """Tell whether waiting can clear the error. It can't if this connection is still reading an earlier snapshot."""
    code = getattr(error, "sqlite_errorcode", 0)
    return code & 0xFF == sqlite3.SQLITE_BUSY and code != sqlite3.SQLITE_BUSY_SNAPSHOT


def _user_of(path: Path) -> str:
    return holder_of((path, *side_files(path)))


class Store:
    """A connection to a store. The other modules of this package take one, and run their SQL through it."""

    def __init__(self, connection: sqlite3.Connection, path: Path, clock: Clock, lock: WriteLock | None = None) -> None:
        """Wrap a connection. Only a reader, or a private copy of a store, may go without the `lock`."""
        self.connection = connection
        self._set_up(path, clock, lock)

    def _set_up(self, path: Path, clock: Clock, lock: WriteLock | None = None) -> None:
        self.path, self.clock, self._lock = path, clock, lock
        self._cursors: WeakSet[sqlite3.Cursor] = WeakSet()
        self.is_indivisible = False
        """Whether the open transaction can be undone only as a whole."""

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    def now(self) -> str:
        return format_instant(self.clock())

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        """Run a statement, waiting if another process has the file locked. Its cursor ends with the transaction."""
        cursor = self.connection.cursor()
        self._cursors.add(cursor)
        try:
            return cursor.execute(sql, parameters)
        except sqlite3.OperationalError as error:
            if not _is_busy(error):
                raise

        def succeeds() -> bool:
            try:
                cursor.execute(sql, parameters)
            except sqlite3.OperationalError as error:
                if _is_busy(error):
                    return False
                raise
            return True

        if wait_until(succeeds, WAIT_FOR_WRITER, lambda: f"{_user_of(self.path)}, which has {self.path} locked"):
            return cursor
        return cursor.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        self.connection.executemany(sql, rows)

    def insert(self, sql: str, parameters: Parameters) -> int:
        return self.execute(sql, parameters).lastrowid or 0

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """Return the first column of the first row, or None."""
        rows = self.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None

    def dicts(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def write_lock(self) -> AbstractContextManager[None]:
        """Keep our other processes from writing. `writing` does this itself; any other write needs it too."""
        return self._lock.held(WAIT_FOR_WRITER) if self._lock else nullcontext()

    def copy_to(self, destination: sqlite3.Connection) -> None:
        """Copy the store as it is at one moment. A signal is handled after each step, in the empty callback."""
        with self.reading():
            self.connection.backup(destination, pages=_PAGES_AT_A_TIME, progress=lambda *_: None)

    def _close_cursors(self) -> None:
        """Close the cursors that were not read to their end, which a traceback or a generator can keep alive.

        Each would hold the connection to its snapshot: it would see no later commit, and could never write again.
        """
        if self._cursors:
            for cursor in list(self._cursors):
                cursor.close()
            self._cursors.clear()

    @contextmanager
    def _transaction(self, *begin: str) -> Iterator[None]:
        with plain_errors(self.path):
            self._close_cursors()
            try:
                for statement in begin:
                    self.value(statement)
                yield
                self.connection.commit()
            finally:
                self._close_cursors()
                self.connection.rollback()

    @contextmanager
    def _savepoint(self) -> Iterator[None]:
        with plain_errors(self.path):
            self.execute("SAVEPOINT step")
            try:
                yield
            except BaseException:
                if self.in_transaction:  # after some errors, such as a full disk, SQLite has rolled everything back
                    self.execute("ROLLBACK TO step")
                    self.execute("RELEASE step")
                raise
            self.execute("RELEASE step")

    @contextmanager
    def writing(self, *, durable: bool = False, indivisible: bool = False) -> Iterator[None]:
        """Run the block in one write transaction, waiting for any other writer first.

        Inside another write transaction, the block is a savepoint: if it raises, only its own writes are undone. With
        `durable`, the commit is synced to disk, so it and all earlier commits survive a power cut.

        An `indivisible` transaction takes no savepoints, each of which copies every page that its block writes. Code
        inside it must let every error through.
        """
        if self.in_transaction:
            with plain_errors(self.path) if self.is_indivisible else self._savepoint():
                yield
            return
        if durable:
            self.execute("PRAGMA synchronous = FULL")
        try:
            self.is_indivisible = indivisible
            with self.write_lock(), self._transaction("BEGIN IMMEDIATE"):
                yield
        finally:
            self.is_indivisible = False
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Run the block in a read transaction, so that it doesn't see what is committed meanwhile."""
        if self.in_transaction:
            yield
        else:
            with self._transaction("BEGIN", "PRAGMA schema_version"):  # only a read takes the snapshot
                yield


@contextmanager
def plain_errors(path: Path) -> Iterator[None]:
    """Turn SQLite's errors into ones that name the cause and the remedy."""
    try:
        yield
    except sqlite3.IntegrityError as error:
        raise Inconsistent(f"{path} refused a write ({error})") from error
    except sqlite3.Error as error:
        raise StoreError(_explain(error, path)) from error


def _explain(error: sqlite3.Error, path: Path) -> str:
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    if code in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR):
        limit = resource.getrlimit(resource.RLIMIT_FSIZE)[0]
        cause = "the disk is full or failing"
        if limit != resource.RLIM_INFINITY:
            cause = f"the disk is full, or the file size limit of {limit:,} bytes was reached"
        return f"can't write {path}: {cause} ({error}). Finished work is kept: make space and run again"
    if code in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
        return f"{_user_of(path)} has kept {path} locked for too long: close that program and try again"
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        if theirs := [str(f) for f in side_files(path) if f.exists() and f.stat().st_uid != path.stat().st_uid]:
            return (
                f"can't write {path}, because another user's reader left {' and '.join(theirs)}:"
                f" close that reader, and give the files to the store's owner with chown"
            )
        return f"can't open or write {path} ({error}): check the permissions of the file and its folder"
    return f"{path} is damaged ({error}): run {hint('verify')}, and restore a backup"


Row = TypeVar("Row")


def typed(kind: type[Row], rows: Iterable[Sequence[Any]]) -> list[Row]:
    """Build a dataclass or named tuple from each row, with its `bool` fields converted from SQLite's 0 and 1."""
    flags = [at for at, field in enumerate(kind.__annotations__.values()) if field in (bool, bool | None)]
    found = []
    for row in rows:
        values = list(row)
        for at in flags:
            if values[at] is not None:
                values[at] = bool(values[at])
        found.append(kind(*values))
    return found
