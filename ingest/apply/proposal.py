"""What a read would change, compared with what is stored. Pure."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from adapters.contract import Normalised
from manifests.board import Board, BoardId
from manifests.canonical import digest_of
from manifests.record import Change, Item, Record, kind_of_change

LEFT_BOARD = "left-board"


def changes_in(normalised: Normalised, known: Mapping[str, Record], *, whole: bool) -> list[Change]:
    changes = []
    for record in normalised.records:
        old = known.get(record.key)
        if old is None:
            changes.append(Change("added", None, record))
        elif (
            (kind := kind_of_change(old, record)) and record.key not in normalised.gone and (whole or kind != "removed")
        ):
            changes.append(Change(kind, old, record, kind == "changed" and record.key in normalised.detail_only))
    for key, proof in normalised.gone.items() if whole else ():
        if key in known and known[key].state != "removed":
            changes.append(
                Change("removed", known[key], replace(known[key], state="removed", reason=proof, reply=None))
            )
    return changes


def _item(change: Change) -> Item:
    return change.new.key, change.kind, change.new.digest


@dataclass(frozen=True)
class Proposal:
    """All that the gate may hold: everything but additions."""

    changes: list[Change]
    boards: list[Board]
    stored: Mapping[BoardId, Board]

    @classmethod
    def of(cls, changes: Iterable[Change], boards: Iterable[Board], stored: Mapping[BoardId, Board]) -> "Proposal":
        # A row that could not be read must not look like an entrant who left.
        usable = [b for b in boards if b.complete or b.id not in stored or not stored[b.id].leaving(b)]
        return cls([change for change in changes if change.kind not in ("added", "annotated")], usable, stored)

    def leaving(self, board: Board) -> list[str]:
        return self.stored[board.id].leaving(board) if board.id in self.stored else []

    @property
    def removals(self) -> int:
        return sum(change.kind == "removed" for change in self.changes)

    def _departures(self) -> set[Item]:
        return {(key, LEFT_BOARD, "") for board in self.boards for key in self.leaving(board)}

    def items(self) -> set[Item]:
        return set(map(_item, self.changes)) | self._departures()

    def signature(self) -> str:
        """Equal for proposals that are one hold. With no record changes, it is of the rows that would leave."""
        return digest_of([list(item) for item in sorted(set(map(_item, self.changes)) or self._departures())])

    def without(self, rejected: set[Item]) -> "Proposal":
        """Less the rejected changes, and less any board that lacks a row whose loss was rejected."""
        if not rejected:
            return self
        kept = {key for key, kind, _ in rejected if kind in ("removed", "disqualified", LEFT_BOARD)}

        def loses_a_kept_row(board: Board) -> bool:
            before = {row.key for row in self.stored[board.id].rows} if board.id in self.stored else set()
            return bool((before - {row.key for row in board.rows}) & kept)

        changes = [change for change in self.changes if _item(change) not in rejected]
        return Proposal(changes, [board for board in self.boards if not loses_a_kept_row(board)], self.stored)
