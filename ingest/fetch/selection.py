"""Which of the listed partitions a run reads, and in what order. Pure."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from ingest.errors import UsageError, suggestion
from ingest.names import pick
from manifests.instants import parse_instant
from manifests.source import Partition
from store.partitions import StoredPartition


def filtered(listed: Sequence[Partition], only: Sequence[str], tags: Sequence[str]) -> list[Partition]:
    chosen = list(listed)
    if only:
        remedy = f"the source lists {', '.join(p.name for p in listed[:3])}{', …' if len(listed) > 3 else ''}"
        ids = {pick(text, listed, lambda p: f"{p.name} (id {p.id})", UsageError, remedy).id for text in only}
        chosen = [partition for partition in chosen if partition.id in ids]
    if tags:
        known = {tag for partition in listed for tag in partition.tags}
        wanted = {tag.lower() for tag in tags}
        for tag in sorted(wanted - {tag.lower() for tag in known}):
            raise UsageError(f"nothing has the tag {tag!r}: {suggestion(tag, known, 'leave out --tag')}")
        chosen = [partition for partition in chosen if wanted & {tag.lower() for tag in partition.tags}]
    return chosen


def is_due(
    listed: Partition, stored: StoredPartition, held: Collection[int], now: datetime, max_age: timedelta
) -> bool:
    """A partition that is new, back in the listing or was not read whole is not `finished`."""
    if not stored.finished or stored.in_flight or stored.id in held or stored.read_at is None:
        return True
    if listed.activity is None or listed.activity != stored.activity:
        return True
    return not timedelta(0) <= now - parse_instant(stored.read_at) <= max_age


def staleness(stored: StoredPartition) -> str:
    """Sorts the stalest first. Failed tries count, or a few broken partitions could keep the rest waiting for ever."""
    return stored.tried_at or ""
