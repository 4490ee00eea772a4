"""Opening a store, and its transactions."""

import os
import resource
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import orjson
from sqlite_utils import Database

from manifests.instants import format_instant
from store.errors import Inconsistent, StoreError
from store.locks import lock
from store.migrations import APPLICATION_ID, FORMAT, migrations

LATEST = 2**62
"""Stands for the newest commit wherever one is asked for."""

Clock = Callable[[], datetime]
Parameters = Sequence[Any] | Mapping[str, Any]

_WAIT_FOR_WRITER = 300
_WRITER_SETTINGS = (
    "journal_mode = WAL",
    "foreign_keys = ON",
    "synchronous = NORMAL",
    "cache_size = -16000",
    "wal_autocheckpoint = 8000",
    "journal_size_limit = 67108864",
)


def system_clock() -> datetime:
    return datetime.now(UTC)


def to_json(value: Any) -> str:
    return orjson.dumps(value).decode()


class Store:
    def __init__(self, connection: sqlite3.Connection, path: Path, clock: Clock) -> None:
        self.connection, self.path, self.clock = connection, path, clock

    @property
    def in_transaction(self) -> bool:
        return self.connection.in_transaction

    def now(self) -> str:
        return format_instant(self.clock())

    def execute(self, sql: str, parameters: Parameters = ()) -> sqlite3.Cursor:
        return self.connection.execute(sql, parameters)

    def execute_many(self, sql: str, rows: Iterable[Parameters]) -> None:
        self.connection.executemany(sql, rows)

    def insert(self, sql: str, parameters: Parameters) -> int:
        return self.execute(sql, parameters).lastrowid or 0

    def value(self, sql: str, parameters: Parameters = ()) -> Any:
        """The first column of the first row, or None."""
        rows = self.execute(sql, parameters).fetchall()
        return rows[0][0] if rows else None

    def dicts(self, sql: str, parameters: Parameters = ()) -> list[dict[str, Any]]:
        cursor = self.execute(sql, parameters)
        names = [column[0] for column in cursor.description]
        return [dict(zip(names, row, strict=True)) for row in cursor]

    def _begin_writing(self) -> None:
        """Wait in short spells, since no signal is handled while SQLite waits."""
        give_up = time.monotonic() + _WAIT_FOR_WRITER
        self.execute("PRAGMA busy_timeout = 50")
        try:
            while not self.in_transaction:
                try:
                    self.execute("BEGIN IMMEDIATE")
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode & 0xFF != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                        raise
        finally:
            self.execute(f"PRAGMA busy_timeout = {_WAIT_FOR_WRITER * 1000}")

    @contextmanager
    def _transaction(self, begin: Callable[[], object]) -> Iterator[None]:
        with plain_errors(self.path):
            try:
                begin()
                yield
                self.connection.commit()
            finally:
                self.connection.rollback()

    @contextmanager
    def writing(self, *, durable: bool = False) -> Iterator[None]:
        """One transaction, which waits its turn. A durable one, and so all before it, survives a power cut."""
        if durable:
            self.execute("PRAGMA synchronous = FULL")
        try:
            with self._transaction(self._begin_writing):
                yield
        finally:
            if durable:
                self.execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def reading(self) -> Iterator[None]:
        """One consistent view, whatever is committed meanwhile."""
        if self.in_transaction:
            yield
        else:
            with self._transaction(lambda: self.execute("BEGIN")):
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
        return f"another program has kept a write open on {path} for minutes: close it and try again"
    if code in (sqlite3.SQLITE_READONLY, sqlite3.SQLITE_CANTOPEN, sqlite3.SQLITE_PERM):
        return f"can't open or write {path} ({error}): check the permissions of the file and its folder"
    return f"{path} is damaged ({error}): run `ingest verify`, and restore a backup"


def _connect(path: Path, query: str = "mode=rw") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{query}"
    return sqlite3.connect(uri, uri=True, timeout=_WAIT_FOR_WRITER, isolation_level=None)


def exists(path: Path) -> bool:
    """An empty file, such as mktemp leaves, counts as none."""
    return path.exists() and (not path.is_file() or path.stat().st_size > 0)


def _create(path: Path) -> None:
    """Build the empty store beside its place and move it there, so that nobody sees half of one."""
    with lock(path, "_format", wait=_WAIT_FOR_WRITER):
        if exists(path):
            return
        real = path.resolve()
        draft = real.with_name(f"{real.name}.new")
        for leftover in (draft, *(Path(f"{file}-{suffix}") for file in (draft, real) for suffix in ("wal", "shm"))):
            leftover.unlink(missing_ok=True)
        try:
            with closing(_connect(draft, "mode=rwc")) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                migrations.apply(Database(connection, execute_plugins=False))
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _foreign(path: Path) -> StoreError:
    return StoreError(f"{path} is not an ingest store, and was left untouched: name another file with --db")


def _is_ours(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)


def check_is_ours(path: Path) -> None:
    """Refuse a foreign file. It is looked at as if immutable, which leaves no trace beside it."""
    if not exists(path):
        return
    if not path.is_file():
        raise _foreign(path)
    try:
        with closing(_connect(path, "immutable=1&mode=ro")) as glance:
            ours = _is_ours(glance)
    except sqlite3.DatabaseError as error:
        # Any other error may come of glancing at a file in mid-write. The real connection will tell.
        ours = error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    if not ours:
        raise _foreign(path)


def _upgrade(path: Path, connection: sqlite3.Connection) -> None:
    found = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise StoreError(f"{path} has format {found}, and this ingest reads up to {FORMAT}: upgrade ingest")
    if found < FORMAT:
        with lock(path, "_format", wait=_WAIT_FOR_WRITER):
            migrations.apply(Database(connection, execute_plugins=False))


@contextmanager
def opened(path: Path, *, write: bool = False, create: bool = False, clock: Clock = system_clock) -> Iterator[Store]:
    with plain_errors(path):
        if not exists(path):
            if not create:
                raise StoreError(f"there is no store at {path}: run `ingest backfill` first, or name one with --db")
            _create(path)
        check_is_ours(path)
        # A store on read-only media can't have the side files that WAL needs, and can't be changing either.
        frozen = os.statvfs(path).f_flag & os.ST_RDONLY and not Path(f"{path.resolve()}-wal").exists()
        with closing(_connect(path, "immutable=1&mode=ro" if frozen else "mode=rw")) as connection:
            if not _is_ours(connection):
                raise _foreign(path)
            _upgrade(path, connection)
            if write or create:
                for setting in _WRITER_SETTINGS:
                    connection.execute(f"PRAGMA {setting}")
            else:
                connection.execute("PRAGMA query_only = ON")
            yield Store(connection, path, clock)
