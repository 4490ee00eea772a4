"""Connecting to a store's file, and opening it for writing: making it, or bringing it up to date."""

import os
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from store.database import APPLICATION_ID, FORMAT, WAIT_FOR_WRITER, Clock, Store, plain_errors, side_files, system_clock
from store.errors import StoreError
from store.hints import hint
from store.locks import WriteLock, lock, no_runs

_WRITER_SETTINGS = (
    "foreign_keys = ON",
    "synchronous = NORMAL",
    "cache_size = -8000",
    "temp_store = MEMORY",
    "wal_autocheckpoint = 32000",  # pages. Each checkpoint rewrites most of the index of digests, and syncs twice.
    "journal_size_limit = 200000000",  # above the size at a checkpoint, or the log would be cut and grown each time
)
IMMUTABLE = "immutable=1&mode=ro"
_OLDEST_SQLITE = (3, 37)  # the first with STRICT tables
_WAIT_IN_SQLITE = 0.05  # no signal is handled meanwhile, so `Store.execute` does the rest of the waiting


def connect(path: Path, query: str = "mode=rw") -> sqlite3.Connection:
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        needed = ".".join(map(str, _OLDEST_SQLITE))
        raise StoreError(
            f"ingest needs SQLite {needed} or newer, and this Python has {sqlite3.sqlite_version}:"
            " upgrade the system's SQLite, or use a Python that has a newer one"
        )
    uri = f"{path.absolute().as_uri()}?{query}"
    return sqlite3.connect(
        uri, uri=True, timeout=_WAIT_IN_SQLITE, isolation_level=None, check_same_thread=False, cached_statements=256
    )


def connect_private(name: str) -> sqlite3.Connection:
    """Make an empty database that ends with its connection: in a temporary file if `name` is "", or in ":memory:"."""
    return sqlite3.connect(name, isolation_level=None, check_same_thread=False, cached_statements=256)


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
            with closing(connect(draft, "mode=rwc")) as connection:
                connection.execute("PRAGMA journal_mode = MEMORY")
                connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
                _migrate(connection)
                connection.execute("PRAGMA journal_mode = WAL")
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def _not_a_store(path: Path) -> StoreError:
    return StoreError(f"{path} is not an ingest store, and was left untouched: name another file with --db")


@contextmanager
def open_immutable(path: Path) -> Iterator[sqlite3.Connection]:
    """Open a file as immutable, so that SQLite creates no `-wal` or `-shm` file beside it."""
    with closing(connect(path, IMMUTABLE)) as connection:
        yield connection


def check_is_ours(path: Path) -> None:
    """Raise StoreError if the path exists and is not an ingest store."""
    if not exists(path):
        return
    if not path.is_file():
        raise _not_a_store(path)
    try:
        with open_immutable(path) as connection:
            ours = connection.execute("PRAGMA application_id").fetchone()[0] == APPLICATION_ID
    except sqlite3.DatabaseError as error:
        # Any other error may mean only that the file is being written. The real connection will tell.
        ours = error.sqlite_errorcode != sqlite3.SQLITE_NOTADB
    if not ours:
        raise _not_a_store(path)


def check_is_there(path: Path) -> None:
    """Raise StoreError unless there is an ingest store at the path."""
    if not exists(path):
        raise StoreError(f"there is no store at {path}: run {hint('backfill')} first, or name one with --db")
    check_is_ours(path)


class Derived(NamedTuple):
    """The data that the application works out from a store's history, and that a migration leaves to it."""

    is_outdated: Callable[[Store], bool] = lambda store: False
    update: Callable[[Store], None] = lambda store: None
    sources: Callable[[], Iterable[str]] = tuple
    """Lists the sources that a run could be started for."""


NOTHING_DERIVED = Derived()


def has_old_format(store: Store) -> bool:
    """Tell whether the store has an earlier format than today's. Raises StoreError if it can't be read at all."""
    if store.value("PRAGMA application_id") != APPLICATION_ID:
        raise _not_a_store(store.path)
    found: int = store.value("PRAGMA user_version")
    if found > FORMAT:
        raise StoreError(f"{store.path} has format {found}, and this ingest reads up to {FORMAT}: upgrade ingest")
    return found < FORMAT


def is_outdated(store: Store, derived: Derived) -> bool:
    with store.reading():
        return has_old_format(store) or derived.is_outdated(store)


def bring_up_to_date(store: Store, derived: Derived) -> None:
    if has_old_format(store):
        with store.write_lock():
            # The migrations begin their own transactions, which would not wait for another program's write.
            store.execute("BEGIN IMMEDIATE")
            store.connection.rollback()
            _migrate(store.connection)
    if derived.is_outdated(store):
        derived.update(store)


@contextmanager
def opened_for_writing(
    path: Path, derived: Derived = NOTHING_DERIVED, *, create: bool = False, clock: Clock = system_clock
) -> Iterator[Store]:
    """Open the store, and bring it up to date. The caller must not hold a source's lock yet.

    A run that began under an earlier release goes on writing by that release's rules, so it must end first.
    """
    with plain_errors(path), ExitStack() as stack:
        if create and not exists(path):
            _create(path)
        check_is_there(path)
        if not os.access(path, os.W_OK, effective_ids=True):  # SQLite would make side files, and then refuse
            raise StoreError(f"this user can't write {path}: run the command as its owner")
        write_lock = stack.enter_context(closing(WriteLock(path)))
        store = Store(stack.enter_context(closing(connect(path))), path, clock, write_lock)
        with lock(path, "_format", wait=WAIT_FOR_WRITER):
            must_upgrade = is_outdated(store, derived)
            store.value("PRAGMA journal_mode = WAL")
            if must_upgrade:
                with no_runs(path, derived.sources()):
                    bring_up_to_date(store, derived)
        for setting in _WRITER_SETTINGS:
            store.execute(f"PRAGMA {setting}")
        yield store
