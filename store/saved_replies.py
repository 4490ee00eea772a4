"""The saved replies that a store has imported."""

from typing import NamedTuple

from store.database import Store


class Imported(NamedTuple):
    imported_pass: str
    path: str
    fetched_at: str
    hash: str


def of_partition(store: Store, source: str, ref: str) -> list[Imported]:
    """Return a partition's saved replies in the order of their import, pruned or not, without borrowed definitions."""
    rows = store.execute(
        "SELECT r.imported_pass, s.path, r.fetched_at, s.hash FROM partitions p"
        " CROSS JOIN reads r ON r.partition_id = p.id CROSS JOIN set_replies s ON s.reply_set_id = r.reply_set_id"
        " WHERE p.source = ? AND p.ref = ? AND r.extent = 'saved' AND s.url LIKE 'saved:%' ORDER BY r.id",
        (source, ref),
    )
    return [Imported(*row) for row in rows]
