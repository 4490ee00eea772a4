"""Finding the records that may have changed since a commit, at a cost that doesn't grow with the store."""

from store.database import Store

_CHANGED = """
SELECT key FROM change_log WHERE commit_id > :after
UNION ALL SELECT key FROM move_log INDEXED BY moves_by_commit WHERE commit_id > :after
UNION ALL SELECT c.key FROM author_log a INDEXED BY authors_by_commit
    CROSS JOIN change_log c ON c.author_id = a.author_id AND c.key BETWEEN a.source || '/' AND a.source || '0'
    WHERE a.commit_id > :after
UNION ALL SELECT r.key FROM benchmark_log b INDEXED BY benchmarks_by_commit
    CROSS JOIN records r ON r.partition_id = b.partition_id
    WHERE b.commit_id > :after AND (b.collections, b.tags) IS NOT (SELECT collections, tags FROM benchmark_log
        WHERE (partition_id, benchmark_id) = (b.partition_id, b.benchmark_id) AND commit_id <= :after
        ORDER BY commit_id DESC LIMIT 1)
"""


def keys_changed_since(store: Store, commit: int) -> list[str]:
    """Return the sorted keys of the records whose exported line may have changed after this commit."""
    return sorted({key for (key,) in store.execute(_CHANGED, {"after": commit})})


def last_lasting_commit(store: Store) -> int:
    """Return the id of the last commit that wrote to a partition, or 0 if there is none.

    Any later commit may still be deleted by `ledger.discard_run`.
    """
    return int(store.value("SELECT id FROM commits WHERE +partition_id IS NOT NULL ORDER BY id DESC LIMIT 1") or 0)
