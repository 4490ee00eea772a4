"""Noticing that a cache has served a reply from before the last read."""

from dataclasses import replace
from datetime import timedelta

from manifests.canonical import sha256
from manifests.instants import format_instant, parse_instant
from manifests.source import Finding, Read, Reply
from store import reads, replies
from store.timeline import Timeline


def _made_at(fetched_at: str, age: int) -> str:
    return format_instant(parse_instant(fetched_at) - timedelta(seconds=age))


def _is_stale(timeline: Timeline, reply: Reply, fetched_at: str, earlier: list[reads.StoredRead]) -> bool:
    """Compare a reply with the last one to the same request that was not itself stale."""
    for stored in reversed(earlier):
        if last := replies.hash_of(timeline.store, stored.reply_set, reply.path):
            last_made_at = _made_at(stored.placed_at, reads.ages(timeline.store, stored.id).get(reply.path, 0))
            return last != sha256(reply.body) and _made_at(fetched_at, reply.age) < last_made_at
    return False


def checked_for_staleness(timeline: Timeline, read: Read, partition: int | None) -> Read:
    """Return the read, marked as stale if any reply's `Age` dates it before a different reply to the same request."""
    cached = [r for r in read.replies.values() if r.ok and r.age and not (r.immutable or r.content_id)]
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


def stale_reply(subject: str | None = None) -> Finding:
    message = "a cache served a reply from before the last read, so only new results were taken from it"
    return Finding("stale-reply", message, subject)
