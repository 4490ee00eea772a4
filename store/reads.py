"""The log of reads: which replies each had, when it was made, and what its result was."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import orjson

from manifests.source import COMMIT_PASS, Extent, Read
from store.database import Store, to_json, typed
from store.timeline import Timeline

Result = Literal["pending", "whole", "partial", "failed"]


@dataclass(slots=True)
class StoredRead:
    id: int
    commit: int
    run: int
    partition_id: int | None
    reply_set: int
    extent: Extent
    result: Result
    fetched_at: str
    placed_at: str
    """The read's time in history, which differs from `fetched_at` only if a clock was wrong."""
    imported_pass: str | None
    held: bool | None
    understood: bool
    merged_in: int | None
    """The commit that applied it together with other reads, if it was not applied alone."""


class Freshness(NamedTuple):
    read_at: str | None
    """The time of the last read that did not fail."""
    whole: bool
    """Whether the last attempt was complete, with every reply and row usable."""


def add(store: Store, commit: int, read: Read, partition: int | None, reply_set: int) -> int:
    """Log a read, and return its id. Its result is `pending` until `conclude` is called."""
    cached = {reply.path: reply.age for reply in read.replies.values() if reply.age}
    ages = to_json(cached) if cached else None
    return store.insert(
        "INSERT INTO reads"
        " (commit_id, partition_id, reply_set_id, extent, result, fetched_at, placed_at, imported_pass, ages)"
        " VALUES (?, ?, ?, ?, 'pending', ?, ?, ?, ?)",
        (commit, partition, reply_set, read.extent, read.fetched_at, read.placed_at, read.imported_pass, ages),
    )


def ages(store: Store, read: int) -> dict[str, int]:
    """Return, by path, the seconds for which a cache had kept each of a read's replies that it served."""
    return dict(orjson.loads(store.value("SELECT ages FROM reads WHERE id = ?", (read,)) or "{}"))


def mark_judged(store: Store, read: int, *, held: bool, merged_in: int | None = None) -> None:
    """Record whether a read that was not applied alone counted as held, and which commit applied it."""
    store.execute("UPDATE reads SET held = ?, merged_in = coalesce(merged_in, ?) WHERE id = ?", (held, merged_in, read))


def merged_under_a_hold(store: Store) -> dict[int, int]:
    """Find the reads that were merged into a partition which had a rejected or undecided hold, or thereby got one.

    Return the run that merged each, by the read's id. Such a read can't be moved to its own time in history, because
    the operator decided on the net change.
    """
    rows = store.execute(
        "SELECT r.id, m.run_id FROM reads r JOIN commits m ON m.id = r.merged_in WHERE r.partition_id IN"
        " (SELECT partition_id FROM holds WHERE state != 'approved') AND EXISTS ("
        "   SELECT 1 FROM holds h JOIN commits opened ON opened.id = h.opened_commit_id"
        "   LEFT JOIN commits closed ON closed.id = h.closed_commit_id"
        "   WHERE h.partition_id = r.partition_id AND opened.run_id <= m.run_id AND h.state != 'approved'"
        "   AND (h.state IN ('open', 'rejected') OR closed.run_id > m.run_id))"
    )
    return dict(rows)


def runs_that_applied(store: Store, partition: int, passes: Collection[str]) -> set[int]:
    """Return the runs that applied a partition's reads from any of these imported passes."""
    rows = store.execute(
        "SELECT m.run_id FROM reads r JOIN commits m ON m.id = r.commit_id"
        " WHERE r.partition_id = ? AND r.imported_pass IN (SELECT value FROM json_each(?))",
        (partition, to_json(list(passes))),
    )
    return {run for (run,) in rows}


def revision_of(store: Store, partition: int, reply_set: int, upto: int) -> str | None:
    """Return the git commit from which a partition's replies were last imported by the store's commit `upto`, or None.

    Given a version's replies and commit, this is the git commit that it came from, even if a later run approved it.
    """
    name: str | None = store.value(
        "SELECT imported_pass FROM reads WHERE partition_id = ? AND reply_set_id = ? AND commit_id <= ?"
        " AND imported_pass LIKE ? ORDER BY id DESC LIMIT 1",
        (partition, reply_set, upto, f"{COMMIT_PASS}%"),
    )
    return name and name.removeprefix(COMMIT_PASS)


def conclude(
    store: Store, read: int, commit: int, result: Result, *, held: bool | None = None, behind: bool = False
) -> None:
    """Record a read's result, and attach the read to `commit`.

    The exception is a read that this store made itself and that the gate did not judge alone (`held` is None). It keeps
    its original commit, because that commit's run gives it its place in time. `behind` means that the store already had
    a later read of the partition.
    """
    store.execute(
        "UPDATE reads SET commit_id = iif(imported_pass IS NULL AND :held IS NULL, commit_id, :commit),"
        " result = :result, held = :held, behind = :behind WHERE id = :id",
        {"commit": commit, "result": result, "held": held, "behind": behind, "id": read},
    )


def _in_order(timeline: Timeline, where: str, **parameters: Any) -> list[StoredRead]:
    # CROSS JOIN: start from the reads, so that each one's commit and replies are found by id.
    rows = timeline.store.execute(
        "SELECT r.id, r.commit_id, m.run_id, r.partition_id, r.reply_set_id, r.extent, r.result, r.fetched_at,"
        " r.placed_at, r.imported_pass, r.held, s.understood, r.merged_in"
        " FROM reads r CROSS JOIN commits m ON m.id = r.commit_id"
        f" CROSS JOIN reply_sets s ON s.id = r.reply_set_id WHERE {where} ORDER BY r.id DESC",
        parameters,
    )
    found = typed(StoredRead, rows)
    following: dict[int | None, str] = {}
    for read in found:
        if read.imported_pass is None:  # live reads keep the order in which they were made
            placed = read.placed_at or timeline.place(read.run, read.fetched_at)
            subject = read.partition_id or -read.run
            read.placed_at = following[subject] = min(placed, following.get(subject, placed))
    return sorted(found, key=lambda read: (read.placed_at, read.id))


def of_partition(timeline: Timeline, partition: int) -> list[StoredRead]:
    """Return a partition's reads, oldest first."""
    return _in_order(timeline, "r.partition_id = :partition", partition=partition)


def of_listings(timeline: Timeline, source: str) -> list[StoredRead]:
    """Return the reads of a source's listing, oldest first."""
    return _in_order(timeline, "r.partition_id IS NULL AND s.source = :source", source=source)


def of_source(timeline: Timeline, source: str) -> list[StoredRead]:
    """Return all of a source's reads, oldest first."""
    return _in_order(timeline, "s.source = :source", source=source)


def awaiting_merge(store: Store, source: str) -> list[int]:
    """Return the ids of the partitions that have imported reads which are stored but not yet applied."""
    # CROSS JOIN: go through this source's reads only, by partition.
    rows = store.execute(
        "SELECT DISTINCT p.id FROM partitions p CROSS JOIN reads r ON r.partition_id = p.id"
        " WHERE p.source = ? AND r.result = 'pending' AND r.placed_at IS NOT NULL ORDER BY 1",
        (source,),
    )
    return [partition for (partition,) in rows]


_APPLIED = (
    "FROM reads WHERE partition_id = p.value AND commit_id <= :upto AND result != 'pending' AND extent != 'vanished'"
    " AND NOT behind"
)


def freshness(store: Store, partitions: Collection[int], upto: int) -> list[Freshness]:
    """Return, for each partition, when it was last read and whether that read was complete."""
    rows = store.execute(
        f"SELECT (SELECT coalesce(placed_at, fetched_at) {_APPLIED} AND result != 'failed' ORDER BY id DESC),"
        f" (SELECT result {_APPLIED} ORDER BY id DESC) FROM json_each(:ids) p",
        {"ids": to_json(list(partitions)), "upto": upto},
    )
    return [Freshness(read_at, result == "whole") for read_at, result in rows]
