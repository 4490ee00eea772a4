"""Holds, and what each would do if it were approved."""

from ingest.answers.about_changes import Diff, HoldRow, Holds
from ingest.errors import NotFound
from ingest.leaders import Snapshot, changes_of_leader
from ingest.queries.leader_changes import leader_change
from ingest.queries.record_changes import NetChange
from ingest.queries.view import View
from store import boards, history, holds, records
from store.boards import LoggedLead
from store.database import LATEST, Store
from store.holds import Hold


def hold_row(hold: Hold) -> HoldRow:
    return {
        "id": hold.id,
        "source": hold.source,
        "reason": hold.reason,
        "changes": hold.changes,
        "partition": hold.partition,
        "removals": hold.removals,
        "state": hold.state,
        "run": hold.run,
        "opened_at": hold.opened_at,
        "closed_run": hold.closed_run,
    }


def open_holds(store: Store, source: str | None = None) -> Holds:
    View(store).check_source(source)
    return {"holds": [hold_row(hold) for hold in holds.open_holds(store, source)]}


def hold_numbered(store: Store, number: int) -> Hold:
    if hold := holds.get(store, number):
        return hold
    raise NotFound(f"there is no hold {number}: see `ingest review`")


def diff_of_hold(store: Store, hold: Hold) -> Diff:
    """Exactly what approval would do. For a closed hold, what it would have done just before it closed."""
    view, upto = View(store), hold.closed_commit - 1 if hold.closed_commit else LATEST
    current = records.of_partition(store, hold.partition_id, upto)
    edits = [
        NetChange(version.kind, history.version(store, version.previous_id or 0, LATEST), version, version.detail_only)
        for version in history.proposed(store, hold.id, LATEST)
        if version.record.key in current  # or it has moved to another partition since
    ]
    stored = boards.of_partition(store, hold.partition_id, upto)
    held = {board.id: board for board in holds.boards(store, hold.id)}
    leaving = [key for id_, board in held.items() if id_ in stored for key in stored[id_].leaving(board)]
    states = {key: version.state for key, version in current.items()}
    changes = {edit.new.record.key: edit.as_change() for edit in edits}
    after = states | {key: change.new.state for key, change in changes.items() if states[key] != "retracted"}
    higher_wins = view.scoring(hold.source).ranks_by.higher_wins
    leads = changes_of_leader(
        Snapshot(stored, states), Snapshot(stored | held, after), changes, higher_wins=higher_wins
    )
    edited = {edit.new.record.key: edit.new for edit in edits}
    return {
        "changes": [edit.as_json(view) for edit in edits],
        "leaders": [
            leader_change(
                view, LoggedLead(lead, hold.source, hold.partition_id, upto, hold.run, hold.opened_at), edited
            )
            for lead in leads
        ],
        "moves": [],
        "holds": [],
        "closed_holds": [],
        "findings": [],
        "run": None,
        "hold": {**hold_row(hold), "leaving": leaving},
        "title": f"Hold {hold.id}",
        "added": [],
        "first_leaders": 0,
        "warnings": [],
        "scoring": view.meanings([hold.source]),
    }
