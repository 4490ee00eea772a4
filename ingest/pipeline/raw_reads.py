"""Storing a read before anything is made of it, so that a fault in an adapter loses nothing."""

from typing import NamedTuple

from ingest.pipeline.normalise import is_understood
from manifests.source import Read, Roster
from store import benchmarks, partitions, reads, replies, rosters
from store.database import Store
from store.partitions import StoredPartition


class ReadIds(NamedTuple):
    read: int
    reply_set: int


def store_listing(store: Store, commit: int, read: Read, *, latest: bool) -> ReadIds:
    """Store a listing's read and its replies. If it is the `latest`, also mark the partitions it names as listed."""
    reply_set = replies.save(store, read, None, replies.last_listing(store, read.source))
    ids = ReadIds(reads.add(store, commit, read, None, reply_set), reply_set)
    if read.failure:
        replies.mark(store, reply_set, understood=is_understood(read, read.failure))
    else:
        lost = {reply.path for reply in read.replies.values() if not reply.ok}
        understood = read.whole or (bool(read.findings) and all(f.subject in lost for f in read.findings))
        replies.mark(store, reply_set, whole=read.whole, understood=understood)
    reads.conclude(store, ids.read, commit, "failed" if read.failure else "whole" if read.whole else "partial")
    if read.memory is not None:
        rosters.remember(store, read.source, read.memory)
    if read.roster and latest:
        note_listed(store, commit, read.source, read.roster)
    return ids


def note_listed(store: Store, commit: int, source: str, roster: Roster) -> None:
    partitions.mark_listed(store, source, roster.folder, roster.partitions)
    stored = partitions.of_source(store, source)
    for partition in roster.partitions:
        if partition.benchmark and stored[partition.id].read_at is None:
            benchmarks.save(store, commit, stored[partition.id].id, [partition.benchmark])


def store_partition_read(
    store: Store, commit: int, read: Read, partition: StoredPartition, last_set: int | None, listing_set: int | None
) -> ReadIds:
    """Store a partition's read and its replies, without applying them.

    A vanished partition has no replies of its own, so its read points at the replies of the listing that lacked it.
    """
    if read.extent != "vanished":
        reply_set = replies.save(store, read, partition.id, last_set)
    elif listing_set is None:
        reply_set = replies.save(store, Read(source=read.source, fetched_at=read.at), None, None)
        replies.mark(store, reply_set, understood=True)
    else:
        reply_set = listing_set
    return ReadIds(reads.add(store, commit, read, partition.id, reply_set), reply_set)
