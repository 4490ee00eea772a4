"""Working a partition out again in memory from all of its reads, with the same steps that first applied them.

A read can only be applied on top of the ones before it. So to take in an older read, or to give every read to a
fixed adapter, the partition is worked out afresh, and the outcome is compared with the store.
"""

import heapq
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from adapters.common.contract import Adapter, Normalised
from ingest.fetch.failures import finding_from_error
from ingest.gate import holding
from ingest.gate.decision import Gate, Ruling
from ingest.gate.proposal import Proposal
from ingest.gate.sighting import Sighting, sighting_of, sighting_of_absence, take_in
from ingest.gate.state import Journal, PartitionState
from ingest.pipeline.normalise import benchmarks_in, check, is_understood, names_in, normalise
from ingest.pipeline.precedents import Precedent
from manifests.board import Benchmark
from manifests.canonical import Manifest
from manifests.source import Finding, Read
from store import holds, reads, replies
from store.authors import Name
from store.database import Store
from store.holds import HoldVerdict
from store.reads import Result, StoredRead
from store.timeline import Timeline


@dataclass(frozen=True)
class Outcome:
    """The result of applying one read again."""

    read: StoredRead
    result: Result
    understood: bool
    findings: list[Finding]
    held: bool | None = None
    """Whether it was left held. None if it failed."""


@dataclass
class Refolded:
    """A partition as its reads and verdicts leave it, with all that was gathered on the way."""

    state: PartitionState = field(default_factory=PartitionState)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    runs: set[str] = field(default_factory=set)
    """The digests of every version of every record."""
    benchmarks: dict[str, Benchmark] = field(default_factory=dict)
    names: dict[str, Name] = field(default_factory=dict)
    made_by: dict[str, int] = field(default_factory=dict)
    """By key, the id of the reply set that produced the record's latest accepted version."""
    last_seen: dict[str, StoredRead] = field(default_factory=dict)
    must_hold: dict[str, str] = field(default_factory=dict)
    """The keys of changes that the gate would have held, with its reasons."""
    outcomes: list[Outcome] = field(default_factory=list)
    verdicts: list[HoldVerdict] = field(default_factory=list)
    """The verdicts that matched an open hold, and so were applied."""
    last: Sighting | None = None
    in_flight: bool = False


class Refolder:
    """Works one partition out from nothing. `stored` is the partition as the store has it."""

    def __init__(
        self,
        timeline: Timeline,
        adapter: Adapter,
        gate: Gate,
        partition: int,
        stored: PartitionState,
        *,
        approve: bool = False,
        as_if_pruned: Collection[int] = (),
    ) -> None:
        """With `approve`, a read that the gate has never judged is applied and not held.

        The reply sets in `as_if_pruned` are treated as if their replies were gone.
        """
        self.timeline, self.adapter, self.gate = timeline, adapter, gate
        self.store: Store = timeline.store
        self.partition, self.stored, self.out = partition, stored, Refolded()
        self.approve, self.as_if_pruned = approve, as_if_pruned

    def refold(self) -> Refolded:
        """Apply the partition's reads and hold verdicts in time order to an empty state, and return the outcome."""
        events: Iterable[StoredRead | HoldVerdict] = heapq.merge(
            reads.of_partition(self.timeline, self.partition),
            holds.verdicts(self.timeline, partition=self.partition),
            key=lambda event: (event.placed_at, event.commit),
        )
        state = self.out.state
        for event in events:
            if isinstance(event, StoredRead):
                self._read(event)
            elif state.hold and event.is_about(state.hold.signature, (c.item for c in state.hold.changes)):
                if event.approved:
                    holding.approve(state)
                else:
                    holding.reject(state)
                self.out.verdicts.append(event)
            self.out.made_by.update((c.new.key, c.reply_set or 0) for c in state.journal.applied)
            state.journal = Journal()
        return self.out

    def _read(self, stored: StoredRead) -> None:
        state = self.out.state
        if stored.extent == "vanished":
            held = self._gate(sighting_of_absence(state, stored.reply_set), stored)
            self.out.outcomes.append(Outcome(stored, "whole", True, [], held))
        elif stored.reply_set in self.as_if_pruned or replies.is_pruned(self.store, stored.reply_set):
            self._recall(stored)
        elif not self._skip_if_repeated(stored):
            self._normalise(stored)

    def _skip_if_repeated(self, stored: StoredRead) -> bool:
        """Reuse the last read's outcome if this one has the same replies and can change nothing. Return whether so."""
        state, last = self.out.state, self.out.outcomes[-1] if self.out.outcomes else None
        if not last or (last.read.reply_set, last.result) != (stored.reply_set, "whole"):
            return False
        if state.hold or state.pending or state.rejections or stored.extent != "full":
            return False
        self.out.outcomes.append(replace(last, read=stored, findings=[], held=False))
        self.out.last_seen |= {key: stored for key, seen in self.out.last_seen.items() if seen is last.read}
        return True

    def _normalise(self, stored: StoredRead) -> None:
        """Give a read to the adapter. If that gets less from it than it once did, keep the earlier conclusions."""
        out, read = self.out, None
        try:
            read = replies.load(self.store, stored)
            normalised = normalise(self.adapter, read, replace(out.state.known(), later=self.stored.accepted))
            check(self.store, self.adapter.name, normalised, out.state.accepted, out.manifests)
        except Exception as error:
            understood = read is not None and is_understood(read, error)
            out.outcomes.append(Outcome(stored, "failed", understood, [finding_from_error(error)]))
            self._recall(stored)
            return
        result: Result = "whole" if normalised.whole else "partial"
        held = self._take(stored, read, normalised)
        out.outcomes.append(Outcome(stored, result, normalised.understood, normalised.findings, held))
        if result != "whole" and stored.result == "whole":
            self._recall(stored, sparing={record.key for record in normalised.records})

    def _recall(self, stored: StoredRead, sparing: Collection[str] = ()) -> None:
        """Apply what the store concluded from this read at the time, except for the keys in `sparing`."""
        if stored.result in ("failed", "pending") and stored.held is None:
            return
        normalised = Precedent(self.store, stored).recall(self.out.state)
        normalised.records = [record for record in normalised.records if record.key not in sparing]
        read = Read(source=self.adapter.name, fetched_at=stored.placed_at, extent=stored.extent)
        self._take(stored, read, normalised)

    def _take(self, stored: StoredRead, read: Read, normalised: Normalised) -> bool:
        """Apply what a read says, and return whether it was left held."""
        out = self.out
        out.manifests |= normalised.manifests
        out.runs.update(record.digest for record in normalised.records)
        described, names = benchmarks_in(normalised), names_in(normalised, read)
        if stored.extent == "stale":
            out.benchmarks, out.names = described | out.benchmarks, names | out.names
        else:
            out.benchmarks |= described
            out.names |= names
        out.state.memory, out.in_flight = normalised.memory, normalised.in_flight
        sighting = sighting_of(out.state, read, normalised, stored.reply_set, "source")
        out.last_seen |= dict.fromkeys(sighting.shown, stored)
        return self._gate(sighting, stored)

    def _gate(self, sighting: Sighting, stored: StoredRead) -> bool:
        """Put a sighting through the gate, and return whether it was left held."""
        state = self.out.state
        ruling = Precedent(self.store, stored).ruling(state)
        self.out.last = sighting = take_in(state, sighting)
        decision = self.gate.decide(state, sighting, ruling)
        if decision.proposal is None:
            return False
        if decision.held_because and ruling is None and self._may_pass_for_now(decision.proposal):
            self.out.must_hold |= {change.new.key: decision.held_because for change in decision.proposal.changes}
            decision = self.gate.decide(state, sighting, Ruling(None))
        holding.carry_out(state, sighting, decision)
        return state.journal.proposed

    def _may_pass_for_now(self, proposal: Proposal) -> bool:
        """Decide whether to go on past changes that the gate would hold, and that no operator has had a chance to see.

        They are applied in memory so that later reads can be, and the store's own gate then holds what is left of them.
        Unless `approve` is set, a proposal stays held if it affects only boards, or would remove a record that the
        store has not removed, since a later read may show the source recovering.
        """
        removed = (change.new.key for change in proposal.changes if change.kind == "removed")
        accepted = self.stored.accepted
        known_to_be_gone = all(key in accepted and accepted[key].state == "removed" for key in removed)
        return self.approve or (bool(proposal.changes) and known_to_be_gone)
