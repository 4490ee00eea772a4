"""The queries that tell how old a catalog's results are."""

from collections.abc import Iterable

from store.database import Store, to_json


def keys_in(store: Store, partitions: Iterable[int]) -> list[tuple[int, str]]:
    """Return the partition and the key of each record in these partitions."""
    query = "SELECT partition_id, key FROM records WHERE partition_id IN (SELECT value FROM json_each(?))"
    return store.execute(query, (to_json(list(partitions)),)).fetchall()


def first_key_after(store: Store, source: str, after: str) -> str | None:
    key: str | None = store.value("SELECT min(key) FROM records WHERE key > ? AND key < ? || '0'", (after, source))
    return key


def newest_run(store: Store, start: str, upto: int) -> str | None:
    """Return when the newest active run whose key has this start was made or, if none is active, the newest of all."""
    # +commit_id: search by key, since nearly every version is early enough.
    found: str | None = store.value(
        "SELECT coalesce(max(observed_at) FILTER (WHERE state = 'active'), max(observed_at)) FROM ("
        "  SELECT observed_at, state, max(commit_id) FROM change_log"
        "  WHERE key BETWEEN :start AND :start || char(1114111) AND +commit_id <= :upto GROUP BY key)",
        {"start": start, "upto": upto},
    )
    return found


def listings_behind(store: Store, source: str, partitions: Iterable[int], upto: int) -> set[int | None]:
    """Return the reply sets of the listings that these partitions were last read from. None stands for a lost one."""
    usable = "commit_id <= :upto AND result IN ('whole', 'partial') AND extent != 'stale' AND NOT behind"
    # CROSS JOIN: start from each partition, and walk back through the listings by their index of times.
    rows = store.execute(
        "SELECT DISTINCT (SELECT l.reply_set_id FROM reads l CROSS JOIN reply_sets s ON s.id = l.reply_set_id"
        "   WHERE l.partition_id IS NULL AND s.source = :source AND l.fetched_at <= r.fetched_at"
        "   AND l.result != 'failed' AND l.commit_id <= :upto ORDER BY l.fetched_at DESC, l.id DESC LIMIT 1)"
        " FROM json_each(:ids) j CROSS JOIN reads r"
        f" ON r.id = (SELECT max(id) FROM reads WHERE partition_id = j.value AND {usable})",
        {"source": source, "ids": to_json(list(partitions)), "upto": upto},
    )
    return {reply_set for (reply_set,) in rows}
