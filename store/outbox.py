"""The queue of notifications that have yet to be delivered. The webhook's address is never stored."""

from typing import NamedTuple

from store.database import Store

_MOST = 100


def add(store: Store, run: int, message: str) -> None:
    store.execute("INSERT OR REPLACE INTO outbox VALUES (?, ?)", (run, message))
    store.execute(
        "DELETE FROM outbox WHERE run_id NOT IN (SELECT run_id FROM outbox ORDER BY 1 DESC LIMIT ?)", (_MOST,)
    )


def waiting(store: Store) -> list[tuple[int, str]]:
    """Return the run and message of each queued notification, oldest first."""
    return store.execute("SELECT run_id, message FROM outbox ORDER BY run_id").fetchall()


def count(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM outbox"))


def remove(store: Store, run: int) -> None:
    store.execute("DELETE FROM outbox WHERE run_id = ?", (run,))


class Refusal(NamedTuple):
    """A message that was dropped. `status` is None if the webhook gave no HTTP status."""

    status: int | None
    at: str


def not_before(store: Store) -> float:
    """Return the Unix time before which nothing may be sent."""
    return float(store.value("SELECT not_before FROM webhook"))


def set_not_before(store: Store, time: float) -> None:
    store.execute("UPDATE webhook SET not_before = ?", (time,))


def refusal(store: Store) -> Refusal | None:
    """Return the status and time of the webhook's last refusal, or None if there was none since the last delivery."""
    status, at = store.execute("SELECT refused_status, refused_at FROM webhook").fetchall()[0]
    return Refusal(status, at) if at else None


def set_refusal(store: Store, refused: Refusal | None) -> None:
    store.execute("UPDATE webhook SET refused_status = ?, refused_at = ?", refused or (None, None))
