"""Bringing a partition into line with all of its reads, in the order of their times."""

from collections import defaultdict
from collections.abc import Iterable

from adapters.common.scoring import Metric
from ingest.gate.decision import Ruling
from ingest.gate.sighting import Sighting
from ingest.gate.state import PartitionState
from ingest.history.refold import Outcome, Refolded, Refolder
from ingest.pipeline.intake import Intake
from ingest.pipeline.partition_writer import PartitionWriter
from manifests.record import Record, Rejections, Statement, kind_of_change
from store import benchmarks, manifests, partitions, reads, records, replies
from store.database import Store


def merge(intake: Intake, partition: int, origin: str, *, approve: bool = False, ruling: Ruling | None = None) -> None:
    """Work the partition out afresh, and offer the gate whatever differs from the store.

    `origin` is `source` when there are new reads to take in, and `adapter` when only the adapter may have changed.
    In a rebuild, `ruling` is what the old store's gate made of the same merge.
    """
    run, store = intake.run, intake.store
    with run.commit(partition) as commit:
        writer = PartitionWriter(run, commit, partition)
        folded = Refolder(run.timeline, run.adapter, intake.gate, partition, writer.state, approve=approve).refold()
        _report(intake, commit, folded.outcomes, origin)
        if folded.last is None:
            _conclude(store, commit, partition, folded.outcomes)
            return
        sighting = _difference(folded, writer.state, origin, intake.gate.ranks_by)
        _save_manifests(store, commit, intake.source, folded, [statement.record for statement in sighting.statements])
        known = benchmarks.of_partition(store, partition)
        described = [b for b in folded.benchmarks.values() if not sighting.proof.has_vanished or b.id not in known]
        intake.save_benchmarks_and_names(writer, described, folded.names, latest=False)
        partitions.remember(store, partition, folded.state.memory, folded.in_flight)
        partitions.unsettle(store, partition)
        writer, sighting = intake.adopt(
            writer, sighting, lambda key: folded.last_seen[key].placed_at if key in folded.last_seen else ""
        )
        if not folded.state.hold and not writer.state.hold and not writer.state.rejections:
            writer.state.baselines |= folded.state.baselines
        writer.state.rejections = _rejected_in(folded, sighting) | writer.state.rejections
        outcomes = folded.outcomes

        def done(_: PartitionWriter) -> None:
            _conclude(store, commit, partition, outcomes)
            run.note_adapter_version(partition)

        intake.offer(writer, sighting, done, ruling=ruling)
        _mark_seen(store, folded, writer.state)


def _report(intake: Intake, commit: int, outcomes: Iterable[Outcome], origin: str) -> None:
    """Record the findings and counts of the reads that were gone through again.

    A new read's findings are always reported. An old read's are reported again only in a replay, and only if the
    adapter still can't understand that read.
    """
    run, tried = intake.run, []
    for outcome in outcomes:
        is_new = outcome.read.result == "pending"
        if is_new or origin == "adapter":
            tried.append(outcome.result)
            if outcome.read.extent != "vanished":
                whole = outcome.result == "whole" if is_new else None
                replies.mark(intake.store, outcome.read.reply_set, whole=whole, understood=outcome.understood)
            if is_new or not outcome.understood:
                run.report(commit, outcome.findings)
            intake.all_understood &= outcome.understood
            run.tally.partial |= not outcome.understood
    if tried:
        run.tally.partitions["failed" if set(tried) == {"failed"} else "read"] += 1


def _difference(folded: Refolded, stored: PartitionState, origin: str, ranks_by: Metric) -> Sighting:
    """Build one sighting of all that differs between the recomputed partition and the stored one.

    A stored record that no read mentions is left out, so it stays as it is.
    """
    state, last = folded.state, folded.last
    assert last is not None
    held = state.held_changes()
    removals = {key: change for key, change in held.items() if change.kind == "removed"}
    before, statements = stored.as_last_shown(), []
    for key, record in state.as_last_shown().items():
        reply_set = state.pending[key].reply_set if key in state.pending else folded.made_by[key]
        if key not in before and key in removals:
            statements.append(Statement(removals[key].new, removals[key].reply_set or reply_set, origin))
        elif key not in before or kind_of_change(before[key], record):
            richer = origin == "source" and key in before and _same_figures(before[key], record, ranks_by)
            statements.append(Statement(record, reply_set, origin, richer))
    shown = {key for key, seen in folded.last_seen.items() if origin == "adapter" or seen.result == "pending"}
    latest = dict(state.boards)
    if state.hold:
        latest |= {board.id: board for board in state.hold.boards}
    waiting = stored.pending.keys() - stored.held_changes().keys()
    return Sighting(
        reply_set=last.reply_set,
        origin=origin,
        proof=last.proof.as_net(),
        statements=statements,
        boards=[board for board in latest.values() if board != stored.boards.get(board.id)],
        shown=frozenset((shown - waiting - removals.keys()).union(s.record.key for s in statements)),
        gone={key: change.new.reason or "" for key, change in removals.items() if key in before},
        must_hold=folded.must_hold | dict.fromkeys(held, state.hold.reason if state.hold else ""),
    )


def _rejected_in(folded: Refolded, difference: Sighting) -> Rejections:
    """Return the rejections that still stand on the records that differ.

    The store can lack one. Format 1 forgot a rejection as soon as another change was proposed for the same record.
    """
    keys = {key for verdict in folded.verdicts if not verdict.approved for key, _, _ in verdict.items}
    keys &= {statement.record.key for statement in difference.statements}
    return {(key, kind): edit for (key, kind), edit in folded.state.rejections.items() if key in keys}


def _same_figures(old: Record, new: Record, ranks_by: Metric) -> bool:
    return old.value == new.value and old.fields.get(ranks_by.field) == new.fields.get(ranks_by.field)


def _save_manifests(store: Store, commit: int, source: str, folded: Refolded, used: list[Record]) -> None:
    """Store the recomputed manifests, except the run manifests of record versions that are not in `used`."""
    unused = folded.runs - {record.digest for record in used}
    manifests.save(store, commit, source, (m for m in folded.manifests.values() if m.digest not in unused), used)


def _mark_seen(store: Store, folded: Refolded, state: PartitionState) -> None:
    by_set = defaultdict(list)
    for key, seen in folded.last_seen.items():
        if key in state.accepted:
            by_set[seen.reply_set].append(key)
    for reply_set, keys in by_set.items():
        records.mark_seen(store, keys, reply_set)


def _conclude(store: Store, commit: int, partition: int, outcomes: list[Outcome]) -> None:
    """Record the result of each newly merged read.

    A new read that is later than all the old ones also becomes the partition's last read, which the next sync uses.
    """
    pending = [outcome.read.result == "pending" for outcome in outcomes]
    last_old = max((position for position, is_new in enumerate(pending) if not is_new), default=-1)
    for position, outcome in enumerate(outcomes):
        read = outcome.read
        if pending[position]:
            reads.conclude(store, read.id, commit, outcome.result, behind=position < last_old)
        if outcome.held is not None and (pending[position] or read.held is None):
            reads.mark_judged(store, read.id, held=outcome.held, merged_in=commit)
        if position > last_old:
            if read.extent == "vanished":
                partitions.mark_vanished(store, partition)
            else:
                partitions.start_read(store, partition, read.reply_set)
                partitions.note_attempt(store, partition, read.placed_at, None, None, outcome.result == "failed")
