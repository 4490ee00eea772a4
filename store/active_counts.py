"""How many active records each benchmark has on each GPU and stack. The current counts are kept in a table."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

import orjson

from store.database import LATEST, Store, to_json

# CROSS JOIN: start from the records, so that only one version of each is read.
_COUNTED = """
SELECT {partition} AS owner, c.benchmark_id, c.gpu, c.stack, count(*),
    json_group_array(DISTINCT coalesce(c.author_id, c.author_name))
FROM records r CROSS JOIN change_log c ON c.id = {version}
WHERE c.state = 'active' AND c.retraction IS NULL AND {where} GROUP BY 1, 2, 3, 4
"""
_VERSION_THEN = "(SELECT id FROM change_log WHERE key = r.key AND commit_id <= :upto ORDER BY commit_id DESC, id DESC)"
_PARTITION_THEN = """coalesce(
    (SELECT left_partition_id FROM move_log WHERE key = r.key AND commit_id > :upto ORDER BY commit_id),
    r.partition_id)"""


def _counted_now(where: str) -> str:
    return _COUNTED.format(partition="r.partition_id", version="r.change_id", where=where)


PARTITIONS_MISCOUNTED = f"""
WITH recounted (partition_id, benchmark_id, gpu, stack, records, authors) AS ({_counted_now("1")})
SELECT partition_id FROM (SELECT * FROM recounted UNION ALL SELECT * FROM active_counts)
GROUP BY partition_id, benchmark_id, gpu, stack, records, json_array_length(authors) HAVING count(*) != 2
"""


def recount(store: Store, partition: int) -> None:
    """Recompute a partition's counts. Call this after any change to its records."""
    named = {"id": partition}
    store.execute("DELETE FROM active_counts WHERE partition_id = :id", named)
    store.execute(f"INSERT INTO active_counts {_counted_now('r.partition_id = :id')}", named)
    store.execute(
        "UPDATE partitions SET active = (SELECT coalesce(sum(records), 0) FROM active_counts WHERE partition_id = :id)"
        " WHERE id = :id",
        named,
    )


class Count(NamedTuple):
    gpu: str
    stack: str
    records: int
    authors_json: str

    @property
    def authors(self) -> list[str | None]:
        return list(orjson.loads(self.authors_json))


def of_partitions(store: Store, partitions: Collection[int], upto: int) -> dict[tuple[int, str], list[Count]]:
    """Return the counts as of commit `upto`, keyed by partition and benchmark id."""
    wanted = "IN (SELECT value FROM json_each(:ids))"
    query = f"SELECT * FROM active_counts WHERE partition_id {wanted}"
    if upto != LATEST:
        query = _COUNTED.format(partition=_PARTITION_THEN, version=_VERSION_THEN, where=f"owner {wanted}")
    found = defaultdict(list)
    for row in store.execute(query, {"ids": to_json(list(partitions)), "upto": upto}):
        found[row[:2]].append(Count._make(row[2:]))
    return found
