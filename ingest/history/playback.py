"""Giving past reads to the intake. Each is applied under its own time, or merged in if the store has later ones."""

from collections.abc import Callable, Mapping
from datetime import datetime

from adapters.common.contract import Adapter
from ingest.fetch.failures import finding_from_error
from ingest.fetch.worker import Ahead
from ingest.gate.decision import Decision, Gate, Ruling
from ingest.gate.sighting import Sighting
from ingest.gate.state import PartitionState
from ingest.history.merge import merge
from ingest.pipeline.intake import Intake
from ingest.pipeline.precedents import Precedent
from ingest.pipeline.raw_reads import absence_from, store_listing, store_partition_read
from ingest.pipeline.run import OnProgress, no_progress
from ingest.pipeline.run_writer import RunWriter
from ingest.settings import Thresholds
from manifests.instants import parse_instant
from manifests.source import Finding, Read
from store import ledger, partitions, reads, replies
from store.database import system_clock
from store.ledger import Run
from store.record_cache import RecordCache


class PastClock:
    """A store's clock for playing past reads. It tells the real time until it is first advanced to a past one."""

    def __init__(self) -> None:
        self._at: str | None = None
        self._is_stopped = False

    def __call__(self) -> datetime:
        return parse_instant(self._at) if self._at else system_clock()

    def advance(self, at: str) -> None:
        """Move to a past time, but never back from one."""
        if not self._is_stopped:
            self._at = max(self._at or at, at)

    def without_advancing(self, work: Callable[[], None]) -> None:
        """Do some work at the clock's present reading, whatever times that work asks for."""
        self._is_stopped = True
        try:
            work()
        finally:
            self._is_stopped = False

    def return_to_present(self) -> None:
        self._at = None


class _OpenGate(Gate):
    """A gate that holds nothing new, for a past that is settled."""

    def decide(
        self,
        state: PartitionState,
        sighting: Sighting,
        ruling: Ruling | None = None,
        too_many_removals: str | None = None,
    ) -> Decision:
        return super().decide(state, sighting, ruling or Ruling(None))


class Playback:
    """One run of past reads. It sends no notification."""

    def __init__(
        self, cache: RecordCache, adapter: Adapter, limits: Thresholds, command: str | None, mode: str = "import"
    ) -> None:
        store = cache.store
        with store.writing():
            ledger.mark_interrupted(store, adapter.name)
            self.run = RunWriter(store, adapter, mode, command, cache=cache)
            ledger.mark_announced(store, self.run.id)
        self.store, self.source, self.intake = store, adapter.name, Intake(self.run, limits)
        self._partial = False
        self._seen: set[str] = set()
        self._listed: set[str] = set()
        self._staged_sets: dict[int | None, int] = {}
        self._newest_listing: str | None = None
        self._folder = ""
        """The folder that the last staged listing was read from, or "" for the network."""

    def hold_nothing(self) -> None:
        """Apply this run's reads as they happened, however much they change."""
        self.intake.gate = _OpenGate(self.intake.gate.limits, self.intake.gate.ranks_by)

    def report(self, found: list[Finding], *, faults: bool) -> None:
        """Store findings that belong to no read. With `faults`, any of them makes the run partial."""
        if found:
            with self.run.commit() as commit:
                self.run.report(commit, found)
            self._partial |= faults

    def apply(
        self,
        read: Read,
        folders: Mapping[str, str],
        *,
        is_latest: bool,
        earlier: Precedent | None = None,
        ahead: Ahead | None = None,
    ) -> None:
        """Apply a past read as if it were live.

        It is staged instead if it is not the latest read of its partition, or if this run has already applied a read of
        that partition.
        """
        name = read.partition.id if read.partition else ""
        if not is_latest or name in self._seen:
            self.stage(read, folders, earlier)
            return
        self._seen.add(name)
        if read.roster:
            self._listed = read.roster.present()
        elif read.partition and read.extent == "full" and name not in self._listed:
            with self.run.transaction():
                known = partitions.of_source(self.store, self.source).get(name)
                folder = folders.get(name, known.folder if known else "")
                partitions.mark_listed(self.store, self.source, folder, [read.partition])
        failure = self.intake.apply(read, ahead=ahead, earlier=earlier)
        if failure and read.partition is None:
            self._partial = True

    def stage(self, read: Read, folders: Mapping[str, str], earlier: Precedent | None = None) -> None:
        """Store a read without applying it. `merge_staged` then puts it in its place in time."""
        if read.partition is None:
            self._stage_listing(read)
            return
        with self.run.transaction():
            folder = folders.get(read.partition.id, self._folder)
            stored = partitions.find_or_add(self.store, self.source, read.partition, folder)
            with self.run.commit(stored.id) as commit:
                last_set, listing_set = self._staged_sets.get(stored.id), self._staged_sets.get(None)
                ids = store_partition_read(self.store, commit, read, stored, last_set, listing_set)
                if earlier and earlier.read.held is not None:
                    reads.mark_judged(self.store, ids.read, held=earlier.read.held)
        if read.extent != "vanished":
            self._staged_sets[stored.id] = ids.reply_set

    def _stage_listing(self, read: Read) -> None:
        with self.run.commit() as commit:
            if self._newest_listing is None:
                known = reads.of_listings(self.run.timeline, self.source)
                self._newest_listing = max((listing.placed_at for listing in known), default="")
            ids = store_listing(self.store, commit, read, latest=read.at >= self._newest_listing)
            self._staged_sets[None] = ids.reply_set
            self.run.report(commit, [read.failure] if read.failure else read.findings)
        self._newest_listing = max(self._newest_listing, read.at)
        self._folder = read.roster.folder if read.roster else ""
        if (read.failure or read.findings) and not read.whole:
            self._partial = True

    def stage_vanished(self) -> None:
        """Stage a `vanished` read for each partition that is missing from the newest complete listing.

        This is needed when stores are joined: the listing may come from one store, and the partition from the other. A
        partition that has been read since that listing is left alone.
        """
        store, timeline = self.store, self.run.timeline
        for stored in reversed(reads.of_listings(timeline, self.source)):
            listing = replies.load(store, stored)
            if listing.roster and listing.roster.complete:
                break
        else:
            return
        present, folder = listing.roster.present(), listing.roster.folder
        self._staged_sets[None] = stored.reply_set
        for partition in partitions.of_source(store, self.source).values():
            if partition.ref not in present and partition.folder == folder:
                known = reads.of_partition(timeline, partition.id)
                if known and known[-1].extent != "vanished" and known[-1].placed_at < listing.at:
                    self.stage(absence_from(listing, partition), {})

    def merge_staged(
        self,
        *,
        approve: bool = False,
        progress: OnProgress = no_progress,
        ruling: Callable[[int], Ruling | None] = lambda partition: None,
    ) -> None:
        """Merge the staged reads into their partitions."""
        waiting = reads.awaiting_merge(self.store, self.source)
        for done, partition in enumerate(waiting):
            progress(done, len(waiting))
            try:
                merge(self.intake, partition, "source", approve=approve, ruling=ruling(partition))
            except Exception as error:
                self.report([finding_from_error(error)], faults=True)
        self.intake.finish(infer=False)

    def finish(self) -> Run:
        """End the run. A reply that failed to arrive in the original read doesn't make it partial."""
        if self._partial or not self.intake.all_understood:
            return self.run.finish("partial")
        return self.run.finish("held" if self.run.tally.holds else "ok")


class Latest:
    """Tracks the newest read played so far for each partition, since two stores' passes can overlap in time."""

    def __init__(self) -> None:
        self._times: dict[tuple[str, str | None], str] = {}

    def admit(self, read: Read) -> bool:
        """Record a read's time, and return whether it is the newest of its partition so far."""
        subject = read.source, read.partition.id if read.partition else None
        self._times[subject] = max(self._times.get(subject, ""), read.at)
        return self._times[subject] == read.at
