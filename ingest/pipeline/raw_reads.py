"""Storing a read's replies before they are parsed, so that an adapter's bug loses nothing, and spotting stale ones."""

from dataclasses import replace
from datetime import timedelta
from typing import NamedTuple

from ingest.pipeline.normalise import is_understood, stale_reply
from manifests.canonical import sha256
from manifests.instants import format_instant, parse_instant
from manifests.source import Partition, Read, Reply, Roster
from store import benchmarks, partitions, reads, replies, sources
from store.database import Store
from store.partitions import StoredPartition
from store.timeline import Timeline


class ReadIds(NamedTuple):
    """The ids under which a read and its set of replies were stored."""

    read: int
    reply_set: int


def store_listing(store: Store, commit: int, read: Read, *, latest: bool) -> ReadIds:
    """Store a listing's read and its replies. If it is the `latest`, also mark the partitions it names as listed."""
    reply_set = replies.save(store, read, None, replies.last_listing(store, read.source))
    ids = ReadIds(reads.add(store, commit, read, None, reply_set), reply_set)
    if read.failure:
        replies.mark(store, reply_set, understood=is_understood(read, read.failure))
        reads.conclude(store, ids.read, commit, "failed")
    else:
        lost = {reply.path for reply in read.replies.values() if not reply.ok}
        understood = read.whole or (bool(read.findings) and all(f.subject in lost for f in read.findings))
        replies.mark(store, reply_set, whole=read.whole, understood=understood)
        reads.conclude(store, ids.read, commit, "whole" if read.whole else "partial")
    if read.memory is not None:
        sources.save_listing_memory(store, read.source, read.memory)
    if read.roster and latest:
        _mark_listed(store, commit, read.source, read.roster)
    return ids


def _mark_listed(store: Store, commit: int, source: str, roster: Roster) -> None:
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


def absence_from(listing: Read, partition: StoredPartition) -> Read:
    """Make the `vanished` read of a partition that a complete listing lacks."""
    absent = Partition(partition.ref, partition.name)
    return replace(listing, partition=absent, extent="vanished", roster=None, replies={})


def _made_at(fetched_at: str, age: int) -> str:
    return format_instant(parse_instant(fetched_at) - timedelta(seconds=age))


def _is_stale(timeline: Timeline, reply: Reply, fetched_at: str, earlier: list[reads.StoredRead]) -> bool:
    """Compare a reply with the last one to the same request that was not itself stale."""
    for stored in reversed(earlier):
        if last := replies.answer_to(timeline.store, stored.reply_set, reply.path):
            last_made_at = _made_at(stored.placed_at, reads.ages(timeline.store, stored.id).get(reply.path, 0))
            answer = reply.status, sha256(reply.body) if reply.ok else None
            return last != answer and _made_at(fetched_at, reply.age) < last_made_at
    return False


def mark_if_stale(timeline: Timeline, read: Read, partition: int | None) -> Read:
    """Return the read, marked as stale if any reply's `Age` dates it before a different reply to the same request."""
    answers = (reply for reply in read.replies.values() if reply.ok or reply.status == 404)
    cached = [reply for reply in answers if reply.age and not (reply.immutable or reply.content_id)]
    if not cached or read.extent != "full":
        return read
    earlier = reads.of_partition(timeline, partition) if partition else reads.of_listings(timeline, read.source)
    earlier = [stored for stored in earlier if stored.extent != "stale"]
    stale = [reply for reply in cached if _is_stale(timeline, reply, read.fetched_at, earlier)]
    if not stale:
        return read
    if read.roster:
        findings = [*read.findings, stale_reply(stale[0].path)]
        return replace(
            read, extent="stale", whole=False, findings=findings, roster=replace(read.roster, complete=False)
        )
    return replace(read, extent="stale")
