"""Finding the results that a source measured again, each with the measurement that came before it."""

from collections.abc import Collection
from itertools import groupby, pairwise
from typing import NamedTuple

from store import history
from store.database import Store, to_json
from store.versions import SELECT, Version, version_from_row

_VERSIONS = """
FROM json_each(:partitions) j CROSS JOIN partitions p ON p.id = j.value CROSS JOIN records r ON r.partition_id = p.id
CROSS JOIN change_log c ON c.key = r.key WHERE +c.commit_id <= :upto AND c.value IS NOT NULL AND c.state = 'active'
AND c.retraction IS NULL
"""
_HAS_TIME_IN_KEY = "substr(c.key, -length(c.observed_at) - 1) = '/' || c.observed_at"


class Remeasurement(NamedTuple):
    old: Version
    new: Version
    run: int
    at: str
    """The run and the time at which the store came to have both."""


def _select(store: Store, where: str, partitions: Collection[int], upto: int) -> list[Version]:
    named = {"partitions": to_json(list(partitions)), "upto": upto, "names": upto}
    return [version_from_row(row) for row in store.execute(f"{SELECT} {_VERSIONS} AND {where}", named)]


def _replaced(store: Store, partitions: Collection[int], upto: int) -> list[tuple[Version, Version]]:
    """Pair each version in which the source gave a record a new value or time with the version before it."""
    newer = _select(
        store,
        "c.kind IN ('changed', 'restored') AND c.origin = 'source' AND NOT c.detail_only AND EXISTS ("
        " SELECT 1 FROM change_log old WHERE old.id = c.previous_id AND old.value IS NOT NULL"
        " AND (old.value != c.value OR old.observed_at != c.observed_at))",
        partitions,
        upto,
    )
    return [(history.version(store, version.previous_id or 0, upto), version) for version in newer]


def _kept_side_by_side(store: Store, partitions: Collection[int], upto: int) -> list[tuple[Version, Version]]:
    """Pair the records whose keys differ only in the time at their end. A source that keeps every timing has these."""
    current = "NOT EXISTS (SELECT 1 FROM change_log later WHERE later.previous_id = c.id AND later.commit_id <= :upto)"
    versions = _select(store, f"{_HAS_TIME_IN_KEY} AND {current} ORDER BY +c.key", partitions, upto)
    series = groupby(versions, lambda version: version.record.key.rpartition("/")[0])
    return [pair for _, timings in series for pair in pairwise(timings)]


def in_partitions(store: Store, partitions: Collection[int], upto: int) -> list[Remeasurement]:
    """Return what had been measured again by commit `upto`, oldest first. Held changes are not included."""
    first = "SELECT min(commit_id) FROM change_log WHERE key IN (?, ?) GROUP BY key ORDER BY 1 DESC"
    dated = [(new.commit_id, old, new) for old, new in _replaced(store, partitions, upto)]
    for old, new in _kept_side_by_side(store, partitions, upto):
        dated.append((store.value(first, (old.record.key, new.record.key)), old, new))
    rows = store.execute(
        "SELECT id, run_id, at FROM commits WHERE id IN (SELECT value FROM json_each(?))",
        (to_json([commit for commit, _, _ in dated]),),
    )
    runs = {commit: (run, at) for commit, run, at in rows}
    return [Remeasurement(old, new, *runs[commit]) for commit, old, new in sorted(dated, key=lambda each: each[0] or 0)]
