"""The reads of a backfill or a sync: choosing a source's partitions, and fetching them."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Generator, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Any

from adapters.common.contract import Adapter
from adapters.common.options import Options
from ingest.errors import UsageError, suggestion
from ingest.fetch.fetcher import Fetcher, Spool, Transport, in_batches, listing_again, read_listing, read_partition
from ingest.fetch.worker import Ahead, Pending, Worker, worker_for
from ingest.names import pick
from manifests.canonical import Json, sha256
from manifests.instants import format_instant, parse_instant
from manifests.source import Partition, Read, Reply, Roster
from store import holds, partitions, reads, replies, sources
from store.database import Store
from store.partitions import StoredPartition
from store.timeline import Timeline


def matching(listed: Sequence[Partition], only: Sequence[str], tags: Sequence[str]) -> list[Partition]:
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


class _LateResults:
    """Finds the partitions whose activity changed long enough ago for a late result to have shown since their read."""

    def __init__(self, store: Store, adapter: Adapter, options: Options, lag: timedelta) -> None:
        self._store, self._adapter, self._options, self._lag = store, adapter, options, lag
        listings = reads.of_listings(Timeline(store), adapter.name)
        self._listings = [read for read in listings if read.result in ("whole", "partial") and read.extent == "full"]
        self._activity: dict[int, dict[str, str | None] | None] = {}

    def _settled_by(self, moment: datetime) -> reads.StoredRead:
        """Return the newest listing whose results had all had time to show by a moment, or else the first listing."""
        older = bisect_right(self._listings, format_instant(moment - self._lag), key=lambda read: read.placed_at)
        return self._listings[max(older - 1, 0)]

    def _activity_in(self, stored: reads.StoredRead) -> dict[str, str | None] | None:
        """Return each partition's activity in a listing, or None if its replies were pruned."""
        if stored.reply_set not in self._activity:
            listing = listing_again(self._adapter, self._options, replies.load(self._store, stored))
            self._activity[stored.reply_set] = {p.id: p.activity for p in listing.partitions} if listing else None
        return self._activity[stored.reply_set]

    def may_have_shown(self, partition: StoredPartition, now: datetime) -> bool:
        if not self._listings or not partition.read_at:
            return False
        then, since = self._settled_by(parse_instant(partition.read_at)), self._settled_by(now)
        if then.reply_set == since.reply_set:
            return False
        before, after = self._activity_in(then), self._activity_in(since)
        return before is None or after is None or before.get(partition.ref) != after.get(partition.ref)


Collected = tuple[Read, Ahead | None, bool]
"""A read, what the worker process made of it, and whether it only repeats replies that were fully applied before."""
_Fetched = tuple[Read, Pending | None, bool]
_BYTES_IN_A_BATCH = 2_200_000


def _share_of_a_batch(fetched: _Fetched) -> float:
    """Weigh a read by its replies. One that this process must normalise ends its batch.

    Fetching many reads and then writing them is quicker than doing both at once, since the writing thread must win the
    interpreter's lock back from the fetching threads after every statement.
    """
    read, pending, repeated = fetched
    return sum(len(reply.body) for reply in read.replies.values()) / _BYTES_IN_A_BATCH if pending or repeated else 1


@dataclass(frozen=True)
class Scope:
    """What to read of a source."""

    options: Options
    folder: str = ""
    revision: str | None = None
    only: Sequence[str] = ()
    tags: Sequence[str] = ()
    max_age: timedelta | None = None
    """How long a partition may go unread before it is due. None means that every partition is read."""


@dataclass(frozen=True)
class Choice:
    """The partitions that a run will read, and what it leaves out."""

    due: list[tuple[Partition, StoredPartition]]
    """The partitions to read, starting with the one that has waited longest."""
    skipped: int
    filtered: bool
    """Whether `--only` or `--tag` left out a partition that the store has read before."""


class LiveCollector:
    """Fetches a source's listing and partitions. It only reads the store, to learn what is due or reusable."""

    def __init__(self, store: Store, adapter: Adapter, transport: Transport, scope: Scope) -> None:
        self.store, self.adapter, self.transport, self.scope = store, adapter, transport, scope
        self._spool = Spool()
        self._shared: dict[str, Any] = {}
        self._from_listing: dict[str, Reply] = {}
        """The listing's replies by their digests, which a partition can give as content ids."""

    def close(self) -> None:
        self.transport.close()
        self._spool.close()

    def _fetcher(self, last_set: int | None, memory: Json) -> Fetcher:
        scope, reusable = self.scope, self._from_listing | replies.reusable(self.store, last_set)
        filtered = bool(scope.only or scope.tags)
        return Fetcher(
            self.transport, scope.options, scope.revision, memory, reusable, self._spool, not filtered, self._shared
        )

    def listing(self) -> Read:
        """Fetch the source's listing. Raises UsageError if `--only` or `--tag` matches nothing in it."""
        with self.store.reading():
            source = self.adapter.name
            fetcher = self._fetcher(
                replies.last_listing(self.store, source), sources.listing_memory(self.store, source)
            )
        read = read_listing(self.adapter, fetcher, self.scope.folder, self.store.now)
        self._from_listing = {sha256(reply.body): reply for reply in read.replies.values() if reply.ok}
        if read.roster:
            matching(read.roster.partitions, self.scope.only, self.scope.tags)
            read.roster.complete &= not self.scope.only and not self.scope.tags
        return read

    def choose(self, roster: Roster) -> Choice:
        """Choose the partitions to read. The listing must already be in the store."""
        scope = self.scope
        with self.store.reading():
            stored = partitions.of_source(self.store, self.adapter.name)
            held = {hold.partition_id for hold in holds.open_holds(self.store, self.adapter.name)}
        chosen = [(p, stored[p.id]) for p in matching(roster.partitions, scope.only, scope.tags)]
        due = list(chosen) if scope.max_age is None else self._due(chosen, held, scope.max_age)
        left_out = {p.id for p in roster.partitions} - {p.id for p, _ in chosen}
        # Failed attempts count too, or a few broken partitions could keep the rest waiting for ever.
        due.sort(key=lambda pair: pair[1].tried_at or "")
        return Choice(due, len(chosen) - len(due), any(stored[ref].read_at for ref in left_out))

    def _due(
        self, chosen: list[tuple[Partition, StoredPartition]], held: Collection[int], max_age: timedelta
    ) -> list[tuple[Partition, StoredPartition]]:
        now, lag = self.store.clock(), self.adapter.activity_lag
        with self.store.reading():
            late = _LateResults(self.store, self.adapter, self.scope.options, lag) if lag else None
            return [
                (listed, stored)
                for listed, stored in chosen
                if is_due(listed, stored, held, now, max_age) or (late and late.may_have_shown(stored, now))
            ]

    def reads(self, choice: Choice, before_waiting: Callable[[], None]) -> Generator[Collected, None, None]:
        """Fetch the chosen partitions. `before_waiting` is called before any wait for the source or the worker."""
        first_reads = sum(not stored.read_at for _, stored in choice.due)
        with worker_for(self.adapter.name, first_reads) as worker:
            for batch in in_batches(self._tasks(choice, worker), _share_of_a_batch):
                for read, pending, repeated in batch:
                    if pending and not pending.done():
                        before_waiting()
                    yield read, worker.result(pending) if worker else None, repeated
                before_waiting()

    def _tasks(self, choice: Choice, worker: Worker | None) -> Iterator[Callable[[], _Fetched]]:
        for listed, stored in choice.due:
            with self.store.reading():
                fetcher = self._fetcher(stored.reply_set_id, partitions.memory(self.store, stored.id))
                applied = replies.stored_fingerprint(self.store, stored.reply_set_id) if stored.settled else None
            yield partial(self._fetch, listed, fetcher, None if stored.read_at else worker, applied)

    def _fetch(self, listed: Partition, fetcher: Fetcher, worker: Worker | None, applied: str | None) -> _Fetched:
        """Read one partition. This runs on a fetching thread, so it must not use the store's connection."""
        read = read_partition(self.adapter, fetcher, listed, self.store.now)
        repeated = applied is not None and applied == replies.fingerprint_of(read)
        return read, worker.submit(read) if worker else None, repeated
