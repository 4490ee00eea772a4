"""Importing reads from elsewhere, and putting each in its place in time."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ingest.config import Config
from ingest.errors import UsageError
from ingest.fetch.passes import Input
from ingest.fetch.worker import with_normalised, worker_for
from ingest.history.inputs import Inputs
from ingest.history.new_passes import NewPass, NewPasses
from ingest.history.playback import Latest, PastClock, Playback
from ingest.pipeline.last_reads import catch_up
from ingest.pipeline.run import OnProgress, no_progress, opened_for_run
from ingest.pipeline.verdicts import Decider, decide_holds
from ingest.times import parse_when
from manifests.instants import format_instant
from store import holds, ledger, partitions, reads
from store.database import Store, system_clock
from store.holds import Hold
from store.ledger import Run, Span
from store.record_cache import RecordCache
from store.timeline import Timeline


@dataclass(frozen=True)
class ImportRequest:
    """The arguments of `ingest import`."""

    paths: Sequence[Path]
    source: str | None = None
    at: str | None = None
    approver: str | None = None
    """Who approves each hold as it arises. With None, holds are left open."""
    dry_run: bool = False


class _Import:
    def __init__(
        self, store: Store, config: Config, inputs: list[Input], approver: str | None, progress: OnProgress
    ) -> None:
        self.store, self.limits, self.approver, self.progress = store, config.gate, approver, progress
        self.adapters = {each.adapter.name: each.adapter for each in inputs}
        passes = list(heapq.merge(*(each.passes for each in inputs), key=lambda each: each.at))
        self._oldest_pass = passes[0].at if passes else None
        self.runs: dict[str, list[Run]] = {source: [] for source in self.adapters}
        self._records = RecordCache(store)
        self.command = ledger.new_command()
        self._held_before = {hold.id for hold in holds.open_holds(store)}
        done = count()
        self._new = {
            source: NewPasses(
                store, source, [p for p in passes if p.source == source], lambda: progress(next(done), len(passes))
            )
            for source in self.adapters
        }
        self._inputs = inputs
        for each in inputs:
            self._new[each.adapter.name].faults += each.faults

    def play(self, clock: PastClock) -> None:
        """Import every read that the store doesn't have yet.

        If the oldest new read is no earlier than the store's last write, each pass becomes a run under its own time.
        Otherwise the runs are dated now. A source's passes are still runs of their own if they follow all of its reads,
        and if not, they are merged into its history in one run.
        """
        timeline = Timeline(self.store)
        ended = timeline.ended()
        oldest = {source: new.oldest.first.at for source, new in self._new.items() if new.oldest}
        early = {source: at for source, at in oldest.items() if ended and at < ended}
        late = [s for s, at in early.items() if any(at < read.placed_at for read in reads.of_source(timeline, s))]
        for source in late:
            self._merge_in(source)
        if not early:
            clock.advance(ended or self._oldest_pass or self.store.now())
        self._play_in_turn([source for source in self.adapters if source not in late], None if early else clock)

    def _play_in_turn(self, sources: list[str], clock: PastClock | None) -> None:
        """Apply each pass of these sources as a run of its own. With a clock, that is under the pass's own time."""
        for source in sources:
            self._finish_earlier_import(source)
        latest = Latest()
        for each in heapq.merge(*(self._new[source] for source in sources), key=lambda each: each.of.at):
            self._play_pass(each, latest, clock.advance if clock else lambda at: None)
        for source in sources:
            if all(run.mode != "import" for run in self.runs[source]) or self._new[source].faults:
                playback = self._start(source)
                playback.stage_vanished()
                self._finish(playback)

    def _finish_earlier_import(self, source: str) -> None:
        """Merge any reads that a killed import stored but didn't apply, and approve its holds if asked to."""
        if reads.awaiting_merge(self.store, source):
            new = self._new[source]
            self._finish(self._start(source, settled=new.is_first_import and bool(new.oldest and new.oldest.is_commit)))
        self._approve(source)

    def _play_pass(self, each: NewPass, latest: Latest, advance_clock: Callable[[str], None]) -> None:
        source, folders = each.of.source, each.of.folders
        advance_clock(each.first.at)
        playback = self._start(source, settled=each.is_settled)
        with worker_for(source, 0 if partitions.active_records(self.store, source) else len(folders)) as worker:
            for read, ahead in with_normalised(worker, each.reads):
                advance_clock(read.at)
                playback.apply(read, folders, is_latest=latest.admit(read), ahead=ahead)
        playback.intake.finish()
        self._finish(playback)

    def _merge_in(self, source: str) -> None:
        """Store all of a source's reads, and then merge them into its history in one run."""
        playback = self._start(source)
        for each in self._new[source]:
            for read in each.reads:
                playback.stage(read, each.of.folders)
        playback.stage_vanished()
        self._finish(playback, self.progress)

    def _start(self, source: str, *, settled: bool = False) -> Playback:
        with self.store.writing():
            playback = Playback(self._records, self.adapters[source], self.limits, self.command)
            ledger.mark_announced(self.store, playback.run.id, announced=False)
        if not self.runs[source]:
            catch_up(playback.run, self.limits)  # or the adapter's corrections would pass for the source's changes
        if settled:
            playback.hold_nothing()
        return playback

    def _finish(self, playback: Playback, progress: OnProgress = no_progress) -> None:
        source, faults = playback.source, self._new[playback.source].faults
        playback.merge_staged(approve=bool(self.approver), progress=progress)
        for each in self._inputs:
            if each.adapter.name == source:
                playback.report(each.remarks, faults=False)
                each.remarks.clear()
        playback.report(faults, faults=True)
        faults.clear()
        self.runs[source].append(playback.finish())
        self._approve(source)

    def _opened_by_import(self, hold: Hold) -> bool:
        """Check whether this import opened a hold, or an earlier import of the same reads did."""
        if hold.id not in self._held_before:
            return True
        return hold.run in reads.runs_that_applied(self.store, hold.partition_id, self._new[hold.source].names)

    def _approve(self, source: str) -> None:
        def ours() -> list[Hold]:
            return list(filter(self._opened_by_import, holds.open_holds(self.store, source)))

        if self.approver and ours():
            by = Decider(self.approver, "imported with --approve", self.command, silent=True)
            self.runs[source] += decide_holds(self.store, "approve", ours, by)


def _parse_at(when: str | None, now: str) -> str | None:
    if when is None:
        return None
    if (at := parse_when(when, now)) is None:
        raise UsageError(f"--at {when!r} is not a date or time such as 2026-09-02T08:00, or an age such as 7d")
    if at > now:
        raise UsageError(f"--at {when} is in the future: say when the files were saved")
    return at


@contextmanager
def importing(
    config: Config, request: ImportRequest, progress: OnProgress = no_progress
) -> Iterator[tuple[Store, list[tuple[list[Run], Span]]]]:
    """Do the import, and yield each source's runs and commits. In a dry run, the store is a scratch copy."""
    if not request.paths:
        raise UsageError("name a store, a folder or a saved reply to import")
    now, clock = format_instant(system_clock()), PastClock()
    with ExitStack() as stack:
        at = _parse_at(request.at, now)
        inputs = Inputs(config, request.source, at, now, lambda: store).open(request.paths, stack)
        sources = sorted({each.adapter.name for each in inputs})
        store: Store = stack.enter_context(opened_for_run(config.db, sources, dry_run=request.dry_run, clock=clock))
        start = ledger.last_commit(store)
        work = _Import(store, config, inputs, request.approver, progress)
        work.play(clock)
        clock.return_to_present()
        yield store, [(work.runs[source], Span(start, source=source)) for source in sources]
