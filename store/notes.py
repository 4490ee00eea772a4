"""Operators' notes on records."""

from typing import NamedTuple

from manifests.canonical import Json
from store.database import Store
from store.ledger import new_commit


def add(store: Store, key: str, actor: str, text: str) -> None:
    store.execute("INSERT INTO note_log VALUES (NULL, ?, ?, ?, ?)", (new_commit(store, None), key, actor, text))


class Note(NamedTuple):
    commit: int
    at: str
    key: str
    actor: str
    text: str


def every(store: Store) -> list[Note]:
    """Return all notes, oldest first."""
    query = (
        "SELECT m.id, m.at, n.key, n.actor, n.text FROM note_log n JOIN commits m ON m.id = n.commit_id ORDER BY n.id"
    )
    return [Note(*row) for row in store.execute(query)]


def of_record(store: Store, key: str, upto: int) -> list[Json]:
    return store.dicts(
        "SELECT m.at, n.actor, n.text FROM note_log n JOIN commits m ON m.id = n.commit_id"
        " WHERE n.key = ? AND n.commit_id <= ? ORDER BY n.id",
        (key, upto),
    )
