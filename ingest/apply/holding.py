"""Applying a proposal or holding it, and what that does to the partition's hold and rejections."""

from dataclasses import dataclass, replace

from adapters.contract import Normalised
from ingest.apply.proposal import Proposal
from ingest.apply.run_writer import PartitionWriter
from manifests.record import Change
from store import benchmarks, history, holds, partitions
from store.database import LATEST
from store.history import Provenance


@dataclass(frozen=True)
class Read:
    """One read of a partition: its replies, or its absence from the listing."""

    partition: int
    reply_set: int
    replayed: bool = False
    vanished: bool = False
    may_be_whole: bool = True
    additions_only: bool = False

    def provenance(self, hold: int | None = None) -> Provenance:
        return Provenance("adapter" if self.replayed else "source", self.reply_set, hold)


def held_changes(writer: PartitionWriter, hold: int) -> list[Change]:
    proposed = history.proposed(writer.store, hold, LATEST)
    return [Change(v.kind, writer.versions[v.record.key].record, v.record, v.detail_only) for v in proposed]


def proposal_of(writer: PartitionWriter, read: Read, normalised: Normalised, changes: list[Change]) -> Proposal:
    """What a read proposes, given the partition's open hold and its rejections."""
    if hold := holds.open_hold_of(writer.store, read.partition):
        # What the source said of a result stands after the result has aged out of sight. Only absence needs proof anew.
        in_sight = {record.key for record in normalised.records} | normalised.gone.keys()
        changes = changes + [
            c for c in held_changes(writer, hold.id) if c.kind != "removed" and c.new.key not in in_sight
        ]
    proposal = Proposal.of(changes, normalised.boards, writer.boards)
    rejected = holds.rejections(writer.store, read.partition)
    if rejected and normalised.whole and not read.replayed:  # those that it no longer proposes lapse
        holds.lapse(writer.store, read.partition, rejected - proposal.items())
        rejected &= proposal.items()
    return proposal.without(rejected)


def decide(writer: PartitionWriter, read: Read, proposal: Proposal, reason: str | None, *, whole: bool) -> None:
    """Hold the proposal if there is a reason to, or if it is held already. Apply it if not."""
    store, commit = writer.store, writer.commit
    hold = holds.open_hold_of(store, read.partition)
    settled = False
    if hold and hold.signature == proposal.signature():
        shown = replace(proposal, boards=holds.boards(store, hold.id))
        # A hold takes in new entrants, but no loss that a reviewer may not have seen.
        _confirm(writer, read, proposal if proposal.items() <= shown.items() else shown, hold.id, whole)
    else:
        if hold:
            holds.close(store, commit, hold.id, "replaced" if reason or proposal.changes else "recovered")
        if reason:
            counts = (len(proposal.changes), proposal.removals)
            new = holds.create(store, commit, read.partition, reason, proposal.signature(), *counts, read.reply_set)
            history.propose(store, proposal.changes, writer.versions, read.provenance(new))
            _confirm(writer, read, proposal, new, whole)
        else:
            writer.apply(proposal.changes, read.provenance())
            writer.apply_boards(proposal.boards, whole=whole)
            settled = not holds.rejections(store, read.partition)
    if read.vanished and settled:
        benchmarks.withdraw(store, commit, read.partition)
    if not read.replayed and not read.vanished:
        partitions.finish(store, read.partition, whole=whole, settled=settled)


def _confirm(writer: PartitionWriter, read: Read, proposal: Proposal, hold: int, whole: bool) -> None:
    holds.confirm(
        writer.store, writer.commit, hold, read.reply_set, proposal.boards, whole=whole, vanished=read.vanished
    )
    writer.run.tally.held += len(proposal.changes)
    writer.run.tally.holds.append(hold)
