"""Applying reads to the store.

Backfill, sync, replay, import and rebuild all go through `Intake`. They differ only in where their reads come from.
"""

import logging
import pickle
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from dataclasses import dataclass, replace
from functools import partial

from adapters.common.contract import Normalised
from ingest.fetch.failures import finding_from_error, in_words
from ingest.fetch.worker import Ahead
from ingest.gate import holding
from ingest.gate.decision import ONLY_ADDITIONS, STILL_STANDS, Gate, Ruling, run_reason
from ingest.gate.sighting import Sighting, sighting_of, sighting_of_absence, take_in
from ingest.pipeline.contested import contested, set_aside
from ingest.pipeline.moving import change_of_place
from ingest.pipeline.normalise import (
    benchmarks_in,
    check,
    is_understood,
    names_in,
    normalise,
    stale_reply,
    unstored_manifests,
)
from ingest.pipeline.partition_writer import PartitionWriter
from ingest.pipeline.precedents import Precedent
from ingest.pipeline.raw_reads import ReadIds, absence_from, mark_if_stale, store_listing, store_partition_read
from ingest.pipeline.run_writer import RunWriter
from ingest.settings import Thresholds
from manifests.board import Benchmark
from manifests.source import Finding, Read
from store import authors, benchmarks, holds, manifests, partitions, reads, records, replies
from store.authors import Name
from store.findings import printable
from store.reads import StoredRead

log = logging.getLogger(__name__)

Done = Callable[[PartitionWriter], None]
"""A callback that runs once the gate has applied or held a sighting, inside the same commit."""
PartitionCallback = Callable[[int], None]
"""A callback that is given a partition's id before its commit, so that a rebuild can set the clock."""


@dataclass(frozen=True)
class _Waiting:
    """A partition that would remove something, and so waits until the whole run's removals are known."""

    partition: int
    removals: int
    packed: bytes
    """Its sighting, compressed, because every partition of a source may be waiting."""
    ruling: Ruling | None
    done: Done


class Intake:
    """Applies one run's reads. Call `apply` for each in turn, and then `finish`."""

    def __init__(self, run: RunWriter, limits: Thresholds) -> None:
        self.run, self.store, self.source = run, run.store, run.adapter.name
        self.gate = Gate(limits, run.adapter.scoring.ranks_by, run.adapter.hold_edits)
        self.all_understood = True
        self._listing: tuple[Read, ReadIds] | None = None
        self._visited: set[int] = set()
        self._waiting: list[_Waiting] = []
        self._put_off: list[Callable[[], Finding | None]] | None = []
        """The reads that contest a partition which this run has yet to read. None once `finish` has applied them."""

    def apply(self, read: Read, *, ahead: Ahead | None = None, earlier: Precedent | None = None) -> Finding | None:
        """Commit a read's replies, and then the changes that they show. Return the failure, if it failed.

        It must be the latest read of its partition; older ones go through `ingest.history.merge`. `ahead` is the
        worker process's result for it. In a rebuild, `earlier` is what the old store made of the same read.
        """
        if read.partition is None:
            return self._apply_listing(self._mark_if_stale(read, None))
        with self.run.transaction():
            stored = partitions.find_or_add(self.store, self.source, read.partition)
            read = self._mark_if_stale(read, stored.id)
            with self.run.commit(stored.id) as commit:
                listing_set = self._listing[1].reply_set if self._listing else None
                ids = store_partition_read(self.store, commit, read, stored, stored.reply_set_id, listing_set)
                self._visited.add(stored.id)
                if ids.reply_set == stored.reply_set_id and stored.settled and read.extent == "full":
                    self._count(read, stored.id, "whole", None)  # the same replies were fully applied before
                    reads.conclude(self.store, ids.read, commit, "whole", held=False)
                    return None
                if read.extent != "vanished":
                    partitions.start_read(self.store, stored.id, ids.reply_set)
                    self.run.note_adapter_version(stored.id)
        if read.failure:
            return self._fail(read, stored.id, ids, read.failure)
        return self._apply_stored(read, stored.id, ids, ahead, earlier)

    @contextmanager
    def all_or_none(self) -> Iterator[None]:
        """Apply the block's reads in one transaction. If one can't be applied, `apply` raises and all are undone."""
        before = copy(self._waiting), copy(self._put_off)
        try:
            with self.run.transaction(indivisible=True):
                yield
        except Exception:
            self._waiting, self._put_off = before
            raise

    def _apply_stored(
        self, read: Read, partition: int, ids: ReadIds, ahead: Ahead | None, earlier: Precedent | None
    ) -> Finding | None:
        try:
            with self.run.commit(partition) as commit:
                self._apply_partition(PartitionWriter(self.run, commit, partition), read, ids, ahead, earlier)
        except Exception as error:
            if self.store.is_indivisible:
                raise
            return self._fail(read, partition, ids, error)
        return None

    def _mark_if_stale(self, read: Read, partition: int | None) -> Read:
        """Mark a read as stale if a cache served an old reply, or the old listing that chose which files to read."""
        if self._listing and self._listing[0].extent == "stale" and read.extent == "full":
            return replace(read, extent="stale")
        return mark_if_stale(self.run.timeline, read, partition)

    def _apply_listing(self, read: Read) -> Finding | None:
        with self.run.commit() as commit:
            self._listing = read, store_listing(self.store, commit, read, latest=True)
            self.run.report(commit, [read.failure] if read.failure else read.findings)
            self.run.tally.partial |= not read.whole
        return read.failure

    def _apply_partition(
        self, writer: PartitionWriter, read: Read, ids: ReadIds, ahead: Ahead | None, earlier: Precedent | None
    ) -> None:
        commit, partition = writer.commit, writer.partition
        result: reads.Result = "whole"
        if read.extent == "vanished":
            partitions.mark_vanished(self.store, partition)
            sighting = sighting_of_absence(writer.state, ids.reply_set)
        else:
            if earlier and read.is_pruned:
                normalised: Normalised = earlier.recall(writer.state)
            else:
                known = replace(writer.state.known(), later=earlier.final_records() if earlier else {})
                normalised = normalise(self.run.adapter, read, known, ahead=ahead.normalised if ahead else None)
            owners = contested(self.store, self.run.adapter, normalised, partition)
            if self._put_off is not None and any(owner.id not in self._visited for owner in owners.values()):
                self._put_off.append(partial(self._apply_stored, read, partition, ids, None, earlier))
                return  # the result may only have moved, which the other partition's read will show
            set_aside(normalised, owners)
            writer, sighting = self._prepare(writer, read, normalised, ids.reply_set, "source")
            writer.facts.derived.update(ahead.derived if ahead else {})
            self._report(commit, normalised)
            replies.mark(self.store, ids.reply_set, whole=normalised.whole, understood=normalised.understood)
            result = "whole" if normalised.whole else "partial"
            causes = (printable(f.message) if f.code == "fetch-failed" else f.code for f in normalised.findings)
            codes = ", ".join(list(dict.fromkeys(causes))[:5])
            complete = normalised.understood if read.extent == "saved" else normalised.whole
            self._count(read, partition, result, None if complete else f"only partly read ({codes})")
        vanished = read.extent == "vanished"

        def done(last: PartitionWriter) -> None:
            state = last.state
            reads.conclude(self.store, ids.read, commit, result, held=state.journal.proposed)
            if not vanished:
                settled = not (state.hold or state.pending or state.rejections)
                partitions.finish(self.store, partition, whole=result == "whole", settled=settled)

        sighting = replace(sighting, moved=sighting.moved or change_of_place(self.store, self.run.id, partition))
        self.offer(writer, sighting, done, ruling=earlier.ruling(writer.state) if earlier else None)

    def replay(self, read: Read, stored: StoredRead, *, only_adds: bool, counted: bool) -> Normalised:
        """Apply one of the store's own reads again, as the adapter now understands it. Raise if it can't be used.

        Unless it is `counted`, the read and its findings are left out of the run's summary. Its changes never are.
        """
        partition = stored.partition_id or 0
        with self.run.commit(partition) as commit:
            writer = PartitionWriter(self.run, commit, partition)
            normalised = normalise(self.run.adapter, read, writer.state.known(), may_be_whole=stored.result == "whole")
            set_aside(normalised, contested(self.store, self.run.adapter, normalised, partition))
            writer, sighting = self._prepare(writer, read, normalised, stored.reply_set, "adapter")
            replies.mark(self.store, stored.reply_set, understood=normalised.understood)
            partitions.unsettle(self.store, partition)
            if stored.held is None:  # the gate has never seen it
                sighting = replace(sighting, moved=change_of_place(self.store, stored.run, partition))
            if counted:
                self._report(commit, normalised)
                self.run.tally.partitions["read"] += 1
                arrived = all(reply.error is None for reply in read.replies.values())
                self.run.tally.partial |= not (normalised.understood and arrived)

            def done(last: PartitionWriter) -> None:
                self.run.note_adapter_version(partition)
                if stored.held is None:
                    reads.mark_judged(self.store, stored.id, held=False, merged_in=last.commit)

            self.offer(writer, sighting, done, only_adds=only_adds)
        return normalised

    def _report(self, commit: int, normalised: Normalised) -> None:
        self.run.report(commit, normalised.findings)
        self.run.tally.ignored.update(normalised.ignored)
        self.all_understood &= normalised.understood

    def _prepare(
        self, writer: PartitionWriter, read: Read, normalised: Normalised, reply_set: int, origin: str
    ) -> tuple[PartitionWriter, Sighting]:
        """Store a read's manifests, benchmarks and names, which need not wait for the gate.

        Return the writer to go on with, and a sighting of the read's records and boards.
        """
        check(self.store, self.source, normalised, writer.state.accepted)
        # A replay offers every manifest, which mends a store that has lost one.
        new = unstored_manifests(normalised, writer.state.accepted if origin == "source" else {})
        manifests.save(self.store, writer.commit, self.source, new, normalised.records)
        described, is_stale = benchmarks_in(normalised), read.extent == "stale"
        if is_stale:
            known = benchmarks.of_partition(self.store, writer.partition)
            described = {id_: benchmark for id_, benchmark in described.items() if id_ not in known}
        latest = origin == "source" and not is_stale
        self.save_benchmarks_and_names(writer, described.values(), names_in(normalised, read), latest=latest)
        partitions.remember(self.store, writer.partition, normalised.memory, normalised.in_flight)
        sighting = sighting_of(writer.state, read, normalised, reply_set, origin)
        seen_at = "" if is_stale else read.at
        writer, sighting = self.adopt(writer, sighting, None if latest else lambda key: seen_at)
        writer.facts.at_hand.update(normalised.manifests)
        records.mark_seen(self.store, sighting.shown & writer.state.accepted.keys(), reply_set)
        return writer, sighting

    def save_benchmarks_and_names(
        self, writer: PartitionWriter, described: Iterable[Benchmark], names: Mapping[str, Name], *, latest: bool
    ) -> None:
        """Store benchmarks and authors' names, and report any author who was renamed."""
        benchmarks.save_or_defer(self.store, writer.commit, writer.partition, described)
        timeline = None if latest else self.run.timeline
        renamed = authors.save_names(self.store, writer.commit, self.source, names, timeline)
        self.run.report(writer.commit, (Finding("author-renamed", f"{old} is now {new}") for old, new in renamed))
        if renamed:
            partitions.unsettle_source(self.store, self.source)  # the same replies now say something new

    def adopt(
        self, writer: PartitionWriter, sighting: Sighting, seen_at: Callable[[str], str] | None
    ) -> tuple[PartitionWriter, Sighting]:
        """Move into this partition the records that the sighting shows but that another partition has.

        A record belongs to the partition that showed it last. If the sighting may not be the latest, pass `seen_at`,
        which gives the time when each key was seen; a record that the other partition has shown since then stays there.
        Return the writer to go on with, and the sighting without the records that stayed.
        """
        unknown = (s.record.key for s in sighting.statements if s.record.key not in writer.state.accepted)
        elsewhere = records.last_seen(self.store, unknown)
        if not elsewhere:
            return writer, sighting
        staying: set[str] = set()
        if seen_at:
            every = {seen.partition for seen in elsewhere.values()}
            times = {r.reply_set: r.placed_at for each in every for r in reads.of_partition(self.run.timeline, each)}
            staying = {key for key, seen in elsewhere.items() if times.get(seen.reply_set, "") >= seen_at(key)}
        moving = {key: seen.partition for key, seen in elsewhere.items() if key not in staying}
        records.move(self.store, writer.commit, moving, writer.partition)
        writer = PartitionWriter(self.run, writer.commit, writer.partition)
        statements = [statement for statement in sighting.statements if statement.record.key not in staying]
        still_held = dict.fromkeys(moving.keys() & writer.state.pending, STILL_STANDS)
        moves = (change_of_place(self.store, self.run.id, each) for each in sorted(set(moving.values())))
        moved = next(filter(None, moves), None) if seen_at is None else None
        must_hold = {**sighting.must_hold, **still_held}
        return writer, replace(sighting, statements=statements, must_hold=must_hold, moved=moved)

    def offer(
        self,
        writer: PartitionWriter,
        sighting: Sighting,
        done: Done,
        *,
        ruling: Ruling | None = None,
        only_adds: bool = False,
    ) -> None:
        """Apply a sighting's additions and gate the rest. If the rest removes anything, it waits for `finish`."""
        state = writer.state
        sighting = take_in(state, sighting)
        decision = ONLY_ADDITIONS if only_adds else self.gate.decide(state, sighting, ruling)
        if decision.proposal and decision.proposal.removals:
            writer.save()
            packed = zlib.compress(pickle.dumps(sighting), 1)
            self._waiting.append(_Waiting(writer.partition, decision.proposal.removals, packed, ruling, done))
        else:
            holding.carry_out(state, sighting, decision)
            writer.save()
            done(writer)

    def finish(self, before_each: PartitionCallback = lambda partition: None, *, infer: bool = True) -> None:
        """Apply the absence of partitions that the listing lacks, then gate each partition that would remove records.

        Those partitions wait until now because one threshold counts the whole run's removals. With `infer=False`, no
        partition is taken to have vanished.
        """
        if infer:
            for read in self._vanished():
                self.apply(read)
        put_off, self._put_off = self._put_off or [], None
        for apply in put_off:
            apply()
        waiting, self._waiting = self._waiting, []
        if not waiting:
            return
        ours = {entry.partition for entry in waiting}
        with self.store.reading():
            elsewhere = sum(h.removals for h in holds.open_holds(self.store, self.source) if h.partition_id not in ours)
            removals = elsewhere + sum(entry.removals for entry in waiting)
            active = partitions.active_records(self.store, self.source)
        too_many = run_reason(removals, active, self.gate.limits)
        for entry in waiting:
            before_each(entry.partition)
            with self.run.commit(entry.partition) as commit:
                writer = PartitionWriter(self.run, commit, entry.partition)  # with any verdict given in the meantime
                state, sighting = writer.state, pickle.loads(zlib.decompress(entry.packed))
                holding.carry_out(state, sighting, self.gate.decide(state, sighting, entry.ruling, too_many))
                writer.save()
                entry.done(writer)

    def _vanished(self) -> list[Read]:
        """Make a `vanished` read for each stored partition that this run's listing lacks, if that was complete."""
        listing = self._listing[0] if self._listing else None
        if not listing or not listing.roster or not listing.roster.complete:
            return []
        with self.store.reading():
            stored = partitions.of_source(self.store, self.source).values()
            held = {hold.partition_id for hold in holds.open_holds(self.store, self.source)}
        present, folder = listing.roster.present(), listing.roster.folder
        return [
            absence_from(listing, p)
            for p in stored
            if p.ref not in present and p.folder == folder and p.id not in self._visited
            if p.listed or p.active or p.id in held
        ]

    def _fail(self, read: Read, partition: int, ids: ReadIds, cause: Exception | Finding) -> Finding:
        """Record that a read failed, and return the finding that says why."""
        failure = cause if isinstance(cause, Finding) else finding_from_error(cause)
        understood = is_understood(read, cause)
        self.all_understood &= understood
        self._waiting = [entry for entry in self._waiting if entry.partition != partition]
        with self.run.commit(partition) as commit:
            self.run.report(commit, [failure, stale_reply()] if read.extent == "stale" else [failure])
            replies.mark(self.store, ids.reply_set, understood=understood)
            reads.conclude(self.store, ids.read, commit, "failed")
            self._count(read, partition, "failed", in_words(failure))
        return failure

    def _count(self, read: Read, partition: int, result: reads.Result, error: str | None) -> None:
        """Record an attempt to read a partition in the store, the tally and the log."""
        assert read.partition is not None
        partitions.note_attempt(self.store, partition, read.at, read.partition.activity, error, result == "failed")
        self.run.tally.partitions["failed" if result == "failed" else "read"] += 1
        self.run.tally.partial |= error is not None
        facts = {"event": "partition-read", "run": self.run.id, "partition": read.partition.name, "result": result}
        log.info("%s: %s", read.partition.name, error or "read", extra=facts)
