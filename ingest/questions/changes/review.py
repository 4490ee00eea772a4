"""`ingest review`: the open holds, and what each would do if it were approved."""

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from functools import partial
from typing import TypedDict

from ingest.errors import NotFound
from ingest.gate.leaders import Snapshot, changes_of_leader
from ingest.questions.changes.change_words import card
from ingest.questions.changes.diff import Diff, HoldDetail, LeavingRow
from ingest.questions.changes.held import (
    HoldGroup,
    HoldRow,
    group_lines,
    held_changes,
    hold_groups,
    hold_row,
    many_alike,
)
from ingest.questions.changes.leader_changes import leader_change
from ingest.questions.changes.spans import require_source
from ingest.questions.ranks import placed_rows
from ingest.questions.results import Result
from ingest.questions.view import View, author_of
from ingest.render.blocks import Block, Bullets, Paragraph, table
from ingest.render.words import moment
from manifests.board import Board, BoardId
from store import boards, holds, ledger, reads, records
from store.boards import LoggedLead
from store.database import LATEST, Store
from store.hints import hint
from store.holds import Hold
from store.ledger import Span
from store.versions import Version


class Holds(TypedDict):
    """What `review` prints."""

    holds: list[HoldRow]
    hold_groups: list[HoldGroup]


def open_holds(view: View, source: str | None = None) -> Holds:
    view.check_source(source)
    found = holds.open_holds(view.store, source)
    return {"holds": [hold_row(hold) for hold in found], "hold_groups": hold_groups(view, found)}


def hold_numbered(store: Store, number: int) -> Hold:
    if hold := holds.get(store, number):
        return hold
    raise NotFound(f"there is no hold {number}: see {hint('review')}")


def _warning_flags(view: View, version: Version) -> list[str]:
    declared = view.adapter(version.source).flags.items()
    return [name for name, flag in declared if name in version.record.flags and flag.is_warning and not flag.doubt]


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
                    "unit": view.scoring(version.source).for_records([version.record]).ranks_by.unit,
                    "doubts": Result(view, version).doubts,
                    "flags": _warning_flags(view, version),
                }


def _detail(store: Store, hold: Hold, leaving: list[LeavingRow]) -> HoldDetail:
    decided = hold.state in ("approved", "rejected")
    actor, reason = ledger.verdict_of(store, hold.closed_run or 0) if decided else (None, None)
    return {
        **hold_row(hold),
        "leaving_rows": leaving,
        "closed_at": ledger.commit_time(store, hold.closed_commit) if hold.closed_commit else None,
        "decided_by": actor,
        "decided_because": reason,
        "successor": holds.next_of_partition(store, hold) if hold.state == "replaced" else None,
        "revision": reads.revision_of(store, hold.partition_id, hold.reply_set_id, hold.closed_commit or LATEST),
        "opened_with": 0,
        "remaining": {},
    }


def closed_holds(store: Store) -> list[list[HoldDetail]]:
    """List the closed holds, newest first and without their rows. Many that one run closed alike are together."""
    closed = (_detail(store, hold, []) for hold in reversed(holds.every(store)) if hold.state != "open")
    return list(many_alike(closed, lambda hold: (hold["closed_run"], hold["state"])))


def diff_of_hold(view: View, number: int, source: str | None = None) -> Diff:
    """Show exactly what approving a hold would do or, if it is closed, would have done just before it closed."""
    store = view.store
    hold = hold_numbered(store, number)
    require_source(f"hold {hold.id}", hold.source, source)
    upto = hold.closed_commit - 1 if hold.closed_commit else LATEST
    current = records.of_partition(store, hold.partition_id, upto)
    # A record that is no longer in the partition has moved to another since.
    edits = [edit for edit in held_changes(store, hold) if edit.new.record.key in current]
    stored = boards.of_partition(store, hold.partition_id, upto)
    held = {board.id: board for board in holds.boards(store, hold.id)}
    states = {key: version.state for key, version in current.items()}
    changes = {edit.new.record.key: edit.as_change() for edit in edits}
    after = states | {key: change.new.state for key, change in changes.items() if states[key] != "retracted"}
    ranks_by = partial(view.scoring(hold.source).ranks_key_by, {key: each.record for key, each in current.items()})
    leads = changes_of_leader(Snapshot(stored, states), Snapshot(stored | held, after), changes, ranks_by)
    logged = (LoggedLead(lead, hold.source, hold.partition_id, upto, hold.run, hold.opened_at) for lead in leads)
    edited = {edit.new.record.key: edit.new for edit in edits}
    detail = _detail(store, hold, list(_leaving(View(store, upto), stored, held, current)))
    if hold.state == "open":
        proposed = holds.proposed_in(store, Span(run=hold.run))
        detail["opened_with"] = sum(other.state == "open" and other.id != hold.id for other in proposed)
    remaining = {edit.new.record.benchmark_id: Counter[str]() for edit in edits if edit.kind == "removed"}
    for key, version in current.items():
        if after[key] == "active" and version.record.benchmark_id in remaining:
            remaining[version.record.benchmark_id][card(version.facts)] += 1
    detail["remaining"] = {benchmark: dict(by_gpu.most_common()) for benchmark, by_gpu in remaining.items()}
    then = view.at(upto)
    return {
        "changes": [edit.as_json(then, upto) for edit in edits],
        "leaders": [leader_change(view, lead, edited) for lead in logged],
        "moves": [],
        "holds": [],
        "hold_groups": [],
        "closed_holds": [],
        "findings": [],
        "runs": [],
        "revisions": [detail["revision"]] if detail["revision"] else [],
        "hold": detail,
        "title": f"Hold {hold.id}",
        "added": [],
        "added_to": [],
        "added_and_struck": 0,
        "doubtful": [],
        "between": [],
        "first_leaders": 0,
        "warnings": [],
        "scoring": view.meanings([hold.source]),
    }


def holds_report(answer: Holds, *, everything: bool = False) -> list[Block]:
    """Lay out the open holds. Many that are alike get one line, and have rows too only with `everything`."""
    if not answer["holds"]:
        return [Paragraph("Nothing is held for review.")]
    many = [group for group in answer["hold_groups"] if len(group["holds"]) > 1]
    folded = set() if everything else {number for group in many for number in group["holds"]}
    rows = [
        [str(h["id"]), moment(h["opened_at"]), h["source"], h["partition"], str(h["changes"]), h["reason"]]
        for h in answer["holds"]
        if h["id"] not in folded
    ]
    headers = [">Hold", "Since", "Source", "Part of source", ">Changes", "Why"]
    blocks: list[Block] = [table(headers, rows)] if rows else []
    if many:
        blocks.append(Bullets([line for group in many for line in group_lines(group, answer["holds"])]))
    if folded:
        advice = f"{hint('review --all')} lists each. approve and reject take several ids, --run N or --all."
        blocks.append(Paragraph(advice, "hint"))
    return blocks
