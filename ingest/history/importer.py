"""Importing reads from elsewhere, and putting each in its place in time."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from ingest.config import Config
from ingest.errors import UsageError
from ingest.fetch.passes import Input, Pass
from ingest.fetch.worker import with_normalised, worker_for
from ingest.history.inputs import Inputs
from ingest.history.playback import Latest, PastClock, Playback
from ingest.pipeline.last_reads import catch_up
from ingest.pipeline.run import OnProgress, no_progress, opened_for_run
from ingest.pipeline.verdicts import Decider, decide_holds
from ingest.times import parse_when
from manifests.instants import format_instant
from manifests.source import Finding, Read
from store import holds, ledger, partitions, reads, replies
from store.database import Store, system_clock
from store.holds import Hold
from store.ledger import Run, Span
from store.record_cache import RecordCache
from store.timeline import Timeline

_NewPasses = Iterator[tuple[Pass, Read, Iterator[Read]]]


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
        self.passes = list(heapq.merge(*(each.passes for each in inputs), key=lambda each: each.at))
        self.runs: dict[str, list[Run]] = {source: [] for source in self.adapters}
        self._records = RecordCache(store)
        self.command = ledger.new_command()
        self._remarks: dict[str, list[Finding]] = defaultdict(list)
        self._faults: dict[str, list[Finding]] = defaultdict(list)
        self._passes_seen = {name for each in self.passes for name in each.former_names}
        self._held_before = {hold.id for hold in holds.open_holds(store)}
        for each in inputs:
            self._remarks[each.adapter.name] += each.remarks
            self._faults[each.adapter.name] += each.faults

    def play(self, clock: PastClock) -> None:
        """Import every read that the store doesn't have yet.

        If the oldest new read is no earlier than the store's last write, each pass becomes a run under its own time.
        Otherwise the reads are merged into the existing history, in one run for each source, dated now.
        """
        ended, passes = Timeline(self.store).ended(), self._new_passes()
        first = next(passes, None)
        if first and ended and first[1].at < ended:
            self._merge_in(chain([first], passes))
            return
        clock.advance(ended or (self.passes[0].at if self.passes else self.store.now()))
        for source in self.adapters:  # first merge any reads that a killed import stored but didn't apply
            if reads.awaiting_merge(self.store, source):
                self._finish(self._start(source))
            self._approve(source)
        if first:
            passes = chain([first], passes)
        self._play_in_turn(passes, clock)

    def _new_passes(self) -> _NewPasses:
        """Yield each pass that has reads the store lacks, with its first new read and an iterator over the others."""
        for done, each in enumerate(self.passes):
            self.progress(done, len(self.passes))
            new = self._new_reads(each)
            if first := next(new, None):
                yield each, first, new

    def _new_reads(self, each: Pass) -> Iterator[Read]:
        for read in each.reads():
            if isinstance(read, Finding):
                self._faults[each.source].append(read)
                continue
            self._passes_seen.add(read.imported_pass or "")
            if not replies.is_kept(self.store, read):
                yield read

    def _play_in_turn(self, passes: _NewPasses, clock: PastClock) -> None:
        """Apply each pass as a run of its own, under its own time."""
        latest = Latest()
        for each, first, rest in passes:
            clock.advance(first.at)
            playback = self._start(each.source)
            first_reads = 0 if partitions.active_records(self.store, each.source) else len(each.folders)
            with worker_for(each.source, first_reads) as worker:
                for read, ahead in with_normalised(worker, chain([first], rest)):
                    clock.advance(read.at)
                    playback.apply(read, each.folders, is_latest=latest.admit(read), ahead=ahead)
            playback.intake.finish()
            self._finish(playback)
        for source in self.adapters:
            if all(run.mode != "import" for run in self.runs[source]) or self._faults[source]:
                playback = self._start(source)
                playback.stage_vanished()
                self._finish(playback)

    def _merge_in(self, passes: _NewPasses) -> None:
        """Store all the reads, and then merge them into the history in one run for each source."""
        playbacks = {source: self._start(source) for source in self.adapters}
        for each, first, rest in passes:
            for read in chain([first], rest):
                playbacks[each.source].stage(read, each.folders)
        for playback in playbacks.values():
            playback.stage_vanished()
            self._finish(playback, self.progress)

    def _start(self, source: str) -> Playback:
        with self.store.writing():
            playback = Playback(self._records, self.adapters[source], self.limits, self.command)
            ledger.mark_announced(self.store, playback.run.id, announced=False)
        if not self.runs[source]:
            catch_up(playback.run, self.limits)  # or the adapter's corrections would pass for the source's changes
        return playback

    def _finish(self, playback: Playback, progress: OnProgress = no_progress) -> None:
        source = playback.source
        playback.merge_staged(approve=bool(self.approver), progress=progress)
        playback.report(self._remarks.pop(source, []), faults=False)
        playback.report(self._faults.pop(source, []), faults=True)
        self.runs[source].append(playback.finish())
        self._approve(source)

    def _opened_by_import(self, hold: Hold) -> bool:
        """Check whether this import opened a hold, or an earlier import of the same reads did."""
        if hold.id not in self._held_before:
            return True
        return hold.run in reads.runs_that_applied(self.store, hold.partition_id, self._passes_seen)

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
