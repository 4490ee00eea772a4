"""Whether a proposal is too large to apply unseen. Pure."""

from collections import Counter
from collections.abc import Collection

from ingest.apply.proposal import Proposal
from ingest.config import Thresholds
from manifests.record import Kind

VANISHED = "it has vanished from the source's listing"
_VERBS: dict[Kind, str] = {"removed": "remove", "disqualified": "disqualify", "changed": "give new digests to"}


def partition_reason(proposal: Proposal, active_keys: Collection[str], active: int, limits: Thresholds) -> str | None:
    """`active` counts the partition's active records before this read's additions."""
    harmed = Counter(
        change.kind for change in proposal.changes if change.new.key in active_keys and not change.detail_only
    )
    if harmed.total() > max(limits.partition_count, limits.partition_share * active):
        what = " and ".join(f"{verb} {harmed[kind]}" for kind, verb in _VERBS.items() if kind in harmed)
        return f"it would {what} of {active} active records"
    for board in proposal.boards:
        if leaving := len(proposal.leaving(board)):
            rows = proposal.stored[board.id].rows
            entrants = len({row.entrant or row.key for row in rows})
            if leaving > max(limits.board_count, limits.board_share * entrants):
                name = " ".join(filter(None, (board.id.gpu, board.id.stack, "board")))
                return f"{leaving} of {entrants} entrants would leave the {name}"
    return None


def run_reason(removals: int, active: int, limits: Thresholds) -> str | None:
    """`removals` counts the whole run's, with those in the source's other open holds."""
    if removals > max(limits.run_count, limits.run_share * active):
        return f"it is among {removals} removals across the source, which has {active} active records"
    return None
