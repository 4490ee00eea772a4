"""Copying a store, and dropping the raw replies that nothing rests on."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from store import ledger, reads, verify
from store.connecting import check_is_ours, exists, glancing
from store.database import Store, plain_errors, side_files, to_json
from store.errors import StoreError
from store.identity import identity_of, mark_of_commit
from store.timeline import Timeline
from store.verify import Fault

_WRITE_ERRORS = (sqlite3.SQLITE_IOERR_WRITE, sqlite3.SQLITE_IOERR_FSYNC, sqlite3.SQLITE_IOERR_TRUNCATE)
_PRUNABLE = """
WITH kept (id) AS (
    SELECT value FROM json_each(?)
    UNION SELECT c.reply_set_id FROM records r JOIN change_log c ON c.id = r.change_id
    UNION SELECT reply_set_id FROM holds WHERE state = 'open'
    UNION SELECT c.reply_set_id FROM holds h JOIN change_log c ON c.hold_id = h.id WHERE h.state = 'open'
    UNION SELECT reply_set_id FROM statements
    UNION SELECT reply_set_id FROM partitions
    UNION SELECT id FROM reply_sets WHERE NOT understood
    -- A record that was only annotated, retracted or removed since still rests on what made its manifest.
    UNION SELECT c.reply_set_id FROM records r JOIN change_log now ON now.id = r.change_id
        JOIN change_log c ON c.key = r.key AND c.digest = now.digest AND c.commit_id IS NOT NULL
), needed (hash) AS (
    SELECT hash FROM set_replies WHERE reply_set_id IN kept AND hash IS NOT NULL
)
SELECT hash, length(body) FROM replies WHERE body IS NOT NULL AND hash NOT IN needed
    AND hash NOT IN (SELECT base FROM replies WHERE hash IN needed AND base IS NOT NULL AND body IS NOT NULL)
"""


def _is_contained(theirs: sqlite3.Connection, ours: sqlite3.Connection) -> bool:
    """Check whether our history begins with all of theirs.

    Commits from before format 3 can have the same mark in two histories, so the replies are compared as well.
    """
    (last,) = theirs.execute("SELECT coalesce(max(id), 0) FROM commits").fetchone()
    replies = "SELECT id, fingerprint FROM reply_sets"
    same_commit = mark_of_commit(theirs, last) == mark_of_commit(ours, last)
    return same_commit and set(theirs.execute(replies)) <= set(ours.execute(replies))


def check_replaceable(store: Store, target: Path) -> None:
    """A backup replaces only an earlier copy of this store, whose history this one contains."""
    if not exists(target):
        return
    try:
        check_is_ours(target)
    except StoreError:
        raise StoreError(
            f"{target} exists and is not an ingest store, so it was left untouched: name another"
        ) from None
    log = side_files(target)[0]
    if log.exists() and log.stat().st_size:  # it would be played over the new copy
        raise StoreError(f"{target} is in use, or was not closed ({log.name} is there): name another file")
    with plain_errors(target), glancing(target) as theirs:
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
                store.connection.backup(destination)
                destination.execute("PRAGMA journal_mode = DELETE")
        except sqlite3.Error as error:
            if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_FULL or error.sqlite_errorcode in _WRITE_ERRORS:
                raise OSError(f"the disk that it is on is full or failing ({error}): make space there") from error
            raise


def first_fault(copied: Path, store: Store) -> Fault | None:
    """Check a new copy of the store as `verify` would, and return the first fault in it."""
    with glancing(copied) as connection, closing(verify.faults(Store(connection, store.path, store.clock))) as faults:
        return next(faults, None)


class Pruned(NamedTuple):
    replies: int
    size: int
    """Their stored bytes."""
    not_understood: int
    """The old reads that were kept because the adapter could not use all of them."""


def _sets_to_keep(store: Store, fetched_before: str) -> tuple[set[int], int]:
    """Return the ids of reply sets that must not be pruned, and the number of old sets that were not understood.

    The ids are those of recent reads, of reads not yet applied, and of each partition's last usable read.
    """
    timeline, kept, not_understood = Timeline(store), set(), 0
    for source in ledger.sources(store):
        every = reads.of_source(timeline, source)
        kept |= {read.reply_set for read in every if read.placed_at >= fetched_before or read.result == "pending"}
        usable = (read for read in every if read.result in ("whole", "partial") and read.extent != "vanished")
        kept |= set({read.partition_id: read.reply_set for read in usable}.values())
        not_understood += len({r.reply_set for r in every if not r.understood and r.placed_at < fetched_before})
    return kept, not_understood


def prune(store: Store, fetched_before: str, *, dry_run: bool) -> Pruned:
    """Drop the bodies of old replies that nothing depends on. Their hashes stay, since the history refers to them."""
    with store.reading() if dry_run else store.writing(durable=True):
        kept, not_understood = _sets_to_keep(store, fetched_before)
        rows = store.execute(_PRUNABLE, (to_json(list(kept)),)).fetchall()
        if not dry_run:
            hashes = to_json([hash_ for hash_, _ in rows])
            store.execute("UPDATE replies SET body = NULL WHERE hash IN (SELECT value FROM json_each(?))", (hashes,))
    if rows and not dry_run:
        store.connection.executescript("PRAGMA incremental_vacuum")
    return Pruned(len(rows), sum(size for _, size in rows), not_understood)
