"""What one read shows of a partition, and the changes that are accepted without going through the gate."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from adapters.common.contract import Normalised
from ingest.gate.state import PartitionState
from manifests.board import Board
from manifests.record import Change, Statement, is_edit, kind_of_change
from manifests.source import Read

NO_LONGER_LISTED = "its benchmark is no longer listed"


class Recalled(Normalised):
    """A read that was reconstructed from the store's history. It has only the results that the read changed."""


class Proof(Enum):
    """What a sighting can prove about the results that it doesn't show."""

    PARTIAL = auto()
    """Nothing, because some replies or rows were missing or could not be used."""
    WHOLE = auto()
    """That they are gone, where the adapter says so. Every reply arrived and every row could be used."""
    VANISHED = auto()
    """That all of them are gone, because the source no longer lists the partition."""

    # A net sighting has only what changed, over many reads or in one whose replies were pruned. It proves the removals
    # that it names, and says nothing about any other result. Each value says how the last of those reads went.
    NET_PARTIAL = auto()
    NET_WHOLE = auto()
    NET_VANISHED = auto()

    @property
    def is_whole(self) -> bool:
        return self not in (Proof.PARTIAL, Proof.NET_PARTIAL)

    @property
    def has_vanished(self) -> bool:
        return self in (Proof.VANISHED, Proof.NET_VANISHED)

    @property
    def is_net(self) -> bool:
        return self in (Proof.NET_PARTIAL, Proof.NET_WHOLE, Proof.NET_VANISHED)

    def as_net(self) -> "Proof":
        """Return the proof of a net sighting whose last read had this one."""
        if self.has_vanished:
            return Proof.NET_VANISHED
        return Proof.NET_WHOLE if self.is_whole else Proof.NET_PARTIAL


@dataclass(frozen=True, kw_only=True)
class Sighting:
    """The gate's input: the results and boards that a read shows, and what it proves to be gone."""

    reply_set: int
    proof: Proof
    origin: str = "source"
    """Who caused the changes: the `source`, or in a replay the `adapter`."""
    statements: list[Statement] = field(default_factory=list)
    boards: list[Board] = field(default_factory=list)
    saved_boards: list[Board] = field(default_factory=list)
    """The boards that came from a user's saved replies. Their rows are added to the baselines."""
    shown: frozenset[str] = frozenset()
    """The keys that the read shows, as results or on a board."""
    gone: Mapping[str, str] = field(default_factory=dict)
    """The keys that it proves to be gone, each with the reason."""
    must_hold: Mapping[str, str] = field(default_factory=dict)
    """Keys whose changes must be held whatever the thresholds say, each with the reason."""
    moved: str | None = None
    """If it was read from another place than before, the reason to hold whatever it would change."""


def sighting_of(state: PartitionState, read: Read, normalised: Normalised, reply_set: int, origin: str) -> Sighting:
    """Build the sighting of a read from the adapter's output."""
    proof, gone = Proof.PARTIAL, {}
    if normalised.whole:
        proof = Proof.NET_WHOLE if isinstance(normalised, Recalled) else Proof.WHOLE
        gone = normalised.gone
    records = [record for record in normalised.records if record.key not in normalised.gone]
    boards = normalised.boards
    if read.extent == "stale":  # what it says of known results is out of date
        records, boards = [record for record in records if record.key not in state.accepted], []
    on_boards = {row.key for board in boards for row in board.rows}
    return Sighting(
        reply_set=reply_set,
        proof=proof,
        origin=origin,
        statements=[Statement(r, reply_set, origin, r.key in normalised.detail_only) for r in records],
        boards=boards,
        saved_boards=boards if read.extent == "saved" else [],
        shown=frozenset((on_boards - gone.keys()).union(record.key for record in records)),
        gone=gone,
    )


def sighting_of_absence(state: PartitionState, reply_set: int) -> Sighting:
    """Build the sighting of a partition that has vanished from the listing."""
    return Sighting(
        reply_set=reply_set,
        proof=Proof.VANISHED,
        boards=[replace(board, rows=[]) for board in state.boards.values()],
        gone=dict.fromkeys(state.accepted, NO_LONGER_LISTED),
    )


def take_in(state: PartitionState, sighting: Sighting) -> Sighting:
    """Accept the additions, and record every other change as pending. Return what is left for the gate to decide."""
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
            state.pending[record.key] = _next_statement(state, statement)
    state.accept(at_once)
    if sighting.proof is Proof.PARTIAL:
        # A partial read leaves the hold alone. Keep what it says of held records, for after an approval.
        for statement in sighting.statements:
            key = statement.record.key
            if key in held:
                state.pending[key] = replace(state.pending.get(key, statement), revived=held[key].kind == "removed")
    for key in sighting.gone.keys() & state.pending.keys():
        state.pending[key] = replace(state.pending[key], revived=False)
        if state.accepted[key].state == "removed":
            state.note_gone(key)
            state.forget_if_accepted(key)
    for board in sighting.saved_boards:
        state.baselines[board.id] = _with_earlier_rows(board, state.baselines.get(board.id))
    added = {change.new.key for change in at_once if change.kind == "added"}
    return replace(sighting, statements=[], shown=sighting.shown - added)


def _next_statement(state: PartitionState, new: Statement) -> Statement:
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
