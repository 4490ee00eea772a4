"""From stored replies to committed changes, one partition at a time."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from adapters.contract import Known, Normalised
from ingest.apply import thresholds
from ingest.apply.adapter_checks import check
from ingest.apply.holding import Read, decide, proposal_of
from ingest.apply.proposal import changes_in
from ingest.apply.run_writer import PartitionWriter, RunWriter
from ingest.config import Thresholds
from ingest.failures import finding_from_error
from manifests.board import Benchmark
from manifests.record import Change
from manifests.source import Finding
from store import authors, benchmarks, boards, holds, manifests, partitions, replies
from store.replies import ReplySet


@dataclass(frozen=True)
class _Waiting:
    read: Read
    removals: int
    active: int


class Applier:
    def __init__(self, run: RunWriter, limits: Thresholds) -> None:
        self.run, self.store, self.limits = run, run.store, limits
        self._waiting: list[_Waiting] = []

    @contextmanager
    def applying(
        self, read: Read, fetched: ReplySet | None, ahead: Normalised | None = None
    ) -> Iterator[tuple[int, Normalised]]:
        """Apply a read's additions and gate the rest, in a commit that the caller may add to.

        If the rest removes anything, it waits for `finish`. `ahead` is what the replies give when nothing is known.
        """
        waiting = []
        with self.run.commit(read.partition) as commit:
            writer = PartitionWriter(self.run, commit, read.partition)
            normalised, changes = self._compare(writer, read, fetched, ahead)
            if fetched:
                self._save_surroundings(commit, read, normalised, fetched)
            whole = normalised.whole and read.may_be_whole
            additions_only = read.additions_only or (not whole and holds.open_hold_of(self.store, read.partition))
            at_once = ("added",) if additions_only else ("added", "annotated")
            writer.apply([change for change in changes if change.kind in at_once], read.provenance())
            if not additions_only:
                proposal = proposal_of(writer, read, normalised, changes)
                active = writer.were_active()
                if proposal.removals:
                    waiting.append(_Waiting(read, proposal.removals, len(active)))
                else:
                    reason = thresholds.partition_reason(proposal, active, len(active), self.limits)
                    decide(writer, read, proposal, reason, whole=whole)
            writer.log_leaders()
            yield commit, normalised
        self._waiting += waiting

    def finish(self) -> None:
        """Now that the whole run's removals are known, apply or hold the partitions that have any."""
        if not self._waiting:
            return
        source, ours = self.run.adapter.name, {entry.read.partition for entry in self._waiting}
        with self.store.reading():
            elsewhere = sum(h.removals for h in holds.open_holds(self.store, source) if h.partition_id not in ours)
            removals = elsewhere + sum(entry.removals for entry in self._waiting)
            too_many = thresholds.run_reason(removals, partitions.active_records(self.store, source), self.limits)
        for entry in self._waiting:
            try:
                self._finish_one(entry, too_many)
            except Exception as error:
                failure = finding_from_error(error)
                with self.run.commit(entry.read.partition) as commit:
                    self.run.report(commit, [failure])
                    self.run.tally.partial = True

    def _finish_one(self, entry: _Waiting, too_many: str | None) -> None:
        """Normalising again keeps memory bounded, and sees any verdict that was given in the meantime."""
        read = entry.read
        with self.run.commit(read.partition) as commit:
            writer = PartitionWriter(self.run, commit, read.partition)
            fetched = None if read.vanished else replies.load(self.store, read.reply_set)
            normalised, changes = self._compare(writer, read, fetched)
            proposal = proposal_of(writer, read, normalised, changes)
            reason = thresholds.partition_reason(proposal, writer.were_active(), entry.active, self.limits)
            if proposal.removals:
                reason = thresholds.VANISHED if read.vanished else reason or too_many
            decide(writer, read, proposal, reason, whole=True)
            writer.log_leaders()

    def _compare(
        self, writer: PartitionWriter, read: Read, fetched: ReplySet | None, ahead: Normalised | None = None
    ) -> tuple[Normalised, list[Change]]:
        """Normalise, store the manifests, and say how the records differ from the stored ones."""
        known = {key: version.record for key, version in writer.versions.items()}
        if fetched is None:
            emptied = [replace(board, rows=[]) for board in writer.boards.values()]
            normalised = Normalised(gone=dict.fromkeys(known, "its benchmark is no longer listed"), boards=emptied)
        else:
            failed = [Finding("fetch-failed", r.error, r.path) for r in fetched.replies.values() if r.error]
            whole_boards, memory = (
                boards.last_whole(self.store, read.partition),
                partitions.memory(self.store, read.partition),
            )
            given = Known(known, whole_boards, memory, read.may_be_whole and not failed)
            usable = ahead if given == Known() else None
            normalised = usable or self.run.adapter.normalise(fetched.partition, fetched.replies, given)
            normalised.findings[:0] = failed
            normalised.whole = normalised.whole and not failed
            source = self.run.adapter.name
            check(self.store, source, normalised, known)
            manifests.save(self.store, writer.commit, source, normalised.manifests.values(), normalised.records)
        return normalised, changes_in(normalised, known, whole=normalised.whole and read.may_be_whole)

    def _save_surroundings(self, commit: int, read: Read, normalised: Normalised, fetched: ReplySet) -> None:
        """Everything that a read brings besides records and boards. None of it is gated."""
        records = normalised.records
        described = {benchmark.id: benchmark for benchmark in normalised.benchmarks}
        for record in records:
            if record.benchmark_id not in described:
                described[record.benchmark_id] = Benchmark(record.benchmark_id, record.benchmark)
        benchmarks.save(self.store, commit, read.partition, described.values())
        names = normalised.authors or {r.author_id: r.author_name for r in records if r.author_id and r.author_name}
        for _, old, new in authors.save_names(self.store, commit, self.run.adapter.name, names, fetched.fetched_at):
            normalised.report("author-renamed", f"{old} is now {new}")
            partitions.unsettle_source(self.store, self.run.adapter.name)  # the same replies now say something new
        partitions.remember(self.store, read.partition, normalised.memory, normalised.in_flight)
        self.run.report(commit, normalised.findings)
        self.run.tally.ignored.update(normalised.ignored)
