"""Applying an operator's verdicts. Each is a run of its own, in one transaction, with no network."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, TypeVar

from ingest.errors import IngestError, NotFound
from ingest.gate import holding
from ingest.opening import adapter_or_stand_in
from ingest.pipeline.intake import PartitionCallback
from ingest.pipeline.partition_writer import PartitionWriter
from ingest.pipeline.run_writer import RunWriter
from ingest.questions.changes.diff import Summary
from ingest.questions.changes.review import hold_numbered
from ingest.questions.view import span_of_run
from manifests.record import Change, Kind
from store import holds, ledger, partitions
from store.database import Store
from store.hints import hint
from store.holds import Hold
from store.versions import Version

Subject = TypeVar("Subject", Hold, Version)


@dataclass(frozen=True)
class Decider:
    """Who gives a verdict, why, and in which command."""

    actor: str
    reason: str | None
    command: str | None = field(default_factory=ledger.new_command)
    silent: bool = False
    """Whether the verdict is part of an import or a rebuild, and so gets no notification."""


_WHY_CLOSED = {
    "approved": "was already approved",
    "rejected": "was already rejected",
    "replaced": "was replaced when the source proposed other changes",
    "recovered": "closed when the source recovered",
}


def choose_holds(store: Store, ids: Sequence[int], run: int | None) -> list[Hold]:
    """Return the open holds that `run` proposed, or else those with these ids, or else all that are open."""
    if run is not None:
        proposed = holds.proposed_in(store, span_of_run(store, run))
        if not proposed:
            raise NotFound(f"run {run} held nothing: see {hint('review')}")
        ids = [hold.id for hold in proposed if hold.state == "open"] or [proposed[0].id]
    if not ids:
        return holds.open_holds(store)
    chosen = [hold_numbered(store, number) for number in dict.fromkeys(ids)]
    for hold in chosen:
        if hold.state != "open":
            raise IngestError(
                f"hold {hold.id} {_WHY_CLOSED[hold.state]}, in run {hold.closed_run}: see {hint('review')}"
            )
    return chosen


def _by_partition(
    store: Store,
    subjects: Iterable[Subject],
    mode: str,
    by: Decider,
    done: list[Summary],
    before_each: PartitionCallback,
) -> Iterator[tuple[PartitionWriter, list[Subject]]]:
    """Yield a writer for each partition, with the holds or record versions that belong to that partition.

    Each source gets one run, whose summary is appended to `done`. Each partition gets one commit.
    """
    ordered = sorted(subjects, key=lambda subject: (subject.source, subject.partition_id))
    for source, of_source in groupby(ordered, lambda subject: subject.source):
        run = RunWriter(store, adapter_or_stand_in(store, source), mode, by.command, by.actor, by.reason)
        if by.silent:
            ledger.mark_announced(store, run.id)
        for partition, group in groupby(of_source, lambda subject: subject.partition_id):
            before_each(partition)
            with run.commit(partition) as commit:
                writer = PartitionWriter(run, commit, partition)
                yield writer, list(group)
                partitions.unsettle(store, partition)
        done.append(run.finish())


def decide_holds(
    store: Store,
    verdict: Literal["approve", "reject"],
    ids: Sequence[int],
    run: int | None,
    by: Decider,
    before_each: PartitionCallback = lambda partition: None,
) -> list[Summary]:
    """Approve or reject the holds that `choose_holds` picks. Return one run for each source."""
    done: list[Summary] = []
    with store.writing(durable=True):
        for writer, _ in _by_partition(store, choose_holds(store, ids, run), verdict, by, done, before_each):
            if verdict == "approve":
                holding.approve(writer.state)
            else:
                holding.reject(writer.state)
            writer.save()
    return done


def set_retraction(
    store: Store,
    verdict: Literal["retract", "reinstate"],
    find: Callable[[], list[Version]],
    by: Decider,
    before_each: PartitionCallback = lambda partition: None,
) -> list[Summary]:
    """Retract or reinstate the records that `find` returns, skipping any that are already in that state."""
    retracting = verdict == "retract"
    done: list[Summary] = []
    with store.writing(durable=True):
        chosen = [version for version in find() if (version.retraction is None) == retracting]
        for writer, versions in _by_partition(store, chosen, verdict, by, done, before_each):
            kind: Kind = "retracted" if retracting else "reinstated"
            writer.state.journal.applied += [Change(kind, v.record, v.record, origin="operator") for v in versions]
            writer.save(retraction=by.reason if retracting else None)
    return done
