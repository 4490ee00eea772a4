"""The sources' own rankings, and who led them, through time."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import orjson

from manifests.board import Board, BoardId, BoardRow, ReferenceLine
from store.database import LATEST, Store, to_json
from store.ledger import Span


@dataclass(frozen=True, slots=True)
class Lead:
    """A change of a board's leader."""

    board: BoardId
    old: str | None
    new: str | None
    cause: str
    old_score: float | None
    new_score: float | None


@dataclass(frozen=True, slots=True)
class LoggedLead:
    lead: Lead
    source: str
    partition_id: int
    commit: int
    run: int
    at: str


def board_as_json(board: Board) -> dict[str, Any]:
    return {"id": list(board.id), "basis": board.basis, "rows": board.rows, "references": board.references}


def board_from_json(stored: dict[str, Any]) -> Board:
    rows = [BoardRow(**row) for row in stored["rows"]]
    return Board(
        BoardId(*stored["id"]), rows, [ReferenceLine(**line) for line in stored["references"]], stored["basis"]
    )


def _boards(store: Store, board_id: str, partition: int, upto: int) -> dict[BoardId, Board]:
    rows = store.execute(
        f"SELECT l.board FROM current_boards b CROSS JOIN board_log l ON l.id = {board_id}"
        " WHERE b.partition_id = :partition",
        {"partition": partition, "upto": upto},
    )
    return {board.id: board for board in (board_from_json(orjson.loads(text)) for (text,) in rows)}


def of_partition(store: Store, partition: int, upto: int = LATEST) -> dict[BoardId, Board]:
    newest = (
        "(SELECT id FROM board_log WHERE (partition_id, benchmark_id, gpu, stack)"
        " = (b.partition_id, b.benchmark_id, b.gpu, b.stack) AND commit_id <= :upto ORDER BY commit_id DESC LIMIT 1)"
    )
    return _boards(store, newest, partition, upto)


def last_whole(store: Store, partition: int) -> dict[BoardId, Board]:
    return _boards(store, "b.whole_board_id", partition, LATEST)


def save(
    store: Store, commit: int, partition: int, boards: Iterable[Board], stored: Mapping[BoardId, Board], whole: bool
) -> None:
    for board in boards:
        if board != stored.get(board.id):
            row = store.insert(
                "INSERT INTO board_log VALUES (NULL, ?, ?, ?, ?, ?, ?)",
                (commit, partition, *board.id, to_json(board_as_json(board))),
            )
            store.execute(
                "INSERT INTO current_boards VALUES (?, ?, ?, ?, ?, NULL)"
                " ON CONFLICT DO UPDATE SET board_id = excluded.board_id",
                (partition, *board.id, row),
            )
        if whole:
            store.execute(
                "UPDATE current_boards SET whole_board_id = board_id"
                " WHERE (partition_id, benchmark_id, gpu, stack) = (?, ?, ?, ?)",
                (partition, *board.id),
            )


def log_leads(store: Store, commit: int, partition: int, leads: Iterable[Lead]) -> None:
    store.execute_many(
        "INSERT INTO leader_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (commit, partition, *lead.board, lead.old, lead.new, lead.cause, lead.old_score, lead.new_score)
            for lead in leads
        ],
    )


def _leads(store: Store, where: str, parameters: Mapping[str, Any]) -> list[LoggedLead]:
    rows = store.execute(
        "SELECT l.benchmark_id, l.gpu, l.stack, l.old, l.new, l.cause, l.old_score, l.new_score,"
        " p.source, p.id, m.id, m.run_id, m.at FROM leader_log l CROSS JOIN commits m ON m.id = l.commit_id"
        f" CROSS JOIN partitions p ON p.id = l.partition_id WHERE {where}",
        parameters,
    )
    return [LoggedLead(Lead(BoardId(*row[:3]), *row[3:8]), *row[8:]) for row in rows]


def leads_in(store: Store, span: Span) -> list[LoggedLead]:
    return _leads(store, f"l.commit_id IN ({span.sql()}) ORDER BY l.id", vars(span))


def leads_of_partition(store: Store, partition: int, upto: int) -> list[LoggedLead]:
    where = "l.partition_id = :partition AND l.commit_id <= :upto ORDER BY l.id"
    return _leads(store, where, {"partition": partition, "upto": upto})


def latest_leads(store: Store, limit: int) -> list[LoggedLead]:
    return _leads(store, "1 ORDER BY l.id DESC LIMIT :limit", {"limit": limit})
