"""The sources' own rankings and their changes of leader, as they stood at any commit."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import orjson

from manifests.board import Board, BoardId, BoardRow, Lead, ReferenceLine
from store import records
from store.database import LATEST, Store, to_json
from store.errors import Inconsistent
from store.hints import hint
from store.ledger import Span
from store.packing import board_checksum, may_use_a_base, pack, unpack

_BOARD_KEY = "partition_id, benchmark_id, gpu, stack"
_ONE_BOARD = f"({_BOARD_KEY}) = (?, ?, ?, ?)"
_SAME_BOARD = f"({_BOARD_KEY}) = (b.partition_id, b.benchmark_id, b.gpu, b.stack)"
_IS_ACTIVE = "key NOT IN (SELECT key FROM records WHERE state != 'active')"
# If a board had a leader before it became empty, its next leader counts as added, and not as its first.
_CAUSE = """iif(l.cause = 'first' AND EXISTS (SELECT 1 FROM leader_log e WHERE e.id < l.id
    AND (e.partition_id, e.benchmark_id, e.gpu, e.stack) = (l.partition_id, l.benchmark_id, l.gpu, l.stack)),
    'added', l.cause)"""


@dataclass(frozen=True, slots=True)
class LoggedLead:
    """A change of leader, with where and when it was logged."""

    lead: Lead
    source: str
    partition_id: int
    commit: int
    run: int
    at: str
    since: int | None = None
    """The commit of the first change, if this entry sums up several changes of leader."""


def board_as_json(board: Board) -> dict[str, Any]:
    return {"id": list(board.id), "basis": board.basis, "rows": board.rows, "references": board.references}


def board_from_json(stored: dict[str, Any]) -> Board:
    rows = [BoardRow(**row) for row in stored["rows"]]
    return Board(
        BoardId(*stored["id"]), rows, [ReferenceLine(**line) for line in stored["references"]], stored["basis"]
    )


def _parsed(text: str | bytes) -> Board:
    return board_from_json(orjson.loads(text))


def of_partition(store: Store, partition: int, upto: int = LATEST) -> dict[BoardId, Board]:
    newest = f"(SELECT id FROM board_log WHERE {_SAME_BOARD} AND commit_id <= :upto ORDER BY commit_id DESC LIMIT 1)"
    rows = store.execute(
        f"SELECT {newest} FROM current_boards b WHERE b.partition_id = :partition",
        {"partition": partition, "upto": upto},
    )
    found = (_parsed(_load_logged(store, row)) for (row,) in rows.fetchall() if row)
    return {board.id: board for board in found}


def ids_in(store: Store, partitions: Collection[int], upto: int) -> set[BoardId]:
    rows = store.execute(
        "SELECT benchmark_id, gpu, stack FROM current_boards b WHERE partition_id IN (SELECT value FROM json_each(?))"
        f" AND EXISTS (SELECT 1 FROM board_log WHERE {_SAME_BOARD} AND commit_id <= ?)",
        (to_json(list(partitions)), upto),
    )
    return set(map(BoardId._make, rows))


def had_stack(store: Store, source: str, stack: str, commit: int) -> bool:
    """Tell whether a source had a board on a stack before a commit. Unlike `stacks_before`, it stops at the first."""
    # CROSS JOIN and +b.commit_id: walk back from the newest board, which in a backfill is nearly always one.
    query = (
        "SELECT 1 FROM board_log b CROSS JOIN partitions p ON p.id = b.partition_id"
        " WHERE p.source = ? AND b.stack = ? AND +b.commit_id < ? ORDER BY b.id DESC LIMIT 1"
    )
    return bool(store.value(query, (source, stack, commit)))


def stacks_before(store: Store, source: str, commit: int) -> dict[str, int]:
    """Map each stack on which a source had a board before a commit to the commit that logged its first one."""
    rows = store.execute(
        "SELECT b.stack, min(b.commit_id) FROM partitions p CROSS JOIN board_log b ON b.partition_id = p.id"
        " WHERE p.source = ? AND b.commit_id < ? GROUP BY b.stack",
        (source, commit),
    )  # CROSS JOIN makes SQLite read only the source's part of the index
    return dict(rows.fetchall())


def baselines(store: Store, partition: int, current: Mapping[BoardId, Board]) -> dict[BoardId, Board]:
    """Return the boards that the next complete read is compared with. Most are the same as those in `current`."""
    rows = store.execute(
        "SELECT benchmark_id, gpu, stack, baseline, nullif(whole_board_id, board_id) FROM current_boards"
        " WHERE partition_id = ? AND (whole_board_id IS NOT NULL OR baseline IS NOT NULL)",
        (partition,),
    )
    return {
        BoardId(*id_): _parsed(text or _load_logged(store, older)) if text or older else current[BoardId(*id_)]
        for *id_, text, older in rows.fetchall()
    }


def save(store: Store, commit: int, partition: int, board: Board) -> None:
    row = _append_to_log(store, commit, partition, board.id, orjson.dumps(board_as_json(board)))
    store.execute(
        "INSERT INTO current_boards VALUES (?, ?, ?, ?, ?, NULL, NULL)"
        " ON CONFLICT DO UPDATE SET board_id = excluded.board_id",
        (partition, *board.id, row),
    )
    store.execute(f"DELETE FROM board_rows WHERE {_ONE_BOARD}", (partition, *board.id))
    store.execute_many("INSERT INTO board_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)", _as_rows(partition, board))


def _as_rows(partition: int, board: Board) -> list[tuple[Any, ...]]:
    return [
        (partition, *board.id, position, row.rank, row.key, row.entrant, row.score, to_json(row.metrics))
        for position, row in enumerate(board.rows)
    ]


def rows_agree(store: Store, partition: int) -> bool:
    """Tell whether the `board_rows` table matches the boards that were last logged."""
    listed = store.execute("SELECT * FROM board_rows WHERE partition_id = ?", (partition,))
    return set(listed) == {
        row for board in of_partition(store, partition).values() for row in _as_rows(partition, board)
    }


def save_baseline(store: Store, partition: int, baseline: Board, *, is_current: bool) -> None:
    store.execute(
        f"UPDATE current_boards SET whole_board_id = iif(?, board_id, NULL), baseline = ? WHERE {_ONE_BOARD}",
        (is_current, None if is_current else to_json(board_as_json(baseline)), partition, *baseline.id),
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
    # CROSS JOIN: start from the changes of leader, and look each one's commit and partition up by id.
    rows = store.execute(
        f"SELECT l.benchmark_id, l.gpu, l.stack, l.old, l.new, {_CAUSE}, l.old_score, l.new_score,"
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


class Placing(NamedTuple):
    """A board's row whose record is active."""

    rank: int
    key: str
    entrant: str | None
    score: float


_as_placing = partial(tuple.__new__, Placing)  # several times as fast as `Placing._make`

BoardKey = tuple[int, BoardId]
"""A partition's id, and the id of one of its boards."""


def placings(store: Store, partitions: Collection[int], upto: int) -> dict[BoardKey, list[Placing]]:
    """Return the active rows of each board in these partitions, best first."""
    found: dict[BoardKey, list[Placing]] = {}
    if upto != LATEST:
        for partition in partitions:
            for board in of_partition(store, partition, upto).values():
                versions = records.with_keys(store, (row.key for row in board.rows), upto)
                active = (row for row in board.rows if versions[row.key].state == "active")
                found[partition, board.id] = [Placing(row.rank, row.key, row.entrant, row.score) for row in active]
        return found
    query = f"SELECT {_BOARD_KEY} FROM current_boards WHERE partition_id IN (SELECT value FROM json_each(?))"
    for board in store.execute(query, (to_json(list(partitions)),)).fetchall():
        rows = store.execute(
            f"SELECT rank, key, entrant, score FROM board_rows WHERE {_ONE_BOARD} AND {_IS_ACTIVE} ORDER BY position",
            board,
        )
        found[board[0], BoardId._make(board[1:])] = list(map(_as_placing, rows.fetchall()))
    return found


class Top(NamedTuple):
    """The number of entrants who have an active row on a board, with the key and score of the first row."""

    entrants: int
    key: str | None
    score: float | None


def top_of(rows: list[Placing]) -> Top:
    return (
        Top(len({row.entrant or row.key for row in rows}), rows[0].key, rows[0].score) if rows else Top(0, None, None)
    )


def tops(store: Store, partitions: Collection[int], upto: int) -> dict[BoardKey, Top]:
    """Return the leader and the number of entrants of each board in these partitions."""
    if upto != LATEST:
        return {board: top_of(rows) for board, rows in placings(store, partitions, upto).items()}
    active = f"FROM board_rows WHERE {_SAME_BOARD} AND {_IS_ACTIVE}"
    rows = store.execute(
        f"SELECT {_BOARD_KEY}, (SELECT count(DISTINCT coalesce(entrant, key)) {active}),"
        f" (SELECT key {active} ORDER BY position),"
        f" (SELECT score {active} ORDER BY position)"
        " FROM current_boards b WHERE partition_id IN (SELECT value FROM json_each(?))",
        (to_json(list(partitions)),),
    )
    return {(row[0], BoardId._make(row[1:4])): Top._make(row[4:]) for row in rows}


def partitions_reranked(store: Store, after: int, upto: int) -> set[int]:
    """Return the ids of the partitions in which a board or a record changed between two commits."""
    rows = store.execute(
        "SELECT partition_id FROM commits m WHERE id > ? AND id <= ? AND partition_id IS NOT NULL"
        " AND (EXISTS (SELECT 1 FROM change_log WHERE commit_id = m.id)"
        "   OR EXISTS (SELECT 1 FROM board_log WHERE partition_id = m.partition_id AND commit_id = m.id))",
        (after, upto),
    )
    return {partition for (partition,) in rows}


def logged_json(store: Store, row: int) -> bytes | None:
    """Return a logged board's JSON, or None if it is damaged. Format 1 stored it unpacked."""
    ((plain, packed, checksum, base_plain, base_packed),) = store.execute(
        "SELECT CAST(l.board AS BLOB), l.packed, l.checksum, CAST(base.board AS BLOB), base.packed"
        " FROM board_log l LEFT JOIN board_log base ON base.id = l.base_id WHERE l.id = ?",
        (row,),
    ).fetchall()
    text = plain or unpack(packed, base_plain or (base_packed and unpack(base_packed)))
    return text if text and board_checksum(text) == checksum else None


def _load_logged(store: Store, row: int) -> bytes:
    if text := logged_json(store, row):
        return text
    raise Inconsistent(f"a board in {store.path} is damaged: run {hint('verify')}, and restore a backup")


def _append_to_log(store: Store, commit: int, partition: int, board: BoardId, text: bytes) -> int:
    """Log a new version of a board, and return the row's id."""
    current = f"SELECT board_id FROM current_boards WHERE {_ONE_BOARD}"
    query = f"SELECT coalesce(base_id, id) FROM board_log WHERE id = ({current})"
    base = store.value(query, (partition, *board)) if may_use_a_base(text) else None
    packed, needs_base = pack(text, logged_json(store, base) if base else None)
    return store.insert(
        "INSERT INTO board_log VALUES (NULL, ?, ?, ?, ?, ?, '', ?, ?, ?)",
        (commit, partition, *board, board_checksum(text), packed, base if needs_base else None),
    )
