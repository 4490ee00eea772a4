"""Copying a store."""

import sqlite3
from contextlib import ExitStack, closing
from pathlib import Path

from store import verify
from store.connecting import NOTHING_DERIVED, check_is_ours, exists, has_old_format, open_immutable
from store.database import Store, plain_errors, side_files
from store.errors import StoreError
from store.ledger import identity_of, mark_of_commit
from store.read_only import temporary_copy
from store.verify import Fault

# A run that has only begun is deleted again if its arguments prove wrong, so its one commit is not history yet.
_LAST_LASTING_COMMIT = """
SELECT coalesce(max(id), 0) FROM commits WHERE id NOT IN (
    SELECT min(id) FROM commits WHERE run_id IN (SELECT id FROM runs WHERE outcome = 'running')
    GROUP BY run_id HAVING count(*) = 1
)
"""
_WRITE_ERRORS = (sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_TRUNCATE)


def _is_contained(theirs: sqlite3.Connection, ours: sqlite3.Connection) -> bool:
    """Tell whether our history begins with all of theirs.

    Commits from before format 3 can have the same mark in two histories, so the replies are compared as well.
    """
    (last,) = theirs.execute(_LAST_LASTING_COMMIT).fetchone()
    replies = "SELECT id, fingerprint FROM reply_sets"
    same_commit = mark_of_commit(theirs, last) == mark_of_commit(ours, last)
    return same_commit and set(theirs.execute(replies)) <= set(ours.execute(replies))


def check_replaceable(store: Store, target: Path) -> None:
    """Raise StoreError unless the target is absent, or is an earlier copy whose history this store contains."""
    if not exists(target):
        return
    try:
        check_is_ours(target)
    except StoreError:
        raise StoreError(
            f"{target} exists and is not an ingest store, so it was left untouched: name another"
        ) from None
    log = side_files(target)[0]
    if log.exists() and log.stat().st_size:  # SQLite would apply that log to the new copy
        raise StoreError(f"{target} is in use, or was not closed ({log.name} is there): name another file")
    with store.reading(), plain_errors(target), open_immutable(target) as theirs:
        same_store = identity_of(theirs) == identity_of(store.connection)
        contained = _is_contained(theirs, store.connection)
    if not same_store:
        raise StoreError(f"{target} is another store, not a copy of {store.path}, and was left untouched: name another")
    if not contained:
        raise StoreError(f"{target} has history that {store.path} lacks, and was left untouched: name another file")


def copy(store: Store, target: Path) -> None:
    """Write a consistent copy to a new or empty file, while other processes go on writing.

    The copy is not in WAL mode, so it needs no side files and a read-only folder can serve it. Raises OSError if the
    copy can't be written, since that is no fault of the store's.
    """
    with store.reading():
        try:
            with closing(sqlite3.connect(target)) as destination:
                destination.execute("PRAGMA journal_mode = OFF")  # a copy that is cut short is thrown away
                store.copy_to(destination)
                destination.execute("PRAGMA locking_mode = EXCLUSIVE")  # so that leaving WAL mode makes no `-shm` file
                destination.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_FULL or error.sqlite_errorcode in _WRITE_ERRORS:
                raise OSError(f"the disk that it is on is full or failing ({error}): make space there") from error
            raise


def first_fault(copied: Path, store: Store) -> Fault | None:
    """Check a new copy of the store as `verify` would, and return the first fault in it.

    The checks know only today's format, so a copy of an earlier one is checked through a temporary copy of its own.
    """
    with ExitStack() as stack:
        checked = Store(stack.enter_context(open_immutable(copied)), store.path, store.clock)
        checked.execute("PRAGMA temp_store = MEMORY")
        if has_old_format(checked):
            migrated = stack.enter_context(closing(temporary_copy(checked, NOTHING_DERIVED)))
            checked = Store(migrated, store.path, store.clock)
        return next(stack.enter_context(closing(verify.faults(checked))), None)
