"""One partition in memory: its accepted records and boards, its pending changes and its open hold."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from adapters.common.contract import Known
from manifests.board import Board, BoardId, WhyKeptBack
from manifests.canonical import Json
from manifests.record import Change, Record, Rejections, Statement, kind_of_change


@dataclass(slots=True)
class Held:
    """An open hold."""

    reason: str
    signature: str
    changes: list[Change]
    id: int | None = None
    """None until it is stored."""

    # The fields below describe the last read that proposed this hold.
    boards: list[Board] = field(default_factory=list)
    reply_set: int = 0
    whole: bool = True
    vanished: bool = False


@dataclass
class Journal:
    """The changes made to a PartitionState in memory, which `PartitionWriter.save` then writes to the store."""

    applied: list[Change] = field(default_factory=list)
    closed: tuple[Held, str] | None = None
    """The hold that was closed, and how: `approved`, `rejected`, `replaced` or `recovered`."""
    proposed: bool = False
    """Whether a hold was opened, or the open one was proposed again."""
    passed: bool = False
    """Whether a proposal was applied, at once or by approval."""
    withdrawn: bool = False
    """Whether the partition's benchmarks are to be marked as no longer listed."""


@dataclass
class PartitionState:
    """Everything that the gate needs to know about a partition. Records are by key."""

    accepted: dict[str, Record] = field(default_factory=dict)
    retracted: set[str] = field(default_factory=set)
    pending: dict[str, Statement] = field(default_factory=dict)
    """The source's latest version of each record, where that is not the accepted one. It is kept between reads."""
    boards: dict[BoardId, Board] = field(default_factory=dict)
    baselines: dict[BoardId, Board] = field(default_factory=dict)
    """Each board as of the last whole read that was applied, with any rows that saved boards have shown since."""
    kept_back: dict[BoardId, WhyKeptBack] = field(default_factory=dict)
    hold: Held | None = None
    rejections: Rejections = field(default_factory=dict)
    memory: Json = field(default_factory=dict)
    """Whatever the adapter asked to have at its next read of this partition."""
    journal: Journal = field(default_factory=Journal)

    def as_last_shown(self) -> dict[str, Record]:
        return self.accepted | {key: statement.record for key, statement in self.pending.items()}

    def known(self) -> Known:
        """Return what the adapter is told of the partition: each record as the source last showed it.

        If it were given the accepted versions, a held change would be forgotten, or seen as new on every read.
        """
        return Known(self.as_last_shown(), dict(self.baselines), self.memory)

    def is_active(self, key: str) -> bool:
        return key in self.accepted and self.accepted[key].state == "active" and key not in self.retracted

    def held_changes(self) -> dict[str, Change]:
        return {change.new.key: change for change in self.hold.changes} if self.hold else {}

    def disputed_benchmarks(self) -> set[str]:
        """Return the ids of the benchmarks that have a board kept back, or a result with a rejected change."""
        rejected = {self.accepted[key].benchmark_id for key, _ in self.rejections if key in self.accepted}
        return rejected | {board.benchmark_id for board in self.kept_back}

    def leaving(self, board: Board) -> list[str]:
        """Return the keys of the stored board's rows whose entrants are missing from `board`.

        A record that has moved to another partition doesn't count.
        """
        stored = self.boards.get(board.id)
        return [key for key in stored.leaving(board) if key in self.accepted] if stored else []

    def accept(self, changes: Iterable[Change]) -> None:
        for change in changes:
            key = change.new.key
            self.accepted[key] = change.new
            self.journal.applied.append(change)
            if change.kind == "removed" and key in self.pending and not self.pending[key].revived:
                self.note_gone(key)
            self.forget_if_accepted(key)

    def note_gone(self, key: str) -> None:
        """Mark a removed record's pending statement as removed too, so that the statement can't restore the record."""
        gone = replace(self.pending[key].record, state="removed", reason=self.accepted[key].reason)
        self.pending[key] = replace(self.pending[key], record=gone, revived=False)

    def forget_if_accepted(self, key: str) -> None:
        if key in self.pending and kind_of_change(self.accepted[key], self.pending[key].record) in (None, "annotated"):
            del self.pending[key]

    def accept_boards(self, boards: Iterable[Board], *, whole: bool) -> None:
        for board in boards:
            self.boards[board.id] = board
            self.kept_back.pop(board.id, None)
            if whole:
                self.baselines[board.id] = board

    def close_hold(self, how: str) -> None:
        assert self.hold is not None
        self.journal.closed, self.hold = (self.hold, how), None
