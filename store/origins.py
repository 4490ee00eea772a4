"""Tracing a change back to the read that first showed it, and so to its git commit and date."""

from collections.abc import Collection
from typing import NamedTuple

from manifests.source import COMMIT_PASS
from store import reads
from store.database import Store, to_json


class Origin(NamedTuple):
    """A read. One that the store made itself has no revision and no time here."""

    read: int
    revision: str | None
    at: str | None


_UNKNOWN = Origin(0, None, None)

_FIRST_OF_ITS_REPEATS = """
WITH ours AS NOT MATERIALIZED (SELECT * FROM reads WHERE partition_id = :partition AND commit_id <= :upto),
    last AS (SELECT max(id) FROM ours WHERE reply_set_id = :set),
    other AS (SELECT max(id) AS id FROM ours
        WHERE id < (SELECT * FROM last) AND reply_set_id != :set AND result != 'failed')
SELECT id, imported_pass, placed_at FROM ours WHERE reply_set_id = :set AND id > coalesce((SELECT id FROM other), 0)
ORDER BY (imported_pass LIKE :git) IS NOT TRUE, id LIMIT 1
"""


def _origin(store: Store, query: str, **parameters: int | str) -> Origin:
    for read, name, at in store.execute(query, parameters).fetchall():
        is_git = name is not None and name.startswith(COMMIT_PASS)
        return Origin(read, name.removeprefix(COMMIT_PASS) if is_git else None, at if name else None)
    return _UNKNOWN


def of_replies(store: Store, partition: int, reply_set: int, upto: int) -> Origin:
    """Return the read with which a partition last came to have these replies, by the store's commit `upto`.

    Given a version's replies and commit, this is where it came from, even if a later run approved it.
    """
    parameters = {"partition": partition, "set": reply_set, "upto": upto}
    return _origin(store, _FIRST_OF_ITS_REPEATS, git=f"{COMMIT_PASS}%", **parameters)


def of_commit(store: Store, partition: int, commit: int) -> Origin:
    """Return the read that one of the store's commits applied or approved, if it was a single read."""
    query = (
        "SELECT id, imported_pass, placed_at FROM (SELECT * FROM reads WHERE partition_id = :partition"
        " AND commit_id <= :commit AND held IS NOT NULL ORDER BY id DESC LIMIT 1) WHERE merged_in IS NULL"
        " AND (SELECT mode FROM runs JOIN commits m ON run_id = runs.id WHERE m.id = :commit) IN ('import', 'approve')"
    )
    return _origin(store, query, partition=partition, commit=commit)


def imported_late(store: Store, partitions: Collection[int], upto: int) -> dict[int, int]:
    """Find the reads that an import applied all at once, long after they were made. Return each one's run, by id."""
    # CROSS JOIN: start from these partitions' reads.
    rows = store.execute(
        "SELECT r.id, runs.id FROM json_each(?) p CROSS JOIN reads r ON r.partition_id = p.value"
        " CROSS JOIN commits m ON m.id = r.merged_in CROSS JOIN runs ON runs.id = m.run_id"
        " WHERE r.merged_in <= ? AND runs.mode = 'import' AND r.placed_at < runs.started_at",
        (to_json(list(partitions)), upto),
    )
    return dict(rows)


def has_steps_to_rebuild(store: Store, partitions: Collection[int], upto: int) -> bool:
    """Tell whether a rebuild would give steps of these partitions' history that an import has merged into one."""
    late = imported_late(store, partitions, upto)
    return bool(late and late.keys() - reads.merged_under_a_hold(store).keys())
