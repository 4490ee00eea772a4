"""Deciding whether a read's changes are applied at once or held for review."""

from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import filterfalse

from adapters.common.scoring import Metric
from ingest.gate.proposal import Proposal, propose, repeats_edit
from ingest.gate.sighting import Proof, Sighting
from ingest.gate.state import PartitionState
from ingest.render.words import count
from ingest.settings import Thresholds
from manifests.record import Change, Kind, is_edit

VANISHED = "the source no longer lists it"
STILL_STANDS = "some of its changes were held before, and have not been approved or rejected"

_VERBS: dict[Kind, str] = {"removed": "remove", "disqualified": "disqualify", "changed": "edit"}


@dataclass(frozen=True)
class Ruling:
    """What the gate decided when it first judged a read. It takes the place of the thresholds from then on."""

    held_because: str | None
    applied: Set[tuple[str, str]] | None = None
    """The key and kind of each change that it then applied, for a whole read that now finds a hold open.

    An older read, imported since, opened that hold. It can't take back what was applied.
    """


@dataclass(frozen=True)
class Decision:
    """What to do with a sighting. `holding.carry_out` does it."""

    proposal: Proposal | None
    """None if the read may only add results."""
    held_because: str | None = None
    exempt: Sequence[Change] = ()
    """Changes that are applied though the proposal is held."""


ONLY_ADDITIONS = Decision(None)


@dataclass(frozen=True)
class Gate:
    """One source's gate: the thresholds, and the metric that its boards are ranked by."""

    limits: Thresholds
    ranks_by: Metric
    hold_edits: bool = True
    """False if edits don't count towards the thresholds."""

    def decide(
        self,
        state: PartitionState,
        sighting: Sighting,
        ruling: Ruling | None = None,
        too_many_removals: str | None = None,
    ) -> Decision:
        """Decide on a sighting that `take_in` has returned. This changes nothing.

        `too_many_removals` is what `run_reason` returned for the run as a whole.
        """
        if state.hold and sighting.proof is Proof.PARTIAL:  # it can't tell whether the held changes still stand
            return ONLY_ADDITIONS
        proposal = propose(state, sighting, self.ranks_by)
        if not proposal.changes and not proposal.departures:
            return Decision(proposal)
        if ruling:  # today's thresholds don't judge the past
            reason = ruling.held_because
        elif sighting.moved and (proposal.departures or not all(c.detail_only for c in proposal.changes)):
            reason = _with_restorations(sighting.moved, proposal)
        elif sighting.proof.has_vanished and proposal.removals:
            reason = VANISHED
        else:
            reason = partition_reason(state, sighting, proposal, self.limits, hold_edits=self.hold_edits)
            if not reason and proposal.removals and too_many_removals:
                reason = f"it would {_in_words(_every_harm(proposal))}, and {too_many_removals}"
            reason = reason and _with_restorations(reason, proposal)
        if not reason and self._hold_stands(state, proposal):  # only an approval applies what was held
            if ruling and ruling.applied is not None:
                return self._as_it_was_applied(state, sighting.shown, proposal, ruling.applied)
            reason = STILL_STANDS
        if not reason:
            keys = (change.new.key for change in proposal.changes)
            reason = next((sighting.must_hold[key] for key in keys if key in sighting.must_hold), None)
        return Decision(proposal, reason)

    def _as_it_was_applied(
        self, state: PartitionState, shown: Set[str], proposal: Proposal, applied: Set[tuple[str, str]]
    ) -> Decision:
        """Leave the results as a past read left them, and hold the rest only if it repeats the open hold."""

        def was_accepted(change: Change) -> bool:
            # A result that the read showed needed no change then, but may need one to undo the older read's.
            return change.item[:2] in applied or (change.kind in ("changed", "restored") and change.new.key in shown)

        rest = replace(proposal, changes=list(filterfalse(was_accepted, proposal.changes)))
        if not rest.changes or not self._hold_stands(state, rest):
            return Decision(proposal)
        return Decision(rest, STILL_STANDS, list(filter(was_accepted, proposal.changes)))

    def _hold_stands(self, state: PartitionState, proposal: Proposal) -> bool:
        """Return whether the proposal repeats any part of the open hold."""
        if state.hold is None:
            return False
        if not state.hold.changes:
            return any(key in proposal.departures for board in state.hold.boards for key in state.leaving(board))
        held = state.held_changes()
        return any(self._repeats(state, c, held[c.new.key]) for c in proposal.changes if c.new.key in held)

    def _repeats(self, state: PartitionState, change: Change, held: Change) -> bool:
        if change.kind == held.kind != "changed":
            return True
        accepted = state.accepted[held.new.key]
        return is_edit(accepted, held.new) and repeats_edit(change.new, held.new, accepted, self.ranks_by)


def partition_reason(
    state: PartitionState, sighting: Sighting, proposal: Proposal, limits: Thresholds, *, hold_edits: bool
) -> str | None:
    """Return the reason to hold a proposal that changes too much of its partition or of a board, or else None."""
    harmed = Counter(
        change.kind for change in proposal.changes if state.is_active(change.new.key) and not change.detail_only
    )
    if not hold_edits:
        del harmed["changed"]
    if harmed.total() > limits.partition_count:
        # Count only the results that this read shows or would change. The source no longer shows most of a long
        # history, so counting all of it would weaken the gate over time.
        concerned = sighting.shown.union(sighting.gone, (change.new.key for change in proposal.changes))
        active = sum(map(state.is_active, concerned))
        if harmed.total() > limits.partition_share * active:
            return _describe_harm(proposal, harmed, active)
    if proposal.departures:
        for board in proposal.boards:
            if leaving := len(state.leaving(board)):
                entrants = len({row.entrant or row.key for row in state.boards[board.id].rows})
                if leaving > max(limits.board_count, limits.board_share * entrants):
                    name = " ".join(filter(None, (board.id.gpu, board.id.stack, "board")))
                    return f"{leaving} of {entrants} entrants would leave the {name}"
    return None


def _every_harm(proposal: Proposal) -> Counter[Kind]:
    """Count a proposal's removals, disqualifications and edits, even those of results that are not active."""
    return Counter(change.kind for change in proposal.changes if change.kind in _VERBS and not change.detail_only)


def _in_words(harms: Counter[Kind]) -> str:
    return " and ".join(f"{verb} {count(harms[kind], 'result')}" for kind, verb in _VERBS.items() if kind in harms)


def _with_restorations(reason: str, proposal: Proposal) -> str:
    """Add to a hold's reason what it would restore. That is never why it is held, but it may bring back a cheat."""
    states = Counter(change.old.state for change in proposal.changes if change.kind == "restored" and change.old)
    restored = " and ".join(f"{count(n, 'result')} that the source had {state}" for state, n in sorted(states.items()))
    return f"{reason}; it would also restore {restored}" if restored else reason


def _describe_harm(proposal: Proposal, harmed: Counter[Kind], active: int) -> str:
    """Say what a proposal would do. `harmed` counts only its changes to the `active` results."""
    if (every := _every_harm(proposal)) != harmed:
        share = f"{harmed.total():,} of the {count(active, 'active one')} that the source showed before"
        return f"it would {_in_words(every)}, which affects {share}"
    for kind, verb in _VERBS.items():
        if harmed[kind] == active > 1:
            return f"it would {verb} all {active:,} results"
    what = " and ".join(f"{verb} {harmed[kind]:,}" for kind, verb in _VERBS.items() if kind in harmed)
    return f"it would {what} of the {count(active, 'result')} that the source showed before"


def run_reason(removals: int, active: int, limits: Thresholds) -> str | None:
    """Return the reason to hold a run's removals, or None if they are within the limits.

    `removals` counts the whole run's removals, plus those in the source's other open holds.
    """
    if removals > max(limits.run_count, limits.run_share * active):
        return f"this run and the open holds would remove {removals:,} of the source's {count(active, 'result')} in all"
    return None
