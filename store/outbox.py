"""Notifications that have yet to be delivered. Where they go is never stored."""

from store.database import Store

_MOST = 100


def add(store: Store, run: int, message: str) -> None:
    store.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?)", (run, message))
    store.execute(
        "DELETE FROM outbox WHERE run_id NOT IN (SELECT run_id FROM outbox ORDER BY 1 DESC LIMIT ?)", (_MOST,)
    )


def waiting(store: Store) -> list[tuple[int, str]]:
    """Oldest first."""
    return store.execute("SELECT run_id, message FROM outbox ORDER BY run_id").fetchall()


def count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM outbox"))


def remove(store: Store, run: int) -> None:
    store.execute("DELETE FROM outbox WHERE run_id = ?", (run,))
