"""Writing a run to the ledger: its commits, its findings and its counts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property

from adapters.common import registry
from adapters.common.contract import Adapter, FindingList, Overflow
from adapters.common.description import describe
from ingest import facts
from manifests.canonical import Json
from manifests.source import Finding
from store import findings, ledger, partitions, sources
from store.database import Store
from store.ledger import Run
from store.record_cache import RecordCache
from store.timeline import Timeline

Ending = tuple[str, str | None]
"""A run's outcome, and what went wrong if it ended early or read nothing."""


@dataclass
class Tally:
    """The counts in a run's summary."""

    requests: int = 0
    partitions: Counter[str] = field(default_factory=Counter)
    changes: Counter[str] = field(default_factory=Counter)
    held: int = 0
    holds: list[int] = field(default_factory=list)
    findings: Counter[str] = field(default_factory=Counter)
    ignored: Counter[str] = field(default_factory=Counter)
    partial: bool = False
    revision: str = ""
    """The git commit that `--revision` named."""

    def copy(self) -> "Tally":
        values: Json = {
            name: value if isinstance(value, int | str) else value.copy() for name, value in vars(self).items()
        }
        return Tally(**values)

    def count_hold(self, hold: int, changes: int) -> None:
        """Count a hold once, though a run that begins with a replay can propose it twice."""
        if hold not in self.holds:
            self.holds.append(hold)
            self.held += changes

    def forget_hold(self, hold: int, changes: int) -> None:
        if hold in self.holds:
            self.holds.remove(hold)
            self.held -= changes

    def ending(self, last_error: str | None) -> Ending:
        outcome = self.outcome()
        return outcome, f"no part of the source could be read ({last_error})" if outcome == "failed" else None

    def outcome(self) -> str:
        if self.partitions["failed"] and not self.partitions["read"] and not self.partitions["skipped"]:
            return "failed"
        if self.partial:
            return "partial"
        return "held" if self.holds else "ok"


class RunWriter:
    """Writes one run to the ledger. Its tally always agrees with what has been committed."""

    def __init__(
        self,
        store: Store,
        adapter: Adapter,
        mode: str,
        command: str | None,
        actor: str | None = None,
        reason: str | None = None,
        cache: RecordCache | None = None,
    ) -> None:
        self.store, self.adapter, self.mode, self.cache = store, adapter, mode, cache
        self.installed_adapter = adapter if adapter.declaration or registry.find(adapter.name) else None
        """The adapter, or None if it is a stand-in for one that is not installed."""
        self.tally = Tally()
        with self.transaction():
            sources.save_description(store, adapter.name, describe(adapter))
            facts.prepare_for_run(store, adapter.name, self.installed_adapter, afresh=mode == "replay")
            self.id = ledger.start_run(store, adapter.name, mode, command, actor, reason)

    @cached_property
    def timeline(self) -> Timeline:
        return Timeline(self.store)

    @contextmanager
    def transaction(self, *, durable: bool = False, indivisible: bool = False) -> Iterator[None]:
        """Open a write transaction, or a savepoint in one. If the block raises, the tally is rolled back with it."""
        before = self.tally.copy()
        try:
            with self.store.writing(durable=durable, indivisible=indivisible):
                yield
        except Exception:
            self.tally = before
            raise

    @contextmanager
    def commit(self, partition: int | None = None) -> Iterator[int]:
        """Yield the id of a new commit, which is one step of the store's history."""
        with self.transaction():
            yield ledger.new_commit(self.store, self.id, partition)
            ledger.save_tally(self.store, self.id, vars(self.tally))

    def report(self, commit: int, found: Iterable[Finding]) -> None:
        """Store one read's findings, up to the limit for each code, and count them all in the summary."""
        limited = FindingList()
        for finding in found:
            limited.add(finding)
        findings.save(self.store, commit, limited.findings)
        for finding in limited.findings:
            self.tally.findings.update(finding.counts if isinstance(finding, Overflow) else [finding.code])

    def note_adapter_version(self, partition: int) -> None:
        """Record that this run's adapter has been given the partition's last read."""
        version = self.installed_adapter.version if self.installed_adapter else None
        partitions.set_adapter_version(self.store, partition, version)

    def finish(self, outcome: str | None = None, error: str | None = None) -> Run:
        with self.transaction(durable=True):
            if outcome != "interrupted":  # an interrupt can leave uncommitted work in the tally
                ledger.save_tally(self.store, self.id, vars(self.tally))
            ledger.finish_run(self.store, self.id, outcome or self.tally.outcome(), error)
            run = ledger.get_run(self.store, self.id)
        assert run is not None
        return run
