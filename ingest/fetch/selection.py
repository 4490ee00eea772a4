"""Choosing which of a source's listed partitions a run reads."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta

from ingest.errors import UsageError, suggestion
from ingest.names import pick
from manifests.instants import parse_instant
from manifests.source import Partition
from store.partitions import StoredPartition


def filtered(listed: Sequence[Partition], only: Sequence[str], tags: Sequence[str]) -> list[Partition]:
    """Return the partitions that match `--only` and `--tag`. Raises UsageError if either matches nothing."""
    chosen = list(listed)
    if only:
        remedy = f"the source lists {', '.join(p.name for p in listed[:3])}{', …' if len(listed) > 3 else ''}"
        ids = {pick(text, listed, lambda p: f"{p.name} (id {p.id})", UsageError, remedy).id for text in only}
        chosen = [partition for partition in chosen if partition.id in ids]
    if tags:
        known = {tag for partition in listed for tag in partition.tags}
        wanted = {tag.lower() for tag in tags}
        if unknown := wanted - {tag.lower() for tag in known}:
            tag = min(unknown)
            raise UsageError(f"nothing has the tag {tag!r}: {suggestion(tag, known, 'leave out --tag')}")
        chosen = [partition for partition in chosen if wanted & {tag.lower() for tag in partition.tags}]
    return chosen


def is_due(
    listed: Partition, stored: StoredPartition, held: Collection[int], now: datetime, max_age: timedelta
) -> bool:
    """Tell whether a sync should read a partition. One that is new, relisted or partly read is not `finished`."""
    if not stored.finished or stored.in_flight or stored.id in held or stored.read_at is None:
        return True
    if listed.activity is None or listed.activity != stored.activity:
        return True
    return not timedelta(0) <= now - parse_instant(stored.read_at) <= max_age
