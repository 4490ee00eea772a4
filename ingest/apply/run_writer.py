"""A run's commits to the store."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext

from adapters.contract import Adapter
from ingest.leaders import Snapshot, changes_of_leader
from ingest.summary import Summary, Tally, summary_of
from manifests.board import Board
from manifests.record import Change
from manifests.source import Finding
from store import boards, findings, history, ledger, records
from store.database import Store
from store.history import Provenance


class RunWriter:
    """One entry in the ledger, whose tally always agrees with what has been committed."""

    def __init__(
        self, store: Store, adapter: Adapter, mode: str, actor: str | None = None, reason: str | None = None
    ) -> None:
        self.store, self.adapter, self.mode = store, adapter, mode
        self.tally = Tally()
        with self._transaction():
            self.id = ledger.start_run(store, adapter.name, mode, actor, reason)

    @contextmanager
    def _transaction(self, *, durable: bool = False) -> Iterator[None]:
        """A verdict is one transaction from start to finish, which its caller opens."""
        with nullcontext() if self.store.in_transaction else self.store.writing(durable=durable):
            yield

    @contextmanager
    def commit(self, partition: int | None = None) -> Iterator[int]:
        before = self.tally.copy()
        try:
            with self._transaction():
                yield ledger.new_commit(self.store, self.id, partition)
                ledger.save_tally(self.store, self.id, self.tally.as_json())
        except Exception:
            self.tally = before
            raise

    def report(self, commit: int, found: Iterable[Finding]) -> None:
        distinct = list(dict.fromkeys(found))
        findings.save(self.store, commit, distinct)
        self.tally.findings.update(finding.code for finding in distinct)

    def finish(self, outcome: str | None = None, error: str | None = None) -> Summary:
        with self._transaction(durable=True):
            if outcome != "interrupted":  # which can come between counting something and committing it
                ledger.save_tally(self.store, self.id, self.tally.as_json())
            ledger.finish_run(self.store, self.id, outcome or self.tally.outcome(), error)
            run = ledger.get_run(self.store, self.id)
        assert run is not None
        return summary_of(run)


class PartitionWriter:
    """Changes to one partition within one commit. Each record changes at most once."""

    def __init__(self, run: RunWriter, commit: int, partition: int) -> None:
        self.run, self.store, self.commit, self.partition = run, run.store, commit, partition
        self.versions = records.of_partition(self.store, partition)
        self.boards = boards.of_partition(self.store, partition)
        self._states = {key: version.state for key, version in self.versions.items()}
        self._before = Snapshot(dict(self.boards), dict(self._states))
        self._changes: dict[str, Change] = {}

    def were_active(self) -> set[str]:
        """The keys of the records that were active before this commit."""
        return {key for key, state in self._before.states.items() if state == "active"}

    def apply(self, changes: Sequence[Change], by: Provenance) -> None:
        self._states |= history.apply(self.store, self.commit, self.partition, changes, self.versions, by)
        self._changes.update((change.new.key, change) for change in changes)
        self.run.tally.changes.update(change.kind for change in changes if change.kind != "annotated")

    def apply_boards(self, new: Sequence[Board], *, whole: bool) -> None:
        boards.save(self.store, self.commit, self.partition, new, self.boards, whole)
        self.boards = self.boards | {board.id: board for board in new}

    def log_leaders(self) -> None:
        after = Snapshot(self.boards, self._states)
        higher_wins = self.run.adapter.scoring.ranks_by.higher_wins
        leads = changes_of_leader(self._before, after, self._changes, higher_wins=higher_wins)
        boards.log_leads(self.store, self.commit, self.partition, leads)
