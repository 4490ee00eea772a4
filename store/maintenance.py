"""Copying a store, and dropping the raw replies that nothing rests on."""

import sqlite3
from contextlib import closing
from pathlib import Path

from store.database import Store, check_is_ours, plain_errors, to_json
from store.errors import StoreError

_PRUNABLE = """
WITH kept (id) AS (
    SELECT c.reply_set_id FROM records r JOIN change_log c ON c.id = r.change_id
    UNION SELECT reply_set_id FROM holds WHERE state = 'open'
    UNION SELECT c.reply_set_id FROM holds h JOIN change_log c ON c.hold_id = h.id WHERE h.state = 'open'
    UNION SELECT reply_set_id FROM partitions
    UNION SELECT max(id) FROM reply_sets WHERE partition_id IS NULL GROUP BY source
    UNION SELECT id FROM reply_sets WHERE fetched_at >= ?
    -- A record that was only annotated, retracted or removed since still rests on what made its manifest.
    UNION SELECT c.reply_set_id FROM records r JOIN change_log now ON now.id = r.change_id
        JOIN change_log c ON c.key = r.key AND c.digest = now.digest AND c.commit_id IS NOT NULL
)
SELECT hash, length(body) FROM replies WHERE body IS NOT NULL AND hash NOT IN (
    SELECT hash FROM set_replies WHERE reply_set_id IN kept AND hash IS NOT NULL)
"""


def check_replaceable(target: Path) -> None:
    """A backup may replace only a store, and none that has writes outstanding."""
    try:
        check_is_ours(target)
    except StoreError:
        raise StoreError(
            f"{target} exists and is not an ingest store, so it was left untouched: name another"
        ) from None
    log = Path(f"{target}-wal")
    if log.exists() and log.stat().st_size:  # it would be played over the new copy
        raise StoreError(f"{target} is in use, or was not closed ({log.name} is there): name another file")


def copy(store: Store, target: Path) -> None:
    """Write a consistent copy to a new or empty file, while other processes go on writing."""
    with plain_errors(target), closing(sqlite3.connect(target)) as destination:
        store.connection.backup(destination)


def prune(store: Store, fetched_before: str, *, dry_run: bool) -> tuple[int, int]:
    """Returns how many replies went, and their stored bytes. Their hashes stay, for the history."""
    with store.reading() if dry_run else store.writing(durable=True):
        rows = store.execute(_PRUNABLE, (fetched_before,)).fetchall()
        if not dry_run:
            hashes = to_json([hash_ for hash_, _ in rows])
            store.execute("UPDATE replies SET body = NULL WHERE hash IN (SELECT value FROM json_each(?))", (hashes,))
    if rows and not dry_run:
        store.connection.executescript("PRAGMA incremental_vacuum")
    return len(rows), sum(size for _, size in rows)
