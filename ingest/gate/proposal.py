"""Working out what would change if every pending change were accepted, except those that an operator rejected."""

from dataclasses import dataclass, replace
from typing import NamedTuple

from adapters.common.scoring import Metric
from ingest.gate.sighting import NO_LONGER_LISTED, Proof, Sighting
from ingest.gate.state import PartitionState
from manifests.board import Board, BoardId, BoardRow, WhyKeptBack
from manifests.canonical import digest_of
from manifests.record import Change, Item, Record, Rejections, change_of_state, is_edit, kind_of_change

LEFT_BOARD = "left-board"


@dataclass(frozen=True)
class Proposal:
    """The changes that the gate may hold, which are all but the additions."""

    changes: list[Change]
    boards: list[Board]
    departures: set[str]
    """The keys of the rows whose entrants would leave a board."""
    kept_back: dict[BoardId, WhyKeptBack]
    """The read's boards that are left out of the proposal, each with the reason."""
    rejections: Rejections
    """The operator's earlier rejections that still apply after this read."""

    @property
    def removals(self) -> int:
        return sum(change.kind == "removed" for change in self.changes)

    def signature(self) -> str:
        """Return a digest that identifies the proposal, so that a repeat of it is recognised as the same hold.

        It covers the record changes or, if there are none, the keys of the rows that would leave a board.
        """
        items: set[Item] = {change.item for change in self.changes}
        return digest_of([list(item) for item in sorted(items or {(key, LEFT_BOARD, "") for key in self.departures})])


def repeats_edit(latest: Record, edit: Record, accepted: Record, ranks_by: Metric) -> bool:
    """Return whether `latest`, the source's latest version of a record, repeats an edit that was held or rejected.

    It does if it has any value, author id or score that `edit` changed from `accepted`, even under another digest. If
    the edit changed none of those three, the digests are compared.
    """

    def figures(record: Record) -> tuple[object, ...]:
        return record.value, record.author_id or accepted.author_id, record.fields.get(ranks_by.field)

    if figures(edit) == figures(accepted):
        return latest.digest == edit.digest
    return any(s == e != a for s, e, a in zip(figures(latest), figures(edit), figures(accepted), strict=True))


def propose(state: PartitionState, sighting: Sighting, ranks_by: Metric) -> Proposal:
    rejections = _standing_rejections(state, sighting, ranks_by)
    removals = _removals(state, sighting)
    keys = set(removals)
    if sighting.proof.is_net:
        keys |= state.pending.keys() & (sighting.shown | state.held_changes().keys())
    elif sighting.proof.is_whole:
        keys |= state.pending.keys()
    else:  # a pending change to a result that this read doesn't show waits for a whole read
        keys |= state.pending.keys() & sighting.shown
    changes = [
        change
        for key in sorted(keys)
        if (change := _change(state, key, removals.get(key), rejections, ranks_by))
        and (sighting.proof is not Proof.PARTIAL or change.kind != "removed")
    ]
    kept_back: dict[BoardId, WhyKeptBack] = {}
    for board in sighting.boards:
        if not board.complete and state.leaving(board):  # a row that could not be read must not look like a loss
            kept_back[board.id] = "unreadable"
        elif rejections and _undoes_rejection(state, board, rejections, ranks_by):
            kept_back[board.id] = "rejected"
    boards = [board for board in sighting.boards if board.id not in kept_back]
    return Proposal(changes, boards, {key for board in boards for key in state.leaving(board)}, kept_back, rejections)


class _Removal(NamedTuple):
    reason: str | None
    origin: str
    reply_set: int | None


def _removals(state: PartitionState, sighting: Sighting) -> dict[str, _Removal]:
    """Return the removals to propose, by key: those that this read proves, and held ones that still apply.

    A removal is only inferred from absence, and one bad reply can make many results look absent. So the removals that
    one read proved stay held even when later reads can no longer prove them, but the whole group is dropped once the
    source shows any of those results again.
    """
    removals = {
        key: _Removal(reason, sighting.origin, sighting.reply_set)
        for key, reason in sighting.gone.items()
        if key in state.accepted
    }
    held = {key: change for key, change in state.held_changes().items() if change.kind == "removed"}
    revived = {key for key, statement in state.pending.items() if statement.revived}
    recovered = {held[key].reply_set for key in held.keys() & (sighting.shown | revived)}
    for key, change in held.items():
        relisted = change.new.reason == NO_LONGER_LISTED and not sighting.proof.has_vanished
        if not relisted and (key in removals or (change.reply_set not in recovered and not sighting.proof.is_net)):
            removals[key] = _Removal(change.new.reason, change.origin, change.reply_set)
    return removals


def _change(
    state: PartitionState, key: str, removal: _Removal | None, rejections: Rejections, ranks_by: Metric
) -> Change | None:
    """Return the change to propose for one record, or None if there is nothing to propose.

    An edit of the figures and a change of state are checked against the rejections separately, so one can be proposed
    while the other stays rejected.
    """
    old = new = state.accepted[key]
    origin, reply_set, detail_only = "source", None, False
    if latest := state.pending.get(key):
        rejected_edit = rejections.get((key, "changed"))
        figures = old if rejected_edit and repeats_edit(latest.record, rejected_edit, old, ranks_by) else latest.record
        fate = old if (key, change_of_state(old, latest.record)) in rejections else latest.record
        new = replace(figures, state=fate.state, reason=fate.reason, reply=latest.record.reply)
        origin, reply_set, detail_only = latest.origin, latest.reply_set, latest.detail_only
    # A disqualification says more than absence does, so it takes precedence.
    says_more = new.state == "removed" or change_of_state(old, new) == "disqualified"
    if removal and not says_more and (key, "removed") not in rejections:
        new = replace(new, state="removed", reason=removal.reason or None, reply=None)
        origin, reply_set = removal.origin, removal.reply_set
    kind = kind_of_change(old, new)
    if kind is None or kind == "annotated":
        return None
    return Change(kind, old, new, detail_only and kind == "changed", origin, reply_set)


def _standing_rejections(state: PartitionState, sighting: Sighting, ranks_by: Metric) -> Rejections:
    """Return the rejections that still apply. One lapses when a whole read shows that the source has dropped it."""
    if not state.rejections or not sighting.proof.is_whole or sighting.proof.is_net or sighting.origin != "source":
        return state.rejections
    departures = {key for board in sighting.boards for key in state.leaving(board)}

    def stands(key: str, kind: str, edit: Record | None) -> bool:
        if kind == LEFT_BOARD:
            return key in departures
        if kind == "removed" and key in sighting.gone:
            return True
        if key not in state.pending:
            return False
        accepted, latest = state.accepted[key], state.pending[key].record
        return repeats_edit(latest, edit, accepted, ranks_by) if edit else change_of_state(accepted, latest) == kind

    return {(key, kind): edit for (key, kind), edit in state.rejections.items() if stands(key, kind, edit)}


def _undoes_rejection(state: PartitionState, board: Board, rejections: Rejections, ranks_by: Metric) -> bool:
    """Return whether the board lacks a row whose loss was rejected, or shows rejected figures."""
    rows, by_entrant = {row.key: row for row in board.rows}, {row.entrant: row for row in reversed(board.rows)}
    stored = {row.key: row for row in state.boards[board.id].rows} if board.id in state.boards else {}
    for (key, kind), edit in rejections.items():
        if key in rows:
            if edit and key in state.pending and _shows(rows[key], edit, state.accepted[key]):
                return True
        elif key in stored and kind != "restored":
            successor = by_entrant.get(stored[key].entrant)
            if not edit or not successor or ranks_by.beats(stored[key].score, successor.score):
                return True
    return False


def _shows(row: BoardRow, edit: Record, accepted: Record) -> bool:
    """Return whether a board's row has a figure or an entrant that the edit brought in."""
    figures = (value == edit.fields.get(name) != accepted.fields.get(name) for name, value in row.metrics.items())
    return any(figures) or row.entrant == edit.author_id != accepted.author_id


def rejections_of(state: PartitionState, changes: list[Change], boards: list[Board]) -> Rejections:
    """Return the rejections to store when an operator rejects a hold with these changes and boards."""
    found: Rejections = {(key, LEFT_BOARD): None for board in boards for key in state.leaving(board)}
    for change in changes:
        if change.kind != "changed":
            found[change.new.key, change.kind] = None
        if is_edit(state.accepted[change.new.key], change.new):
            found[change.new.key, "changed"] = change.new
    return found
