"""From stored replies to committed changes or a hold, one partition at a time."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from adapters.contract import Known, Normalised, SourceError
from ingest.config import Thresholds
from ingest.pipeline import gate
from ingest.pipeline.proposal import Proposal, changes_in
from ingest.pipeline.writer import PartitionWriter, RunWriter
from manifests.board import Benchmark
from manifests.record import Change, Record
from manifests.references import referenced_digests
from manifests.source import Finding
from store import authors, benchmarks, boards, history, holds, manifests, partitions, replies
from store.history import Provenance
from store.replies import ReplySet

VANISHED = "it has vanished from the source's listing"


@dataclass(frozen=True)
class Look:
    """One look at a partition: its replies, or its absence from the listing."""

    partition: int
    reply_set: int
    vanished: bool = False
    may_be_whole: bool = True
    additions_only: bool = False


@dataclass(frozen=True)
class _Deferred:
    look: Look
    removals: int
    active: int


class Applier:
    def __init__(self, run: RunWriter, limits: Thresholds) -> None:
        self.run, self.store, self.limits = run, run.store, limits
        self.replaying = run.mode == "replay"
        self._deferred: list[_Deferred] = []

    def apply(self, commit: int, look: Look, fetched: ReplySet | None) -> Normalised:
        """Apply the look's additions, and gate the rest. If it removes anything, the rest waits for `finish`."""
        writer = PartitionWriter(self.run, commit, look.partition)
        read, changes = self._compare(writer, look, fetched)
        manifests.save(self.store, commit, self.run.adapter.name, read.manifests.values(), read.records)
        if fetched:
            self._save_surroundings(commit, look, read, fetched)
        whole = read.whole and look.may_be_whole
        additions_only = look.additions_only or (not whole and holds.open_hold_of(self.store, look.partition))
        at_once = ("added",) if additions_only else ("added", "annotated")
        writer.apply([change for change in changes if change.kind in at_once], self._provenance(look))
        if not additions_only:
            proposal = self._proposal(writer, look, read, changes)
            active = sum(version.state == "active" for version in writer.versions.values())
            if proposal.removals:
                self._deferred.append(_Deferred(look, proposal.removals, active))
            else:
                self._decide(writer, look, proposal, whole, gate.partition_reason(proposal, active, self.limits))
        writer.log_leaders()
        return read

    def finish(self) -> None:
        """Now that the whole run's removals are known, apply or hold the partitions that have any."""
        if not self._deferred:
            return
        source, waiting = self.run.adapter.name, {entry.look.partition for entry in self._deferred}
        with self.store.reading():
            elsewhere = sum(h.removals for h in holds.open_holds(self.store, source) if h.partition_id not in waiting)
            removals = elsewhere + sum(entry.removals for entry in self._deferred)
            too_many = gate.run_reason(removals, partitions.active_records(self.store, source), self.limits)
        for entry in self._deferred:
            look = entry.look
            with self.run.commit(look.partition) as commit:
                # Normalising again keeps memory bounded, and sees any verdict given in the meantime.
                writer = PartitionWriter(self.run, commit, look.partition)
                fetched = None if look.vanished else replies.load(self.store, look.reply_set)
                read, changes = self._compare(writer, look, fetched)
                proposal = self._proposal(writer, look, read, changes)
                reason = gate.partition_reason(proposal, entry.active, self.limits)
                self._decide(writer, look, proposal, True, reason or (too_many if proposal.removals else None))
                writer.log_leaders()

    def _provenance(self, look: Look, hold: int | None = None) -> Provenance:
        return Provenance("adapter" if self.replaying else "source", look.reply_set, hold)

    def _compare(
        self, writer: PartitionWriter, look: Look, fetched: ReplySet | None
    ) -> tuple[Normalised, list[Change]]:
        known = {key: version.record for key, version in writer.versions.items()}
        if fetched is None:
            emptied = [replace(board, rows=[]) for board in writer.boards.values()]
            read = Normalised(gone=dict.fromkeys(known, "its benchmark is no longer listed"), boards=emptied)
        else:
            failed = [Finding("fetch-failed", r.error, r.path) for r in fetched.replies.values() if r.error]
            whole_boards, memory = (
                boards.last_whole(self.store, look.partition),
                partitions.memory(self.store, look.partition),
            )
            given = Known(known, whole_boards, memory, look.may_be_whole and not failed)
            read = self.run.adapter.normalise(fetched.partition, fetched.replies, given)
            read.findings[:0] = failed
            read.whole = read.whole and not failed
            self._check(read, known)
        return read, changes_in(read, known, whole=read.whole and look.may_be_whole)

    def _check(self, read: Normalised, known: Mapping[str, Record]) -> None:
        """Refuse an adapter's mistakes, which history would otherwise keep for ever."""
        prefix = f"{self.run.adapter.name}/"
        keys = {record.key for record in read.records}
        if len(keys) < len(read.records) or not all(key.startswith(prefix) for key in keys):
            raise SourceError(f"the adapter gave a key twice, or one that doesn't start with {prefix}")
        if any(row.key not in keys and row.key not in known for board in read.boards for row in board.rows):
            raise SourceError("the adapter gave a board row that has no record")
        wanted = referenced_digests(b"".join(manifest.body for manifest in read.manifests.values()))
        wanted.update(record.digest for record in read.records)
        if not all(manifests.has(self.store, digest) for digest in wanted - read.manifests.keys()):
            raise SourceError("the adapter referred to a manifest that it did not keep")

    def _save_surroundings(self, commit: int, look: Look, read: Normalised, fetched: ReplySet) -> None:
        """Everything that a read brings besides records and boards. None of it is gated."""
        described = {benchmark.id: benchmark for benchmark in read.benchmarks}
        for record in read.records:
            if record.benchmark_id not in described:
                described[record.benchmark_id] = Benchmark(record.benchmark_id, record.benchmark)
        benchmarks.save(self.store, commit, look.partition, described.values())
        names = read.authors or {r.author_id: r.author_name for r in read.records if r.author_id and r.author_name}
        for _, old, new in authors.save_names(self.store, commit, self.run.adapter.name, names, fetched.fetched_at):
            read.report("author-renamed", f"{old} is now {new}")
        partitions.remember(self.store, look.partition, read.memory, read.in_flight)
        self.run.report(commit, read.findings)
        self.run.tally.ignored.update(read.ignored)

    def _proposal(self, writer: PartitionWriter, look: Look, read: Normalised, changes: list[Change]) -> Proposal:
        edits = (change for change in changes if change.kind not in ("added", "annotated"))
        proposal = Proposal.of(edits, read.boards, writer.boards)
        rejected = holds.rejections(self.store, look.partition)
        if rejected and read.whole and not self.replaying:
            holds.lapse(self.store, look.partition, rejected - proposal.items())
            rejected &= proposal.items()
        return proposal.without(rejected)

    def _decide(self, writer: PartitionWriter, look: Look, proposal: Proposal, whole: bool, reason: str | None) -> None:
        hold = holds.open_hold_of(self.store, look.partition)
        if look.vanished and proposal.changes:
            reason = VANISHED
        if hold and hold.signature == proposal.signature():
            self._confirm(writer, look, proposal, hold.id, whole)
            return
        if hold:
            holds.close(self.store, writer.commit, hold.id, "replaced" if reason or proposal.changes else "recovered")
        if reason:
            counts = (len(proposal.changes), proposal.removals)
            new = holds.create(
                self.store, writer.commit, look.partition, reason, proposal.signature(), *counts, look.reply_set
            )
            history.propose(self.store, proposal.changes, writer.versions, self._provenance(look, new))
            self._confirm(writer, look, proposal, new, whole)
            return
        writer.apply(proposal.changes, self._provenance(look))
        writer.apply_boards(proposal.boards, whole=whole)
        all_applied = not holds.rejections(self.store, look.partition)
        if look.vanished and all_applied:
            benchmarks.withdraw(self.store, writer.commit, look.partition)
        self._mark(look, whole, settled=all_applied)

    def _confirm(self, writer: PartitionWriter, look: Look, proposal: Proposal, hold: int, whole: bool) -> None:
        holds.confirm(
            self.store, writer.commit, hold, look.reply_set, proposal.boards, whole=whole, vanished=look.vanished
        )
        self.run.tally.held += len(proposal.changes)
        self.run.tally.holds.append(hold)
        self._mark(look, whole, settled=False)

    def _mark(self, look: Look, whole: bool, *, settled: bool) -> None:
        if not self.replaying and not look.vanished:
            partitions.finish(self.store, look.partition, whole=whole, settled=settled)
