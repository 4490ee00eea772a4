"""Finding the changes of a board's leader, and the cause of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from adapters.common.scoring import Metric
from manifests.board import Board, BoardId, BoardRow, Lead
from manifests.record import Change, has_new_owner


class Snapshot(NamedTuple):
    """A partition's boards, and the state of each of its records, at one moment."""

    boards: Mapping[BoardId, Board]
    states: Mapping[str, str]

    def scores(self, board: BoardId) -> dict[str, float]:
        rows = self.boards[board].rows if board in self.boards else []
        return {row.key: row.score for row in rows if self.states.get(row.key) == "active"}

    def leader(self, board: BoardId) -> BoardRow | None:
        rows = self.boards[board].rows if board in self.boards else []
        return next((row for row in rows if self.states.get(row.key) == "active"), None)


def cause_in_changes(old: str | None, new: str | None, changes: Mapping[str, Change]) -> str | None:
    """Return why the lead passed from key `old` to key `new`, or None if the records' changes don't explain it.

    Where the two are the same key, the lead passes only if that result has passed to another user.
    """
    of_old, of_new = changes.get(old or ""), changes.get(new or "")
    if old == new:
        return "changed" if of_new and of_new.old and has_new_owner(of_new.old, of_new.new) else None
    if of_old and of_old.kind in ("disqualified", "removed", "retracted"):
        return of_old.kind
    if of_new and of_new.kind in ("restored", "reinstated"):
        return of_new.kind
    if old is None:
        return "first"
    if any(change and change.kind == "changed" and not change.detail_only for change in (of_old, of_new)):
        return "rescored"
    return None


def _cause_in_boards(old: BoardRow, new: BoardRow | None, before: Board, after: Board, higher_wins: bool) -> str:
    scores = {row.key: row.score for row in before.rows}
    if any(row.key in (old.key, new and new.key) and scores.get(row.key, row.score) != row.score for row in after.rows):
        return "rescored"
    if new and (new.score >= old.score if higher_wins else new.score <= old.score):
        return "overtaken"
    if before.basis != after.basis:
        return "rescored"
    # The old leader's record stays active until a whole read proves it gone.
    return "left-board"


def as_overtaking(lead: Lead, *, higher_wins: bool) -> Lead:
    """Change the cause to `overtaken` if the old leader was struck off but the new one has a better score anyway."""
    struck = lead.cause in ("disqualified", "removed", "retracted", "left-board")
    if struck and lead.new_score is not None and lead.old_score is not None and lead.new_score != lead.old_score:
        return replace(lead, cause="overtaken") if (lead.new_score > lead.old_score) == higher_wins else lead
    return lead


def is_a_swap(pair: tuple[str | None, str | None], before: Mapping[str, float], after: Mapping[str, float]) -> bool:
    """Tell whether two results were tied, and are still tied. `before` and `after` are their board's active scores."""
    old, new = (key or "" for key in pair)
    return old != new and all(old in each and new in each and each[old] == each[new] for each in (before, after))


def changes_of_leader(
    before: Snapshot, after: Snapshot, changes: Mapping[str, Change], ranks_by: Callable[[str], Metric]
) -> Iterator[Lead]:
    """Yield each board's change of leader. `ranks_by` gives the metric of the board that a key is on."""
    for board in after.boards:
        old, new = before.leader(board), after.leader(board)
        old_key, new_key = old.key if old else None, new.key if new else None
        cause = cause_in_changes(old_key, new_key, changes)
        if old_key != new_key and is_a_swap((old_key, new_key), before.scores(board), after.scores(board)):
            continue
        if cause or old_key != new_key:
            higher_wins = ranks_by(new_key or old_key or "").higher_wins
            if cause is None:
                assert old is not None
                cause = _cause_in_boards(old, new, before.boards[board], after.boards[board], higher_wins)
            lead = Lead(board, old_key, new_key, cause, old.score if old else None, new.score if new else None)
            yield as_overtaking(lead, higher_wins=higher_wins)
