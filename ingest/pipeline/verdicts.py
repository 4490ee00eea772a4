"""Applying an operator's verdicts. Each is a run of its own, in one transaction, with no network."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeVar

from ingest.gate import holding
from ingest.grouping import grouped
from ingest.opening import adapter_or_stand_in
from ingest.pipeline.intake import PartitionCallback
from ingest.pipeline.partition_writer import PartitionWriter
from ingest.pipeline.run_writer import RunWriter
from manifests.record import Change, Kind
from store import ledger, partitions, retracted_users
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


class User(NamedTuple):
    """The user whom a verdict names."""

    source: str
    id: str | None
    name: str | None


def _start_run(store: Store, source: str, mode: str, by: Decider) -> RunWriter:
    run = RunWriter(store, adapter_or_stand_in(store, source), mode, by.command, by.actor, by.reason)
    if by.silent:
        ledger.mark_announced(store, run.id)
    return run


def _by_partition(
    run: RunWriter, subjects: Iterable[Subject], before_each: PartitionCallback
) -> Iterator[tuple[PartitionWriter, list[Subject]]]:
    """Yield a writer for each partition, in a commit of its own, with the holds or versions that belong to it."""
    for group in grouped(sorted(subjects, key=lambda each: each.partition_id), lambda each: each.partition_id):
        partition = group[0].partition_id
        before_each(partition)
        with run.commit(partition) as commit:
            yield PartitionWriter(run, commit, partition), group
            partitions.unsettle(run.store, partition)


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
        for of_source in grouped(sorted(find(), key=lambda hold: hold.source), lambda hold: hold.source):
            run = _start_run(store, of_source[0].source, verdict, by)
            for writer, _ in _by_partition(run, of_source, before_each):
                if verdict == "approve":
                    holding.approve(writer.state)
                else:
                    holding.reject(writer.state)
                writer.save()
            done.append(run.finish())
    return done


def set_retraction(
    store: Store,
    verdict: Literal["retract", "reinstate"],
    find: Callable[[], tuple[list[Version], User | None]],
    by: Decider,
    before_each: PartitionCallback = lambda partition: None,
) -> list[Run]:
    """Retract or reinstate the records that `find` returns, skipping any that are already in that state.

    They are of one source. If `find` also returns their author, the verdict is recorded as being about that user.
    """
    retracting = verdict == "retract"
    kind: Kind = "retracted" if retracting else "reinstated"
    with store.writing(durable=True):
        found, user = find()
        chosen = [version for version in found if (version.retraction is None) == retracting]
        if not chosen and not user:
            return []
        run = _start_run(store, (user or chosen[0]).source, verdict, by)
        for writer, versions in _by_partition(run, chosen, before_each):
            writer.state.journal.applied += [Change(kind, v.record, v.record, origin="operator") for v in versions]
            writer.save(retraction=by.reason if retracting else None)
        if user:
            with run.commit() as commit:
                retracted_users.log(store, commit, user.id, user.name)
        return [run.finish()]
