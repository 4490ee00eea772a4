"""`ingest review`: the open holds, and what each would do if it were approved."""

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import TypedDict

from ingest.errors import NotFound
from ingest.gate.leaders import Snapshot, changes_of_leader
from ingest.questions.changes.diff import Diff, HoldDetail, HoldRow, LeavingRow, hold_row
from ingest.questions.changes.leader_changes import leader_change
from ingest.questions.changes.record_changes import NetChange
from ingest.questions.ranks import placed_rows
from ingest.questions.view import View, author_of
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import moment
from manifests.board import Board, BoardId
from store import boards, history, holds, ledger, records
from store.boards import LoggedLead
from store.database import LATEST, Store
from store.hints import hint
from store.holds import Hold


class Holds(TypedDict):
    """What `review` prints."""

    holds: list[HoldRow]


def open_holds(view: View, source: str | None = None) -> Holds:
    view.check_source(source)
    return {"holds": [hold_row(hold) for hold in holds.open_holds(view.store, source)]}


def hold_numbered(store: Store, number: int) -> Hold:
    if hold := holds.get(store, number):
        return hold
    raise NotFound(f"there is no hold {number}: see {hint('review')}")


def _leaving(
    view: View, stored: Mapping[BoardId, Board], held: Mapping[BoardId, Board], current: Container[str]
) -> Iterator[LeavingRow]:
    for board in (board for board in stored.values() if board.id in held):
        keys = set(board.leaving(held[board.id]))
        for row, version, active_rank in placed_rows(view, board):
            if row.key in keys and row.key in current:
                yield {
                    "source": version.source,
                    "benchmark": version.record.benchmark,
                    "benchmark_id": board.id.benchmark_id,
                    "gpu": board.id.gpu or None,
                    "stack": board.id.stack or None,
                    "key": row.key,
                    "author": author_of(version.record),
                    "rank": row.rank,
                    "active_rank": active_rank,
                    "score": row.score,
                }


def _detail(store: Store, hold: Hold, leaving: list[LeavingRow]) -> HoldDetail:
    decided = hold.state in ("approved", "rejected")
    actor, reason = ledger.verdict_of(store, hold.closed_run or 0) if decided else (None, None)
    return {
        **hold_row(hold),
        "leaving": [row["key"] for row in leaving],
        "leaving_rows": leaving,
        "closed_at": ledger.commit_time(store, hold.closed_commit) if hold.closed_commit else None,
        "decided_by": actor,
        "decided_because": reason,
        "successor": holds.next_of_partition(store, hold) if hold.state == "replaced" else None,
    }


def every_hold(store: Store) -> list[HoldDetail]:
    """List all holds, open or closed, newest first and without their rows."""
    return [_detail(store, hold, []) for hold in reversed(holds.every(store))]


def diff_of_hold(view: View, number: int) -> Diff:
    """Show exactly what approving a hold would do or, if it is closed, would have done just before it closed."""
    store = view.store
    hold = hold_numbered(store, number)
    upto = hold.closed_commit - 1 if hold.closed_commit else LATEST
    current = records.of_partition(store, hold.partition_id, upto)
    edits = [
        NetChange(version.kind, history.version(store, version.previous_id or 0, LATEST), version, version.detail_only)
        for version in history.proposed(store, hold.id, LATEST)
        if version.record.key in current  # otherwise it has moved to another partition since
    ]
    stored = boards.of_partition(store, hold.partition_id, upto)
    held = {board.id: board for board in holds.boards(store, hold.id)}
    states = {key: version.state for key, version in current.items()}
    changes = {edit.new.record.key: edit.as_change() for edit in edits}
    after = states | {key: change.new.state for key, change in changes.items() if states[key] != "retracted"}
    higher_wins = view.scoring(hold.source).ranks_by.higher_wins
    leads = changes_of_leader(
        Snapshot(stored, states), Snapshot(stored | held, after), changes, higher_wins=higher_wins
    )
    logged = (LoggedLead(lead, hold.source, hold.partition_id, upto, hold.run, hold.opened_at) for lead in leads)
    edited = {edit.new.record.key: edit.new for edit in edits}
    return {
        "changes": [edit.as_json(view, upto) for edit in edits],
        "leaders": [leader_change(view, lead, edited) for lead in logged],
        "moves": [],
        "holds": [],
        "closed_holds": [],
        "findings": [],
        "run": None,
        "runs": [],
        "hold": _detail(store, hold, list(_leaving(View(store, upto), stored, held, current))),
        "title": f"Hold {hold.id}",
        "added": [],
        "first_leaders": 0,
        "warnings": [],
        "scoring": view.meanings([hold.source]),
    }


def holds_table(holds: Sequence[HoldRow]) -> Block:
    rows = [
        [str(h["id"]), moment(h["opened_at"]), h["source"], h["partition"], str(h["changes"]), h["reason"]]
        for h in holds
    ]
    headers = [">Hold", "Since", "Source", "Part of source", ">Changes", "Why"]
    return table(headers, rows) if rows else Paragraph("Nothing is held for review.")
