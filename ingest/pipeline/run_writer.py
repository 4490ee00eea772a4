"""A run's commits to the store."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property

from adapters.common.contract import Adapter, Findings, Overflow
from adapters.common.description import describe
from ingest.pipeline.tally import Tally
from ingest.questions.changes.diff import Summary, summary_of
from manifests.source import Finding
from store import descriptions, findings, ledger
from store.database import Store
from store.timeline import Timeline


class RunWriter:
    """One entry in the ledger, whose tally always agrees with what has been committed."""

    def __init__(
        self,
        store: Store,
        adapter: Adapter,
        mode: str,
        command: str | None,
        actor: str | None = None,
        reason: str | None = None,
    ) -> None:
        self.store, self.adapter, self.mode = store, adapter, mode
        self.tally = Tally()
        with self.transaction():
            descriptions.save(store, adapter.name, describe(adapter))
            self.id = ledger.start_run(store, adapter.name, mode, command, actor, reason)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.store)

    @contextmanager
    def transaction(self, *, durable: bool = False) -> Iterator[None]:
        """Open a write transaction, or join the one that is already open.

        Joining lets a verdict be a single transaction from start to finish.
        """
        with nullcontext() if self.store.in_transaction else self.store.writing(durable=durable):
            yield

    @contextmanager
    def commit(self, partition: int | None = None) -> Iterator[int]:
        before = self.tally.copy()
        try:
            with self.transaction():
                yield ledger.new_commit(self.store, self.id, partition)
                ledger.save_tally(self.store, self.id, self.tally.as_json())
        except Exception:
            self.tally = before
            raise

    def report(self, commit: int, found: Iterable[Finding]) -> None:
        """Store one read's findings, up to the limit for each code, and count them all in the summary."""
        limited = Findings()
        for finding in found:
            limited.add(finding)
        findings.save(self.store, commit, limited.findings)
        for finding in limited.findings:
            self.tally.findings.update(finding.counts if isinstance(finding, Overflow) else [finding.code])

    def finish(self, outcome: str | None = None, error: str | None = None) -> Summary:
        with self.transaction(durable=True):
            if outcome != "interrupted":  # an interrupt can leave uncommitted work in the tally
                ledger.save_tally(self.store, self.id, self.tally.as_json())
            ledger.finish_run(self.store, self.id, outcome or self.tally.outcome(), error)
            run = ledger.get_run(self.store, self.id)
        assert run is not None
        return summary_of(run)
