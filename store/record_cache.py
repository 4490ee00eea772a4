"""Loading the same partitions again and again, as an import or a rebuild does."""

from store import ledger, records
from store.database import LATEST, Store
from store.versions import Version

_MOST_RECORDS = 40_000
# CROSS JOIN: start from the few recent commits and names, and not from the partition's records.
_CHANGED_SINCE = """
SELECT c.key FROM commits m CROSS JOIN change_log c ON c.commit_id = m.id
WHERE m.id >= :since AND m.partition_id = :partition
UNION
SELECT c.key FROM author_log a CROSS JOIN change_log c ON c.author_id = a.author_id
CROSS JOIN records r ON r.key = c.key
WHERE a.commit_id >= :since AND r.partition_id = :partition
"""


class RecordCache:
    """Keeps partitions' records in memory, so that a long history doesn't parse them all again for every read.

    Don't load a partition while it has uncommitted versions: a rollback would leave them in the cache.
    """

    def __init__(self, store: Store) -> None:
        self.store, self._size = store, 0
        self._loaded: dict[int, tuple[int, dict[str, Version]]] = {}
        """By partition, the commit at which it was last loaded, and its records then."""

    def of_partition(self, partition: int) -> dict[str, Version]:
        """Return a partition's current records by key. They must not be altered."""
        loaded_at, old = self._loaded.pop(partition, (0, {}))
        found = self._refreshed(partition, old, loaded_at) if old else records.of_partition(self.store, partition)
        self._size -= len(old)
        if self._size + len(found) <= _MOST_RECORDS:
            self._size += len(found)
            self._loaded[partition] = ledger.last_commit(self.store), found
        return found

    def _refreshed(self, partition: int, old: dict[str, Version], loaded_at: int) -> dict[str, Version]:
        """Load only the records that are new, or whose version or author's name has changed."""
        named = {"partition": partition, "since": loaded_at}
        if self.store.value("SELECT 1 FROM move_log WHERE commit_id >= :since", named):
            return records.of_partition(self.store, partition)
        stale = [key for (key,) in self.store.execute(_CHANGED_SINCE, named)]
        found = old | records.with_keys(self.store, stale, LATEST)
        return found if len(found) == len(old) else dict(sorted(found.items()))
