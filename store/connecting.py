"""Opening a store: making it, bringing it up to date, and reading it safely as another user."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from store.database import APPLICATION_ID, FORMAT, WAIT_FOR_WRITER, Clock, Store, plain_errors, side_files, system_clock
from store.errors import StoreError
from store.hints import hint
from store.locks import WriteLock, lock

_WRITER_SETTINGS = (
    "journal_mode = WAL",
    "foreign_keys = ON",
    "synchronous = NORMAL",
    "cache_size = -16000",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 8000",
    "journal_size_limit = 67108864",
)
_IMMUTABLE = "immutable=1&mode=ro"
_OLDEST_SQLITE = (3, 37)  # the first with STRICT tables


def _connect(path: Path, query: str = "mode=rw") -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise StoreError(
            f"ingest needs SQLite {needed} or newer, and this Python has {sqlite3.sqlite_version}:"
            " upgrade the system's SQLite, or use a Python that has a newer one"
        )
    uri = f"{path.absolute().as_uri()}?{query}"
    return sqlite3.connect(
        uri, uri=True, timeout=WAIT_FOR_WRITER, isolation_level=None, check_same_thread=False, cached_statements=256
    )


def _migrate(connection: sqlite3.Connection) -> None:
    from store.migrations import migrate  # sqlite-utils is slow to import, and seldom needed

    migrate(connection)


def exists(path: Path) -> bool:
    """Tell whether a store exists at a path. An empty file, such as mktemp leaves, doesn't count."""
    return path.exists() and (not path.is_file() or path.stat().st_size > 0)


def _create(path: Path) -> None:
    """Build an empty store under another name and then rename it, so that nobody sees half of one."""
    with lock(path, "_format", wait=WAIT_FOR_WRITER):
        if exists(path):
            return
        real = path.resolve()
        draft = real.with_name(f"{real.name}.new")
        for leftover in (draft, *side_files(draft), *side_files(real)):
            leftover.unlink(missing_ok=True)
        try:
            with closing(_connect(draft, "mode=rwc")) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                _migrate(connection)
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _not_a_store(path: Path) -> StoreError:
    return StoreError(f"{path} is not an ingest store, and was left untouched: name another file with --db")


def _is_ingest_store(connection: sqlite3.Connection) -> bool:
    return bool(connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID)


@contextmanager
def open_immutable(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a file as immutable, so that SQLite creates no `-wal` or `-shm` file beside it."""
    with closing(_connect(path, _IMMUTABLE)) as connection:
        yield connection


def check_is_ours(path: Path) -> None:
    """Raise StoreError if the path exists and is not an ingest store."""
    if not exists(path):
        return
    if not path.is_file():
        raise _not_a_store(path)
    try:
        with open_immutable(path) as connection:
            ours = _is_ingest_store(connection)
    except sqlite3.DatabaseError as error:
        # Any other error may mean only that the file is being written. The real connection will tell.
        ours = error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    if not ours:
        raise _not_a_store(path)


def _is_outdated(path: Path, connection: sqlite3.Connection) -> bool:
    if not _is_ingest_store(connection):
        raise _not_a_store(path)
    found: int = connection.execute("PRAGMA user_version").fetchone()[0]
    if found > FORMAT:
        raise StoreError(f"{path} has format {found}, and this ingest reads up to {FORMAT}: upgrade ingest")
    return found < FORMAT


def _is_owner(path: Path) -> bool:
    """Tell whether this process can write the store and its folder, and runs as the store's owner or as root.

    Any other user's `-wal` and `-shm` files would lock the owner out. SQLite gives root's to the owner.
    """
    real = path.resolve()
    writable = all(os.access(each, os.W_OK, effective_ids=True) for each in (real, real.parent))
    return writable and os.geteuid() in (0, real.stat().st_uid)


class _GuestStore(Store):
    """A store that is read without writing to it or creating any file beside it.

    While a writer is at work, it shares that writer's `-wal` and `-shm` files. Otherwise it reads the file as
    immutable, and checks afterwards that it really did not change.
    """

    def __init__(self, path: Path, clock: Clock) -> None:
        self.path = path
        super().__init__(self._connect(), path, clock)

    def _state(self) -> tuple[int, int, int, bool]:
        found = self.path.stat()
        return found.st_ino, found.st_size, found.st_mtime_ns, all(map(Path.exists, side_files(self.path)))

    def _connect(self) -> sqlite3.Connection:
        self._seen = self._state()
        return _connect(self.path, "mode=ro" if self._seen[-1] else _IMMUTABLE)

    @contextmanager
    def reading(self) -> Iterator[None]:
        if self.in_transaction or self._seen[-1]:
            with super().reading():
                yield
            return
        if self._state() != self._seen:
            self.connection.close()
            self.connection = self._connect()
        try:
            with super().reading():
                yield
        finally:
            if not self._seen[-1] and self._state()[:-1] != self._seen[:-1]:
                raise StoreError(
                    f"{self.path} changed while it was read, and only its owner can read it during a write:"
                    " try again, or read a backup"
                )


class Derived(NamedTuple):
    """The data that the application works out from a store's history, and that a migration leaves to it."""

    is_outdated: Callable[[Store], bool] = lambda store: False
    update: Callable[[Store], None] = lambda store: None


NOTHING_DERIVED = Derived()


def _as_guest(path: Path, clock: Clock, stack: ExitStack, derived: Derived) -> Store:
    """Open the store for reading, without changing it or making any file beside it.

    A store that must be brought up to date, or whose write-ahead log needs recovery, is read from a temporary copy.
    """
    log, index = side_files(path)
    guest = _GuestStore(path, clock)
    stack.callback(lambda: guest.connection.close())
    to_recover = log.exists() and log.stat().st_size and not index.exists()
    if not to_recover and not _is_outdated(path, guest.connection) and not derived.is_outdated(guest):
        return guest
    copy = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ingest-")), "copy.db")
    if to_recover:
        shutil.copyfile(path, copy)
        shutil.copyfile(log, side_files(copy)[0])
    store = Store(stack.enter_context(closing(_connect(copy, "mode=rwc"))), path, clock)
    if not to_recover:
        with guest.reading():
            guest.connection.backup(store.connection)
    if _is_outdated(path, store.connection):
        _migrate(store.connection)
    if derived.is_outdated(store):
        derived.update(store)
    return store


@contextmanager
def opened(
    path: Path,
    *,
    write: bool = False,
    create: bool = False,
    untouched: bool = False,
    clock: Clock = system_clock,
    derived: Derived = NOTHING_DERIVED,
) -> Iterator[Store]:
    """Open the store, read-only unless `write` or `create` is set, and migrate it if its format is old.

    With `untouched`, even the owner leaves the file unchanged: an old format is migrated in a temporary copy.
    """
    with plain_errors(path), ExitStack() as stack:
        if not exists(path):
            if not create:
                raise StoreError(f"there is no store at {path}: run {hint('backfill')} first, or name one with --db")
            _create(path)
        check_is_ours(path)
        writes = write or create
        if not writes and (untouched or not _is_owner(path)):
            store = _as_guest(path, clock, stack, derived)
        else:
            if not os.access(path, os.W_OK, effective_ids=True):  # SQLite would make side files, and then refuse
                raise StoreError(f"this user can't write {path}: run the command as its owner")
            write_lock = stack.enter_context(closing(WriteLock(path)))
            store = Store(stack.enter_context(closing(_connect(path))), path, clock, write_lock)
            if _is_outdated(path, store.connection):
                with lock(path, "_format", wait=WAIT_FOR_WRITER), store.write_lock():
                    _migrate(store.connection)
            if derived.is_outdated(store):
                derived.update(store)
        for setting in _WRITER_SETTINGS if writes else ("query_only = ON",):
            store.execute(f"PRAGMA {setting}")
        yield store
