"""Loading a partition's state from the store, and writing it back."""

from collections.abc import Mapping
from functools import partial

from ingest.facts import FactFinder
from ingest.gate.leaders import Snapshot, changes_of_leader
from ingest.gate.state import Held, PartitionState
from ingest.pipeline.noticing import doubtful_results, new_stack
from ingest.pipeline.run_writer import RunWriter
from manifests.record import Change
from store import benchmarks, boards, history, holds, kept_back, partitions, records
from store.database import LATEST, Store
from store.versions import Version


def _open_hold(store: Store, partition: int, versions: Mapping[str, Version]) -> Held | None:
    hold = holds.open_hold_of(store, partition)
    if hold is None:
        return None
    changes = [
        Change(v.kind, versions[v.record.key].record, v.record, v.detail_only, v.origin, v.reply_set_id)
        for v in history.proposed(store, hold.id, LATEST)
        if v.record.key in versions  # or it has moved to another partition
    ]
    last = (holds.boards(store, hold.id), hold.reply_set_id, hold.whole, hold.vanished)
    return Held(hold.reason, hold.signature, changes, hold.id, *last)


def load_state(store: Store, partition: int, versions: Mapping[str, Version] | None = None) -> PartitionState:
    versions = records.of_partition(store, partition) if versions is None else versions
    current = boards.of_partition(store, partition)
    return PartitionState(
        accepted={key: version.record for key, version in versions.items()},
        retracted={key for key, version in versions.items() if version.retraction is not None},
        pending=holds.statements_of(store, partition),
        boards=current,
        baselines=boards.baselines(store, partition, current),
        kept_back={board: kept.why for board, kept in kept_back.of_partition(store, partition).items()},
        hold=_open_hold(store, partition, versions),
        rejections=holds.rejections(store, partition),
        memory=partitions.memory(store, partition),
    )


class PartitionWriter:
    """Edits one partition within one commit. Change `state`, and then call `save`."""

    def __init__(self, run: RunWriter, commit: int, partition: int) -> None:
        self.run, self.store, self.commit, self.partition = run, run.store, commit, partition
        self._versions = run.cache.of_partition(partition) if run.cache else records.of_partition(self.store, partition)
        self.facts = FactFinder(self.store, run.adapter.name, run.installed_adapter)
        self.state = state = load_state(self.store, partition, self._versions)
        self._pending, self._rejections = dict(state.pending), dict(state.rejections)
        self._boards, self._baselines = dict(state.boards), dict(state.baselines)

    def save(self, *, retraction: str | None = None) -> None:
        """Write whatever changed in `state`. `retraction` is the operator's reason, if records were retracted."""
        store, state, journal = self.store, self.state, self.state.journal
        before = {key: version.state for key, version in self._versions.items()}
        approved = journal.closed[0].id if journal.closed and journal.closed[1] == "approved" else None
        after = before | history.apply(
            store,
            self.commit,
            self.partition,
            journal.applied,
            self._versions,
            self.facts.set_id,
            hold=approved,
            retraction=retraction,
        )
        self.run.tally.changes.update(change.kind for change in journal.applied if change.kind != "annotated")
        holds.save_statements(store, self._pending, state.pending)
        holds.save_rejections(store, self.partition, self._rejections, state.rejections)
        self._save_hold()
        self._save_boards()
        if journal.withdrawn:
            benchmarks.withdraw(store, self.commit, self.partition)
        elif journal.passed:
            benchmarks.release(store, self.commit, self.partition, keep=state.disputed_benchmarks())
        leads = changes_of_leader(
            Snapshot(self._boards, before),
            Snapshot(state.boards, after),
            {change.new.key: change for change in journal.applied},
            partial(self.run.adapter.scoring.ranks_key_by, state.accepted),
        )
        boards.log_leads(store, self.commit, self.partition, leads)
        self._report_news()

    def _report_news(self) -> None:
        run, state = self.run, self.state
        run.report(self.commit, doubtful_results(self.store, run.adapter, state))
        run.report(
            self.commit, new_stack(self.store, run.adapter, run.id, self.commit, state.boards.keys() - self._boards)
        )

    def _save_hold(self) -> None:
        store, hold, journal = self.store, self.state.hold, self.state.journal
        if journal.closed:
            closed, how = journal.closed
            holds.close(store, self.commit, closed.id or 0, how)
            self.run.tally.forget_hold(closed.id or 0, len(closed.changes))
        if hold and journal.proposed:
            if hold.id is None:
                counts = (len(hold.changes), sum(change.kind == "removed" for change in hold.changes))
                hold.id = holds.create(
                    store, self.commit, self.partition, hold.reason, hold.signature, *counts, hold.reply_set
                )
                history.propose(store, hold.changes, self._versions, self.facts.set_id, hold.id)
            holds.record_proposal(
                store, self.commit, hold.id, hold.reply_set, hold.boards, whole=hold.whole, vanished=hold.vanished
            )
            self.run.tally.count_hold(hold.id, len(hold.changes))

    def _save_boards(self) -> None:
        store, state = self.store, self.state
        for id_, board in state.boards.items():
            if board != self._boards.get(id_):
                boards.save(store, self.commit, self.partition, board)
            baseline = state.baselines.get(id_)
            if baseline and baseline != self._baselines.get(id_):
                boards.save_baseline(store, self.partition, baseline, is_current=baseline == board)
        old = kept_back.of_partition(store, self.partition)
        kept_back.save(store, self.commit, self.partition, old, state.kept_back)
