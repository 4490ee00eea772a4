"""Telling a store and its backups apart from other stores."""

import hashlib
import os
import sqlite3


def derived_identity(db: sqlite3.Connection) -> str:
    """Make an identity for a store of format 1, which recorded none.

    It is a hash of the first run, so a store and its backups get the same one. With no run, it is random.
    """
    first = db.execute("SELECT source, mode, started_at FROM runs ORDER BY id LIMIT 1").fetchone()
    return hashlib.sha256(" ".join(first).encode()).hexdigest()[:32] if first else os.urandom(16).hex()


def identity_of(db: sqlite3.Connection) -> str:
    """Return the id that a store shares with its backups. This works on a store of any format."""
    if db.execute("PRAGMA user_version").fetchone()[0] == 1:
        return derived_identity(db)
    return str(db.execute("SELECT id FROM identity").fetchone()[0])


def mark_of_commit(db: sqlite3.Connection, commit: int) -> str | None:
    """Return what tells this commit from one with the same id in another history, or None if there is no such commit.

    A restored backup goes on to reuse ids, and an import can repeat times too, so each commit has a random number.
    One that was made before format 3 has only its time. This works on a store of any format.
    """
    rows = db.execute("SELECT * FROM commits WHERE id = ?", (commit,)).fetchall()
    if not rows:
        return None
    _, _, _, at, *nonce = rows[0]
    return f"{at} {nonce[0]}" if nonce and nonce[0] is not None else str(at)
