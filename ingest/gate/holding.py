"""Carrying out the gate's decisions and the operator's verdicts on a partition's state."""

from dataclasses import replace

from ingest.gate.decision import Decision
from ingest.gate.proposal import Proposal, rejections_of
from ingest.gate.sighting import Sighting
from ingest.gate.state import Held, PartitionState


def carry_out(state: PartitionState, sighting: Sighting, decision: Decision) -> None:
    """Change the state as the gate decided."""
    state.accept(decision.exempt)
    if decision.proposal:
        _apply_or_hold(state, sighting, decision.proposal, decision.held_because)
    elif state.hold:  # the hold stays as it is, and keeps back the boards that this read would change
        for board in sighting.boards:
            if board != state.boards.get(board.id):
                state.kept_back.setdefault(board.id, "held")


def _apply_or_hold(state: PartitionState, sighting: Sighting, proposal: Proposal, reason: str | None) -> None:
    """Hold the proposal if there is a reason to, or if it is held already. Apply it if not."""
    whole, vanished = sighting.proof.is_whole, sighting.proof.has_vanished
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
        state.hold = replace(state.hold, boards=boards, reply_set=sighting.reply_set, whole=whole, vanished=vanished)
        state.journal.proposed = True
    else:
        state.accept(proposal.changes)
        state.accept_boards(boards, whole=whole)
        state.kept_back = {board: why for board, why in state.kept_back.items() if why != "held"}
        state.journal.passed = True
        state.journal.withdrawn = vanished and not state.rejections
    for board in sighting.boards:
        if board == state.boards.get(board.id):
            state.kept_back.pop(board.id, None)
        else:
            state.kept_back[board.id] = proposal.kept_back.get(board.id, "held")
    if whole:
        for key in list(state.pending):
            state.forget_if_accepted(key)


def approve(state: PartitionState) -> None:
    """Apply the open hold's changes and boards, and close it."""
    hold = state.hold
    assert hold is not None
    state.accept(hold.changes)
    state.accept_boards(hold.boards, whole=hold.whole)
    state.kept_back = {board: why for board, why in state.kept_back.items() if why != "held"}
    state.journal.passed = True
    state.journal.withdrawn = hold.vanished
    state.close_hold("approved")


def reject(state: PartitionState) -> None:
    """Close the open hold, and keep its changes out of later proposals."""
    hold = state.hold
    assert hold is not None
    state.rejections = state.rejections | rejections_of(state, hold.changes, hold.boards)
    state.kept_back = {board: "rejected" if why == "held" else why for board, why in state.kept_back.items()}
    state.close_hold("rejected")
