"""A partition's whole history, gone through again in memory with the same steps that applied it.

A read can only be applied on top of the ones before it. So to take in an older read, or to give every read to a
mended adapter, the partition is worked out afresh, and the outcome is compared with the store.
"""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from adapters.contract import Adapter
from ingest.apply import holding
from ingest.apply.adapter_checks import check
from ingest.apply.normalising import benchmarks_in, is_understood, names_in, normalise
from ingest.apply.sighting import Sighting, sighting_of, sighting_of_absence, take_in
from ingest.apply.state import Journal, PartitionState
from ingest.failures import finding_from_error
from manifests.board import Benchmark
from manifests.canonical import Json, Manifest
from manifests.record import Record
from manifests.source import Finding
from store import boards, history, ledger, reads, records, replies, verdicts
from store.authors import Name
from store.database import Store
from store.reads import Result, StoredRead
from store.timeline import Timeline
from store.verdicts import HoldVerdict


@dataclass(frozen=True)
class Outcome:
    """What one read came to."""

    read: StoredRead
    result: Result
    understood: bool
    findings: list[Finding]


@dataclass
class Refolded:
    state: PartitionState = field(default_factory=PartitionState)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    """The digests of every version of every record."""
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)
    names: dict[str, Name] = field(default_factory=dict)
    made_by: dict[str, int] = field(default_factory=dict)
    """By key, the id of the reply set that produced the record's latest accepted version."""
    last_seen: dict[str, StoredRead] = field(default_factory=dict)
    doubted: dict[str, str] = field(default_factory=dict)
    """The keys of changes that the gate would have held, with its reasons."""
    outcomes: list[Outcome] = field(default_factory=list)
    last: Sighting | None = None
    in_flight: bool = False


class Refolder:
    def __init__(
        self, timeline: Timeline, adapter: Adapter, gate: holding.Gate, partition: int, stored: PartitionState
    ) -> None:
        self.timeline, self.adapter, self.gate = timeline, adapter, gate
        self.store: Store = timeline.store
        self.partition, self.stored, self.out = partition, stored, Refolded()

    def refold(self, *, approve: bool = False) -> Refolded:
        """Apply the partition's reads and hold verdicts in time order to an empty state, and return the outcome.

        With `approve`, a hold that arises from a read that the gate has never judged is treated as approved.
        """
        events: Iterable[StoredRead | HoldVerdict] = heapq.merge(
            reads.of_partition(self.timeline, self.partition),
            verdicts.on_holds(self.timeline, partition=self.partition),
            key=lambda event: (event.placed_at, event.commit),
        )
        state = self.out.state
        for event in events:
            if isinstance(event, StoredRead):
                self._read(event)
                if event.held is None and state.hold and state.journal.proposed:
                    self._approve_provisionally(approve)
            elif state.hold and event.is_about(state.hold.signature, (c.item for c in state.hold.changes)):
                (holding.approve if event.approved else holding.reject)(state)
            self.out.made_by.update((c.new.key, c.reply_set or 0) for c in state.journal.applied)
            state.journal = Journal()
        return self.out

    def _approve_provisionally(self, approve: bool) -> None:
        """Deal with a hold that arose from a read that the gate never judged, and so no operator could decide.

        The hold is approved in memory so that later reads can be applied. Its keys go into `doubted`, so the store's
        own gate will still hold their changes. Unless `approve` is set, it stays open if it affects only boards, or
        would remove a record that the store has not removed, since a later read may show the source recovering.
        """
        state = self.out.state
        assert state.hold is not None
        removed = [change.new.key for change in state.hold.changes if change.kind == "removed"]
        accepted = self.stored.accepted
        if approve or (state.hold.changes and all(k in accepted and accepted[k].state == "removed" for k in removed)):
            self.out.doubted |= dict.fromkeys(state.held_changes(), state.hold.reason)
            holding.approve(state)

    def _read(self, stored: StoredRead) -> None:
        state = self.out.state
        if stored.extent == "vanished":
            self.out.outcomes.append(Outcome(stored, "whole", True, []))
            self._gate(sighting_of_absence(state, stored.reply_set), stored)
        elif replies.is_pruned(self.store, stored.reply_set):
            self._recall(stored)
        elif not self._repeats_the_last(stored):
            result = self._normalise(stored)
            if (result != "whole" and stored.result == "whole") or (result == "failed" and stored.result == "partial"):
                self._recall(stored)

    def _repeats_the_last(self, stored: StoredRead) -> bool:
        state, last = self.out.state, self.out.outcomes[-1] if self.out.outcomes else None
        if not last or (last.read.reply_set, last.result) != (stored.reply_set, "whole"):
            return False
        if state.hold or state.said or state.rejections or stored.extent != "full":
            return False
        self.out.outcomes.append(replace(last, read=stored, findings=[]))
        self.out.last_seen |= {key: stored for key, seen in self.out.last_seen.items() if seen is last.read}
        return True

    def _normalise(self, stored: StoredRead) -> Result:
        out, read = self.out, None
        try:
            read = replies.load(self.store, stored)
            normalised = normalise(self.adapter, read, replace(out.state.known(), later=self.stored.accepted))
            check(self.store, self.adapter.name, normalised, out.state.accepted, out.manifests)
        except Exception as error:
            understood = read is not None and is_understood(read, error)
            out.outcomes.append(Outcome(stored, "failed", understood, [finding_from_error(error)]))
            return "failed"
        result: Result = "whole" if normalised.whole else "partial"
        out.outcomes.append(Outcome(stored, result, normalised.understood, normalised.findings))
        out.manifests |= normalised.manifests
        out.runs.update(record.digest for record in normalised.records)
        out.benchmarks |= benchmarks_in(normalised)
        out.names |= {author: Name(name, stored.placed_at) for author, name in names_in(normalised).items()}
        out.state.memory, out.in_flight = normalised.memory, normalised.in_flight
        sighting = sighting_of(normalised, stored.reply_set, saved=stored.extent == "saved")
        out.last_seen |= dict.fromkeys(sighting.shown, stored)
        self._gate(sighting, stored)
        return result

    def _gate(self, sighting: Sighting, stored: StoredRead) -> None:
        state = self.out.state
        self.out.last = sighting = take_in(state, replace(sighting, was_held=stored.held))
        if not sighting.only_adds:
            proposal = self.gate.propose(state, sighting)
            holding.apply_or_hold(state, sighting, proposal, self.gate.reason_to_hold(state, sighting, proposal))

    def _recall(self, stored: StoredRead) -> None:
        """Apply what the store concluded from this read at the time, as its replies are pruned or no longer usable."""
        state = self.out.state
        for record in self._concluded.get(stored.reply_set, {}).values():
            state.accepted[record.key] = record
            state.said.pop(record.key, None)
            self.out.made_by[record.key], self.out.last_seen[record.key] = stored.reply_set, stored
        if stored.held is False:
            then = boards.of_partition(
                self.store, self.partition, ledger.last_commit_of_run(self.store, stored.run) or 0
            )
            usable = (board for board in then.values() if all(row.key in state.accepted for row in board.rows))
            state.accept_boards(usable, whole=stored.result == "whole")
        state.memory = _filled_in(state.memory, self.stored.memory)

    @cached_property
    def _concluded(self) -> Mapping[int, Mapping[str, Record]]:
        """By reply set and key: the record versions that the set produced, and the records that it was last to show."""
        found: dict[int, dict[str, Record]] = defaultdict(dict)
        for version in history.of_partition(self.store, self.partition):
            found[version.reply_set_id][version.record.key] = version.record
        now = self.stored.as_said()
        for key, seen in records.last_seen(self.store, now).items():
            found[seen.reply_set][key] = now[key]
        return found


def _filled_in(memory: Json, fallback: Json) -> Json:
    """Return an adapter's `memory`, with any keys that it lacks, at any depth, taken from `fallback`."""
    return fallback | {
        name: _filled_in(value, fallback[name])
        if isinstance(value, dict) and isinstance(fallback.get(name), dict)
        else value
        for name, value in memory.items()
    }
