"""Finding the results that a source measured again, each with the measurement that came before it."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable
from itertools import pairwise
from typing import NamedTuple

from manifests.record import Record
from store import history
from store.database import Store, to_json
from store.versions import SELECT, Version, version_from_row

# CROSS JOIN and +c.commit_id: start from the partitions, and reach the versions by key.
_VERSIONS = """
FROM json_each(:partitions) j CROSS JOIN partitions p ON p.id = j.value CROSS JOIN records r ON r.partition_id = p.id
CROSS JOIN change_log c ON c.key = r.key WHERE +c.commit_id <= :upto AND c.value IS NOT NULL AND c.state = 'active'
AND c.retraction IS NULL
"""
_IS_CURRENT = "NOT EXISTS (SELECT 1 FROM change_log later WHERE later.previous_id = c.id AND later.commit_id <= :upto)"

Series = Callable[[Record], Hashable]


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


def _kept_side_by_side(versions: list[Version], series: Series) -> list[tuple[Version, Version]]:
    """Pair each timing with the one before it in its series."""
    by_series = defaultdict(list)
    for version in sorted(versions, key=lambda version: version.record.observed_at):
        by_series[series(version.record)].append(version)
    return [pair for timings in by_series.values() for pair in pairwise(timings)]


def in_partitions(store: Store, partitions: Collection[int], upto: int, series: Series | None) -> list[Remeasurement]:
    """Return what had been measured again by commit `upto`, oldest first. Held changes are not included.

    `series` is for a source that keeps every timing as a record of its own, and says which are of the same thing.
    """
    first = "SELECT min(commit_id) FROM change_log WHERE key IN (?, ?) GROUP BY key ORDER BY 1 DESC"
    dated = [(new.commit_id, old, new) for old, new in _replaced(store, partitions, upto)]
    for old, new in _kept_side_by_side(_select(store, _IS_CURRENT, partitions, upto), series) if series else ():
        dated.append((store.value(first, (old.record.key, new.record.key)), old, new))
    rows = store.execute(
        "SELECT id, run_id, at FROM commits WHERE id IN (SELECT value FROM json_each(?))",
        (to_json([commit for commit, _, _ in dated]),),
    )
    runs = {commit: (run, at) for commit, run, at in rows}
    return [Remeasurement(old, new, *runs[commit]) for commit, old, new in sorted(dated, key=lambda each: each[0] or 0)]
