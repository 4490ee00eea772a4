"""Whether a proposal is too large to apply unseen. Pure."""

from collections import Counter

from ingest.gate.proposal import Proposal
from ingest.gate.sighting import Sighting
from ingest.gate.state import PartitionState
from ingest.settings import Thresholds
from manifests.record import Kind

_VERBS: dict[Kind, str] = {"removed": "remove", "disqualified": "disqualify", "changed": "edit"}


def partition_reason(state: PartitionState, sighting: Sighting, proposal: Proposal, limits: Thresholds) -> str | None:
    harmed = Counter(
        change.kind for change in proposal.changes if state.is_active(change.new.key) and not change.detail_only
    )
    if harmed.total() > limits.partition_count:
        # Most of a long history is out of sight and can't change, so counting it would weaken the gate over time.
        in_sight = sighting.shown.union(sighting.gone, (change.new.key for change in proposal.changes))
        active = sum(map(state.is_active, in_sight))
        if harmed.total() > limits.partition_share * active:
            what = " and ".join(f"{verb} {harmed[kind]}" for kind, verb in _VERBS.items() if kind in harmed)
            return f"it would {what} of {active} active records in sight"
    for board in proposal.boards if proposal.departures else ():
        if leaving := len(state.leaving(board)):
            entrants = len({row.entrant or row.key for row in state.boards[board.id].rows})
            if leaving > max(limits.board_count, limits.board_share * entrants):
                name = " ".join(filter(None, (board.id.gpu, board.id.stack, "board")))
                return f"{leaving} of {entrants} entrants would leave the {name}"
    return None


def run_reason(removals: int, active: int, limits: Thresholds) -> str | None:
    """Return the reason to hold a run's removals, or None if they are within the limits.

    `removals` counts the whole run's removals, plus those in the source's other open holds.
    """
    if removals > max(limits.run_count, limits.run_share * active):
        return f"it is among {removals} removals across the source, which has {active} active records"
    return None
