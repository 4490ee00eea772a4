"""What a store concluded from a read when it first applied it.

`replay --all` and `rebuild` go through old reads again. They take the gate's ruling from here, so that today's
thresholds don't judge the past. Where a read's replies were pruned, the changes that it made stand in for them.
"""

from collections.abc import Iterable
from dataclasses import dataclass

from ingest.gate.decision import Ruling
from ingest.gate.sighting import Recalled
from ingest.gate.state import PartitionState
from manifests.board import Benchmark, Board
from manifests.canonical import Json
from manifests.record import Record
from store import benchmarks, boards, history, holds, ledger, manifests, partitions, records
from store.database import LATEST, Store
from store.reads import StoredRead
from store.record_cache import RecordCache

_HELD_WHEN_MERGED = "it was held when it was first read"


@dataclass(frozen=True)
class Precedent:
    """One stored read of a partition, with the store that it is in."""

    store: Store
    read: StoredRead
    cache: RecordCache | None = None

    @property
    def _partition(self) -> int:
        return self.read.partition_id or 0

    @property
    def _run(self) -> int | None:
        """Return the run that applied this read alone, if one did."""
        return None if self.read.merged_in else self.read.run

    def _hold(self) -> holds.Hold | None:
        """Return the hold that this read proposed by itself, if it did."""
        if not self.read.held or self.read.merged_in:
            return None
        return holds.proposed_by_run(self.store, self.read.run, self._partition)

    def ruling(self, state: PartitionState) -> Ruling | None:
        """Return what the gate made of this read, or None if it has not judged it. `state` is as in `recall`."""
        if self.read.held is None:
            return None
        if hold := self._hold():
            return Ruling(hold.reason)
        if self.read.held:
            return Ruling(_HELD_WHEN_MERGED)
        return Ruling(None, self._applied() if state.hold and self.read.result == "whole" else None)

    def _applied(self) -> set[tuple[str, str]]:
        """Return the key and kind of each change that the store applied because of this read."""
        versions = history.made_by_read(self.store, self._partition, self.read.reply_set, self._run)
        return {(version.record.key, version.kind) for version in versions}

    def final_records(self) -> dict[str, Record]:
        """Return the partition's records as they stand today, so that going through its history reuses their keys."""
        versions = (self.cache or RecordCache(self.store)).of_partition(self._partition)
        return {key: version.record for key, version in versions.items()}

    def recall(self, state: PartitionState) -> Recalled:
        """Rebuild what the adapter made of this read, from the changes that the store applied or held because of it.

        `state` is the partition just before the read.
        """
        out = Recalled(whole=self.read.result != "partial")
        for record in self._records(state).values():
            was_inferred = record.state == "removed" and record.reply is None and record.key in state.accepted
            if was_inferred:
                out.gone[record.key] = record.reason or ""
            else:
                out.records.append(record)
                if record != state.accepted.get(record.key):
                    out.manifests |= manifests.with_parts(self.store, record.digest)
        upto = self.read.merged_in or ledger.last_commit_of_run(self.store, self.read.run) or 0
        keys = state.accepted.keys() | {record.key for record in out.records}
        out.boards = [board for board in self._boards(upto) if all(row.key in keys for row in board.rows)]
        out.benchmarks = list(self._benchmarks(upto))
        named = records.authors_of(self.store, (record.key for record in out.records), upto)
        out.authors = {author: name for _, author, name in named if author and name}
        out.memory = _filled_in(state.memory, partitions.memory(self.store, self._partition))
        return out

    def _records(self, state: PartitionState) -> dict[str, Record]:
        """Collect each record as this read left it. Each step below overrides the ones before it."""
        store, read, run = self.store, self.read, self._run
        found: dict[str, Record] = {}
        if run and state.hold and holds.lapsed_in_run(store, run, self._partition):
            found |= {key: state.accepted[key] for key in state.held_changes()}
        unaccepted = holds.statements_of(store, self._partition)
        for key, version in records.last_shown_by(store, self._partition, read.reply_set).items():
            if key not in unaccepted and version.record.state != "removed":
                found[key] = version.record
        versions = history.made_by_read(store, self._partition, read.reply_set, run)
        if hold := self._hold():
            versions += history.proposed(store, hold.id, LATEST)
        return found | {version.record.key: version.record for version in versions}

    def _boards(self, upto: int) -> Iterable[Board]:
        if hold := self._hold():
            return holds.boards(self.store, hold.id)
        if self.read.merged_in or self.read.held is None:  # the boards that the store logged are another read's
            return ()
        return boards.of_partition(self.store, self._partition, upto).values()

    def _benchmarks(self, upto: int) -> Iterable[Benchmark]:
        for stored in benchmarks.of_partition(self.store, self._partition, upto).values():
            cases = benchmarks.cases(self.store, stored)
            yield Benchmark(stored.id, stored.name, stored.collections, cases, stored.tags, sorted(stored.operations))


def _filled_in(memory: Json, fallback: Json) -> Json:
    """Return an adapter's `memory`, with any keys that it lacks, at any depth, taken from `fallback`."""
    filled = fallback | memory
    for name, value in memory.items():
        if isinstance(value, dict) and isinstance(fallback.get(name), dict):
            filled[name] = _filled_in(value, fallback[name])
    return filled
