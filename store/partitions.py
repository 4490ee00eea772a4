"""Partitions, and how each one's last read went. A partition is the part of a source that is read in one go."""

from collections.abc import Iterable
from dataclasses import dataclass

import orjson

from manifests.canonical import Json
from manifests.source import Partition
from store import privacy
from store.database import Store, to_json, typed


@dataclass(frozen=True, slots=True)
class StoredPartition:
    id: int
    source: str
    ref: str
    name: str
    folder: str
    listed: bool
    activity: str | None
    tried_at: str | None
    read_at: str | None
    finished: bool
    """Whether the last read was complete and went through the gate."""
    settled: bool
    """Whether all of that read was also applied, and nothing has changed the partition since."""
    in_flight: bool
    error: str | None
    active: int
    reply_set_id: int | None
    adapter_version: str | None
    """The version of the adapter that was last given its replies. None if that is not known."""


def of_source(store: Store, source: str) -> dict[str, StoredPartition]:
    """Return the source's partitions by `ref`, which is the id that the source itself gives each one."""
    rows = store.execute("SELECT * FROM partitions WHERE source = ? ORDER BY id", (source,))
    return {stored.ref: stored for stored in typed(StoredPartition, rows)}


def folders(store: Store, source: str) -> dict[str, str]:
    """Return the folder that each of the source's partitions was read from, by `ref`. It is "" for the network."""
    return dict(store.execute("SELECT ref, folder FROM partitions WHERE source = ?", (source,)))


def get(store: Store, partition: int) -> StoredPartition:
    return typed(StoredPartition, store.execute("SELECT * FROM partitions WHERE id = ?", (partition,)))[0]


def mark_listed(store: Store, source: str, folder: str, listed: Iterable[Partition]) -> None:
    store.execute_many(
        "INSERT INTO partitions (source, ref, name, folder) VALUES (?, ?, ?, ?)"
        " ON CONFLICT DO UPDATE SET name = excluded.name, folder = excluded.folder, listed = 1"
        " WHERE name != excluded.name OR folder != excluded.folder OR NOT listed",
        [(source, partition.id, partition.name, folder) for partition in listed],
    )


def find_or_add(store: Store, source: str, partition: Partition, folder: str = "") -> StoredPartition:
    """Return the stored partition, adding it if it is new.

    It can be new when a read came with no listing, or with a listing that is not the latest.
    """
    query, named = "SELECT * FROM partitions WHERE source = ? AND ref = ?", (source, partition.id)
    if not (rows := store.execute(query, named).fetchall()):
        mark_listed(store, source, folder, [partition])
        rows = store.execute(query, named).fetchall()
    return typed(StoredPartition, rows)[0]


def mark_vanished(store: Store, partition: int) -> None:
    store.execute(
        "UPDATE partitions SET listed = 0, finished = 0, settled = 0, error = NULL WHERE id = ?", (partition,)
    )


def start_read(store: Store, partition: int, reply_set: int) -> None:
    """Record that a read has begun. Until `finish` is called, the partition is due and counts as not applied."""
    store.execute(
        "UPDATE partitions SET reply_set_id = ?, finished = 0, settled = 0 WHERE id = ?", (reply_set, partition)
    )


def note_attempt(store: Store, partition: int, at: str, activity: str | None, error: str | None, failed: bool) -> None:
    """Record how the partition's newest read went. An imported read doesn't clear the error of a live one."""
    reads = "FROM reads WHERE partition_id = :id"
    still_failing = (
        f"(SELECT imported_pass IS NOT NULL {reads} ORDER BY id DESC LIMIT 1)"
        f" AND (SELECT result != 'whole' {reads} AND imported_pass IS NULL ORDER BY id DESC LIMIT 1)"
    )
    store.execute(
        "UPDATE partitions SET tried_at = :at, read_at = iif(:failed, read_at, :at), activity = :activity,"
        f" error = coalesce(:error, CASE WHEN error IS NOT NULL AND {still_failing} THEN error END),"
        " finished = finished AND NOT :failed WHERE id = :id",
        {"at": at, "failed": failed, "activity": activity, "error": error, "id": partition},
    )


def finish(store: Store, partition: int, *, whole: bool, settled: bool) -> None:
    store.execute("UPDATE partitions SET finished = ?, settled = ? WHERE id = ?", (whole, whole and settled, partition))


def set_adapter_version(store: Store, partition: int, version: str | None) -> None:
    store.execute("UPDATE partitions SET adapter_version = ? WHERE id = ?", (version, partition))


def unsettle(store: Store, partition: int) -> None:
    store.execute("UPDATE partitions SET settled = 0 WHERE id = ?", (partition,))


def unsettle_source(store: Store, source: str) -> None:
    store.execute("UPDATE partitions SET settled = 0 WHERE source = ? AND settled", (source,))


def memory(store: Store, partition: int) -> Json:
    stored = store.value("SELECT memory FROM adapter_memory WHERE partition_id = ?", (partition,))
    return dict(orjson.loads(stored or "{}"))


def remember(store: Store, partition: int, notes: Json, in_flight: bool) -> None:
    store.execute("INSERT OR REPLACE INTO adapter_memory VALUES (?, ?)", (partition, to_json(notes)))
    store.execute("UPDATE partitions SET in_flight = ? WHERE id = ?", (in_flight, partition))


def failing(store: Store, source: str) -> list[Json]:
    rows = store.dicts(
        "SELECT name AS partition, error, tried_at FROM partitions INDEXED BY failing_partitions"
        " WHERE source = ? AND error IS NOT NULL ORDER BY id",
        (source,),
    )
    return [row | {"error": privacy.message(row["error"])} for row in rows]


def oldest_read(store: Store, source: str) -> str | None:
    """Return when the listed partition that has waited longest was last read, or None if none has been read."""
    at: str | None = store.value("SELECT min(read_at) FROM partitions WHERE source = ? AND listed", (source,))
    return at


def active_records(store: Store, source: str) -> int:
    return int(store.value("SELECT sum(active) FROM partitions WHERE source = ?", (source,)) or 0)
