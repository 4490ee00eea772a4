"""Loading the versions from which the history of a source's measurements is worked out."""

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import NamedTuple

from store.database import Store, to_json
from store.versions import SELECT, Version, version_from_row

# CROSS JOIN and +c.commit_id: start from the partitions' records, and find each one's versions by its key.
_LIVES = """
FROM json_each(:partitions) j CROSS JOIN partitions p ON p.id = j.value CROSS JOIN records r ON r.partition_id = p.id
CROSS JOIN change_log c ON c.key = r.key WHERE +c.commit_id <= :upto AND (:every OR EXISTS (
    SELECT 1 FROM change_log other WHERE other.key = r.key AND other.kind NOT IN ('added', 'annotated')))
ORDER BY c.key, c.id
"""


def lives(store: Store, partitions: Collection[int], upto: int, *, every: bool) -> dict[str, list[Version]]:
    """Return each record's versions up to a commit, oldest first, by key.

    Unless `every` is set, a record is left out if no change to it has ever been applied or held.
    """
    named = {"partitions": to_json(list(partitions)), "upto": upto, "names": upto, "every": every}
    versions = map(version_from_row, store.execute(f"{SELECT} {_LIVES}", named))
    return {key: list(life) for key, life in groupby(versions, lambda version: version.record.key)}


def has_removals(store: Store, partitions: Collection[int]) -> bool:
    """Tell whether the removal of any of these partitions' records has ever been applied or held."""
    query = (
        "SELECT 1 FROM json_each(?) j CROSS JOIN records r ON r.partition_id = j.value"
        " CROSS JOIN change_log c ON c.key = r.key WHERE c.kind = 'removed' LIMIT 1"
    )
    return bool(store.value(query, (to_json(list(partitions)),)))


class HeldEdit(NamedTuple):
    reply_set: int
    opened: int
    """The commit that opened its hold."""


def held_edits(store: Store, partitions: Collection[int]) -> dict[tuple[str, int], HeldEdit]:
    """Return the edits of holds that were approved or replaced, by record key and the commit that closed the hold."""
    # +c.commit_id: use the index of holds, since every hold's changes have no commit.
    rows = store.execute(
        "SELECT c.key, h.closed_commit_id, c.reply_set_id, h.opened_commit_id FROM holds h"
        " CROSS JOIN change_log c ON c.hold_id = h.id WHERE h.partition_id IN (SELECT value FROM json_each(?))"
        " AND h.state IN ('approved', 'replaced') AND +c.commit_id IS NULL AND c.kind IN ('changed', 'restored')",
        (to_json(list(partitions)),),
    )
    return {(key, closed): HeldEdit(reply_set, opened) for key, closed, reply_set, opened in rows}


def runs_of(store: Store, commits: Iterable[int]) -> dict[int, tuple[int, str]]:
    """Return the run and the time of each of these commits."""
    query = "SELECT id, run_id, at FROM commits WHERE id IN (SELECT value FROM json_each(?))"
    return {commit: (run, at) for commit, run, at in store.execute(query, (to_json(list(commits)),))}


def opening_commit(store: Store, hold: int) -> int:
    return int(store.value("SELECT opened_commit_id FROM holds WHERE id = ?", (hold,)))
