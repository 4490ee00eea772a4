"""Applying an operator's verdicts. Each is a run of its own, in one transaction, with no network."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby
from typing import Literal, TypeVar

from ingest.gate import holding
from ingest.opening import adapter_or_stand_in
from ingest.pipeline.intake import PartitionCallback
from ingest.pipeline.partition_writer import PartitionWriter
from ingest.pipeline.run_writer import RunWriter
from manifests.record import Change, Kind
from store import ledger, partitions
from store.database import Store
from store.holds import Hold
from store.ledger import Run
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


def _by_partition(
    store: Store,
    subjects: Iterable[Subject],
    mode: str,
    by: Decider,
    done: list[Run],
    before_each: PartitionCallback,
) -> Iterator[tuple[PartitionWriter, list[Subject]]]:
    """Yield a writer for each partition, with the holds or record versions that belong to that partition.

    Each source gets one run, whose entry in the ledger is appended to `done`. Each partition gets one commit.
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
    find: Callable[[], list[Hold]],
    by: Decider,
    before_each: PartitionCallback = lambda partition: None,
) -> list[Run]:
    """Approve or reject the open holds that `find` returns. Return one run for each source."""
    done: list[Run] = []
    with store.writing(durable=True):
        for writer, _ in _by_partition(store, find(), verdict, by, done, before_each):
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
) -> list[Run]:
    """Retract or reinstate the records that `find` returns, skipping any that are already in that state."""
    retracting = verdict == "retract"
    done: list[Run] = []
    with store.writing(durable=True):
        chosen = [version for version in find() if (version.retraction is None) == retracting]
        for writer, versions in _by_partition(store, chosen, verdict, by, done, before_each):
            kind: Kind = "retracted" if retracting else "reinstated"
            writer.state.journal.applied += [Change(kind, v.record, v.record, origin="operator") for v in versions]
            writer.save(retraction=by.reason if retracting else None)
    return done
