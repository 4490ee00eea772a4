"""Telling one store, and its copies, from every other."""

import hashlib
import secrets
import sqlite3


def derived_identity(db: sqlite3.Connection) -> str:
    """Format 1 had none, so it is made from how the store began, which all of its backups share."""
    first = db.execute("SELECT source, mode, started_at FROM runs ORDER BY id LIMIT 1").fetchone()
    return hashlib.sha256(" ".join(first).encode()).hexdigest()[:32] if first else secrets.token_hex(16)


def identity_of(db: sqlite3.Connection) -> str:
    """Of a store in any format."""
    if db.execute("PRAGMA user_version").fetchone()[0] == 1:
        return derived_identity(db)
    return str(db.execute("SELECT id FROM identity").fetchone()[0])
