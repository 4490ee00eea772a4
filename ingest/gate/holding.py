"""The gate: a proposal is applied or held, and only a verdict applies or drops what was held. Pure."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from adapters.common.scoring import Metric
from ingest.gate import decision
from ingest.gate.proposal import Proposal, propose, rejections_of, repeats_edit
from ingest.gate.sighting import Sighting
from ingest.gate.state import Held, PartitionState
from ingest.settings import Thresholds
from manifests.record import Change, is_edit

VANISHED = "it has vanished from the source's listing"
STILL_STANDS = "it has changes that were held before, and have had no verdict"


@dataclass(frozen=True)
class Gate:
    limits: Thresholds
    ranks_by: Metric

    def propose(self, state: PartitionState, sighting: Sighting) -> Proposal:
        return propose(state, sighting, self.ranks_by)

    def reason_to_hold(
        self, state: PartitionState, sighting: Sighting, proposal: Proposal, too_many_removals: str | None = None
    ) -> str | None:
        """Return the reason to hold the proposal, or None if it can be applied.

        `too_many_removals` is what `decision.run_reason` returned for the run as a whole.
        """
        if not proposal.changes and not proposal.departures:
            return None
        if sighting.ruling:
            reason = sighting.ruling.held_because
        elif sighting.vanished and proposal.removals:
            reason = VANISHED
        else:
            reason = decision.partition_reason(state, sighting, proposal, self.limits)
            if proposal.removals:
                reason = reason or too_many_removals
        doubts = (sighting.must_hold[c.new.key] for c in proposal.changes if c.new.key in sighting.must_hold)
        return reason or (STILL_STANDS if self._hold_stands(state, proposal) else next(doubts, None))

    def _hold_stands(self, state: PartitionState, proposal: Proposal) -> bool:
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


def keep_waiting(state: PartitionState, sighting: Sighting) -> None:
    """Leave any open hold as it is, and mark the boards that this read would change as kept back by the hold.

    This takes the place of `apply_or_hold` for a read that may only add records.
    """
    for board in sighting.boards if state.hold else ():
        if board != state.boards.get(board.id):
            state.kept_back.setdefault(board.id, "held")


def apply_or_hold(state: PartitionState, sighting: Sighting, proposal: Proposal, reason: str | None) -> None:
    """Hold the proposal if there is a reason to, or if it is held already. Apply it if not."""
    state.rejections = proposal.rejections
    signature = proposal.signature() if state.hold or reason else ""
    if state.hold and state.hold.signature != signature:
        state.close_hold("replaced" if reason or proposal.changes else "recovered")
    boards = proposal.boards
    if state.hold:
        # Update the hold's boards only if they drop no further entrant, since a reviewer may not have seen that loss.
        seen = {key for board in state.hold.boards for key in state.leaving(board)}
        boards = boards if proposal.departures <= seen else state.hold.boards
    elif reason:
        state.hold = Held(reason, signature, proposal.changes)

    if state.hold:
        state.hold = replace(
            state.hold, boards=boards, reply_set=sighting.reply_set, whole=sighting.whole, vanished=sighting.vanished
        )
        state.journal.proposed = True
    else:
        state.accept(proposal.changes)
        state.accept_boards(boards, whole=sighting.whole)
        state.kept_back = {board: why for board, why in state.kept_back.items() if why != "held"}
        state.journal.withdrawn = sighting.vanished and not state.rejections
    for board in sighting.boards:
        if board == state.boards.get(board.id):
            state.kept_back.pop(board.id, None)
        else:
            state.kept_back[board.id] = proposal.kept_back.get(board.id, "held")
    for key in list(state.pending) if sighting.whole else ():
        state.forget_if_accepted(key)


def approve(state: PartitionState) -> None:
    hold = state.hold
    assert hold is not None
    state.accept(hold.changes)
    state.accept_boards(hold.boards, whole=hold.whole)
    state.kept_back = {board: why for board, why in state.kept_back.items() if why != "held"}
    state.journal.withdrawn = hold.vanished
    state.close_hold("approved")


def approve_some(state: PartitionState, chosen: Collection[tuple[str, str]]) -> None:
    """Apply the held changes that have these keys and kinds, and leave the others held."""
    hold = state.hold
    assert hold is not None
    state.accept(change for change in hold.changes if change.item[:2] in chosen)
    state.hold = replace(hold, changes=[change for change in hold.changes if change.item[:2] not in chosen])


def reject(state: PartitionState) -> None:
    hold = state.hold
    assert hold is not None
    state.rejections = state.rejections | rejections_of(state, hold.changes, hold.boards)
    state.kept_back = {board: "rejected" if why == "held" else why for board, why in state.kept_back.items()}
    state.close_hold("rejected")
