"""The queries that tell how old a catalog's results are."""

from collections.abc import Iterable

from store.database import Store, to_json

_ORIGIN = "substr(r.key, length(:source) + 2, instr(substr(r.key, length(:source) + 2), '/') - 1)"


def origins(store: Store, source: str, keys: Iterable[str], partitions: Iterable[int]) -> list[tuple[int, str]]:
    """Return each partition and original source of the catalog's records that have these keys or partitions."""
    rows = store.execute(
        f"SELECT DISTINCT r.partition_id, {_ORIGIN} FROM records r"
        " WHERE (r.key IN (SELECT value FROM json_each(:keys)) OR r.partition_id IN (SELECT p.id"
        "   FROM json_each(:partitions) j CROSS JOIN partitions p ON p.id = j.value WHERE p.source = :source))",
        {"source": source, "keys": to_json(list(keys)), "partitions": to_json(list(partitions))},
    )
    return rows.fetchall()


def newest_run(store: Store, source: str, origin: str, upto: int) -> str | None:
    """Return when the newest active run from an original source was made or, if none is active, the newest of all."""
    found: str | None = store.value(
        "SELECT coalesce(max(observed_at) FILTER (WHERE state = 'active'), max(observed_at)) FROM ("
        "  SELECT observed_at, state, max(commit_id) FROM change_log"
        "  WHERE key BETWEEN :start || '/' AND :start || '0' AND +commit_id <= :upto GROUP BY key)",
        {"start": f"{source}/{origin}", "upto": upto},
    )
    return found


def listings_behind(store: Store, source: str, partitions: Iterable[int], upto: int) -> set[int | None]:
    """Return the reply sets of the listings that these partitions were last read from. None stands for a lost one."""
    usable = "commit_id <= :upto AND result IN ('whole', 'partial') AND extent != 'stale' AND NOT behind"
    rows = store.execute(
        "SELECT DISTINCT (SELECT l.reply_set_id FROM reads l CROSS JOIN reply_sets s ON s.id = l.reply_set_id"
        "   WHERE l.partition_id IS NULL AND s.source = :source AND l.fetched_at <= r.fetched_at"
        "   AND l.result != 'failed' AND l.commit_id <= :upto ORDER BY l.fetched_at DESC, l.id DESC LIMIT 1)"
        " FROM json_each(:ids) j CROSS JOIN reads r"
        f" ON r.id = (SELECT max(id) FROM reads WHERE partition_id = j.value AND {usable})",
        {"source": source, "ids": to_json(list(partitions)), "upto": upto},
    )
    return {reply_set for (reply_set,) in rows}
