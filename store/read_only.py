"""Reading a store without changing it: in place where that is safe, and otherwise from a temporary copy."""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import cached_property
from pathlib import Path

from store import connecting
from store.connecting import IMMUTABLE, Derived
from store.database import Clock, Store, plain_errors, side_files, system_clock
from store.errors import StoreError

_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR, sqlite3.SQLITE_CANTOPEN)
_SETTINGS = ("query_only = ON", "temp_store = MEMORY")  # a large sort must not need room on the disk


def _is_owner(path: Path) -> bool:
    """Tell whether this process can write the store and its folder, and runs as the store's owner or as root.

    Any other user's `-wal` and `-shm` files would lock the owner out. SQLite gives root's to the owner.
    """
    real = path.resolve()
    writable = all(os.access(each, os.W_OK, effective_ids=True) for each in (real, real.parent))
    return writable and os.geteuid() in (0, real.stat().st_uid)


def _stamp(file: Path) -> tuple[int, int, int] | None:
    """Return something that changes whenever the file is written, or None if the file is missing or empty."""
    with suppress(FileNotFoundError):
        found = file.stat()
        return (found.st_ino, found.st_size, found.st_mtime_ns) if found.st_size else None
    return None


def _lacks_room(error: BaseException) -> bool:
    cause = error.__cause__ if isinstance(error, StoreError) else error
    return getattr(cause, "sqlite_errorcode", 0) & 0xFF in _NO_ROOM


def _filled_copy(source: Store, name: str, derived: Derived | None) -> sqlite3.Connection:
    with ExitStack() as on_failure:
        connection = on_failure.enter_context(closing(connecting.connect_private(name)))
        source.copy_to(connection)
        connection.execute("PRAGMA journal_mode = MEMORY")
        connection.execute("PRAGMA temp_store = MEMORY")
        if derived is not None:
            connecting.bring_up_to_date(Store(connection, source.path, source.clock), derived)
        on_failure.pop_all()
    return connection


def temporary_copy(source: Store, derived: Derived | None) -> sqlite3.Connection:
    """Copy a store, and bring the copy up to date unless `derived` is None.

    The copy is a file without a name, so even a killed command leaves nothing behind. On a full disk it is in memory.
    """
    try:
        return _filled_copy(source, "", derived)
    except (sqlite3.Error, StoreError) as error:
        if not _lacks_room(error):
            raise
    return _filled_copy(source, ":memory:", derived)


class ReadOnlyStore(Store):
    """A store that is only read. Each `reading` block sees all that was committed before it began.

    Its owner reads it as SQLite usually does. Anyone else, and the owner on a full disk, can't make the `-wal` and
    `-shm` files for that. Such a reader uses those that a writer has made. If there are none, it reads the file as
    immutable, and checks afterwards that it really did not change.

    An outdated store is read from a temporary copy, which is made when it is first needed and again after a change.
    """

    def __init__(self, path: Path, clock: Clock, derived: Derived | None, *, untouched: bool, lingering: bool) -> None:
        self._set_up(path, clock)
        self._file, self._derived, self._untouched, self._lingering = path.absolute(), derived, untouched, lingering
        self.is_copy = self._is_immutable = False
        if in_place := self._unless_to_be_copied(self._in_place()):
            self.connection = in_place

    @cached_property
    def connection(self) -> sqlite3.Connection:  # type: ignore[override]
        with plain_errors(self.path):
            if in_place := self._unless_to_be_copied(self._in_place()):
                return in_place
            copy = self._copy()
            for setting in _SETTINGS:
                copy.execute(f"PRAGMA {setting}")
            return copy

    def close(self) -> None:
        self._close_cursors()
        if connection := vars(self).pop("connection", None):
            connection.close()

    def _state(self) -> tuple[object, object]:
        return _stamp(self._file), _stamp(side_files(self._file)[0])

    def _connected(self, file: Path, query: str) -> Store:
        """Connect and read once, since only then does SQLite open the side files."""
        with ExitStack() as on_failure:
            store = Store(on_failure.enter_context(closing(connecting.connect(file, query))), self.path, self.clock)
            for setting in ("schema_version", *_SETTINGS):
                store.value(f"PRAGMA {setting}")
            on_failure.pop_all()
        return store

    def _in_place(self) -> Store | None:
        """Open the file itself, or return None if its log can be read only in a copy."""
        self._seen, self._is_immutable = self._state(), False
        log, index = side_files(self._file)
        shared = "mode=ro"
        if not self._untouched and _is_owner(self._file):
            try:
                return self._connected(self._file, "mode=rw")
            except sqlite3.Error as error:
                if not _lacks_room(error):
                    raise
            shared += "&readonly_shm=1"  # SQLite then keeps the log's index in memory
        if log.exists() and index.exists():
            return self._connected(self._file, shared)
        if _stamp(log):
            return None
        self._is_immutable = True
        return self._connected(self._file, IMMUTABLE)

    def _unless_to_be_copied(self, store: Store | None) -> sqlite3.Connection | None:
        """Return the connection to the file itself if that will do. Otherwise close it."""
        self.is_copy = True
        if store is None:
            return None
        with ExitStack() as unless_kept:
            unless_kept.callback(store.connection.close)
            with store.reading():
                is_old = connecting.has_old_format(store)
                if self._derived and (is_old or self._derived.is_outdated(store)):
                    return None
                # A backup, restored or not, is not in WAL mode, and the run that switches it waits for every reader.
                if self._lingering and not self._is_immutable and store.value("PRAGMA journal_mode") != "wal":
                    return None
            unless_kept.pop_all()
        self.is_copy = False
        return store.connection

    def _copy(self) -> sqlite3.Connection:
        with ExitStack() as stack:
            source = self._in_place()
            if source is None:
                file = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ingest-")), "copy.db")
                shutil.copyfile(self._file, file)
                shutil.copyfile(side_files(self._file)[0], side_files(file)[0])
                source = self._connected(file, "mode=rw")
            stack.callback(source.connection.close)
            stack.enter_context(self._checked())
            copy = temporary_copy(source, self._derived)
        self._is_immutable = False
        return copy

    @contextmanager
    def _checked(self) -> Iterator[None]:
        """Raise StoreError after the block if the file was read as immutable, and has changed."""
        try:
            yield
        finally:
            if self._is_immutable and _stamp(self._file) != self._seen[0]:
                raise StoreError(
                    f"{self.path} changed while it was read, and only its owner can read it during a write:"
                    " try again, or read a backup"
                )

    @contextmanager
    def reading(self) -> Iterator[None]:
        if "connection" in vars(self):
            if self.in_transaction:
                yield
                return
            if (self.is_copy or self._is_immutable) and self._state() != self._seen:
                self.close()
        with self._checked(), super().reading():
            yield


@contextmanager
def opened(
    path: Path,
    derived: Derived | None,
    *,
    untouched: bool = False,
    lingering: bool = False,
    clock: Clock = system_clock,
) -> Iterator[ReadOnlyStore]:
    """Open a store for reading. With `derived` None, it is read in whatever format it has.

    With `untouched`, even the owner makes no file beside it. `lingering` is for a read that lasts as long as its
    consumer likes, as in `export | less`, and so must hold no lock that a run would wait for.
    """
    with plain_errors(path):
        connecting.check_is_there(path)
        with closing(ReadOnlyStore(path, clock, derived, untouched=untouched, lingering=lingering)) as store:
            yield store
