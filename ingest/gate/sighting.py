"""What one read shows of a partition, and the part of it that needs no gate. Pure."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from adapters.common.contract import Normalised
from ingest.gate.state import PartitionState
from manifests.board import Board
from manifests.record import Change, Statement, is_edit, kind_of_change
from manifests.source import Read

NO_LONGER_LISTED = "its benchmark is no longer listed"


class Recalled(Normalised):
    """What a read said, as far as the store's history tells. It has only the results that the read changed."""


@dataclass(frozen=True)
class Ruling:
    """What the gate decided when it first judged a read. It takes the place of the thresholds from then on."""

    held_because: str | None


@dataclass(frozen=True, kw_only=True)
class Sighting:
    reply_set: int
    origin: str = "source"
    whole: bool = True
    statements: list[Statement] = field(default_factory=list)
    boards: list[Board] = field(default_factory=list)
    shown: frozenset[str] = frozenset()
    """The keys that the read shows, as results or on a board."""
    gone: Mapping[str, str] = field(default_factory=dict)
    """The keys that it proves to be gone, each with the proof in words."""
    vanished: bool = False
    saved: bool = False
    merged: bool = False
    """True if the sighting has only what changed: the net outcome of many reads, or of one that was pruned."""
    only_adds: bool = False
    must_hold: Mapping[str, str] = field(default_factory=dict)
    """Keys whose changes must be held whatever the thresholds say, each with the reason."""
    ruling: Ruling | None = None

    @property
    def may_remove(self) -> bool:
        return self.whole or self.merged


def sighting_of(state: PartitionState, read: Read, normalised: Normalised, reply_set: int, origin: str) -> Sighting:
    gone = normalised.gone if normalised.whole else {}
    records = [record for record in normalised.records if record.key not in normalised.gone]
    boards = normalised.boards
    if read.extent == "stale":  # what it says of known results is out of date
        records, boards = [record for record in records if record.key not in state.accepted], []
    on_boards = {row.key for board in boards for row in board.rows}
    return Sighting(
        reply_set=reply_set,
        origin=origin,
        whole=normalised.whole,
        statements=[Statement(r, reply_set, origin, r.key in normalised.detail_only) for r in records],
        boards=boards,
        shown=frozenset((on_boards - gone.keys()).union(record.key for record in records)),
        gone=gone,
        saved=read.extent == "saved",
        merged=isinstance(normalised, Recalled) and normalised.whole,
    )


def sighting_of_absence(state: PartitionState, reply_set: int) -> Sighting:
    """A partition that has vanished from the listing."""
    return Sighting(
        reply_set=reply_set,
        boards=[replace(board, rows=[]) for board in state.boards.values()],
        gone=dict.fromkeys(state.accepted, NO_LONGER_LISTED),
        vanished=True,
    )


def take_in(state: PartitionState, sighting: Sighting) -> Sighting:
    """Accept the additions, and note all else that was said. Returns what is left for the gate."""
    held, at_once = state.held_changes(), []
    for statement in sighting.statements:
        record = statement.record
        old = state.accepted.get(record.key)
        kind = kind_of_change(old, record) if old else "added"
        if kind in ("added", "annotated"):
            at_once.append(Change(kind, old, record, origin=statement.origin, reply_set=statement.reply_set))
        if kind in (None, "added", "annotated"):
            state.pending.pop(record.key, None)
        else:
            state.pending[record.key] = _following_on(state, statement)
    state.accept(at_once)
    for statement in () if sighting.may_remove else sighting.statements:
        # A read that isn't whole leaves the hold alone. Keep what it says of held records, for after an approval.
        if change := held.get(key := statement.record.key):
            state.pending[key] = replace(state.pending.get(key, statement), revived=change.kind == "removed")
    for key in sighting.gone.keys() & state.pending.keys():
        state.pending[key] = replace(state.pending[key], revived=False)
        if state.accepted[key].state == "removed":
            state.note_gone(key)
            state.forget_if_accepted(key)
    for board in sighting.boards if sighting.saved else ():
        state.baselines[board.id] = _with_earlier_rows(board, state.baselines.get(board.id))
    added = {change.new.key for change in at_once if change.kind == "added"}
    only_adds = sighting.only_adds or bool(state.hold and not sighting.may_remove)
    return replace(sighting, statements=[], shown=sighting.shown - added, only_adds=only_adds)


def _following_on(state: PartitionState, new: Statement) -> Statement:
    """Return the statement to keep for a record, given the source's `new` one.

    It is `detail_only` only if every edit since the accepted version has merely added detail.
    """
    key = new.record.key
    accepted, last = state.accepted[key], state.pending.get(key)
    if last and kind_of_change(last.record, new.record) is None:
        return last
    before = last.record if last else accepted
    this_step = (new.detail_only and before.author_id == new.record.author_id) or not is_edit(before, new.record)
    return replace(new, detail_only=this_step and (not last or last.detail_only or not is_edit(accepted, before)))


def _with_earlier_rows(saved: Board, earlier: Board | None) -> Board:
    """Return the saved board, plus the rows of the earlier baseline that it lacks.

    A saved board can't prove a result gone, so those rows stay in the baseline for the next whole read to judge.
    """
    if earlier is None:
        return saved
    keys, entrants = {row.key for row in saved.rows}, {row.entrant for row in saved.rows}
    scores_compare = earlier.basis == saved.basis
    lacking = [row for row in earlier.rows if row.key not in keys and (scores_compare or row.entrant not in entrants)]
    return replace(saved, rows=saved.rows + lacking)
