"""What changed over a span of the store's history."""

from collections.abc import Sequence
from typing import cast

from ingest.answers.about_changes import Diff, FindingGroup, FindingRow, Findings, RecordChange
from ingest.errors import NotFound
from ingest.pipeline.tally import summary_of
from ingest.questions.changes.leader_changes import leader_change, net_leads
from ingest.questions.changes.record_changes import NetChange, NetChanges
from ingest.questions.changes.review import hold_row
from ingest.questions.competitors.moves import watched_moves
from ingest.questions.view import View
from store import boards, findings, history, holds, ledger
from store.database import Store
from store.ledger import Span

_FEW = 4


def ranks_at(view: View, partition: int, commit: int) -> dict[str, int]:
    """By key, on any of the partition's boards."""
    found = boards.of_partition(view.store, partition, commit).values()
    return {row.key: row.rank for board in found for row in board.rows}


def _with_rank(view: View, change: NetChange, commit: int) -> RecordChange:
    return change.as_json(view, view.remembered(ranks_at)(change.new.partition_id, commit).get(change.new.record.key))


def diff_of_span(
    store: Store, span: Span, title: str, *, brief: bool = False, every_leader: bool = False, watch: Sequence[str] = ()
) -> Diff:
    """A brief one only counts additions and first leaders where there are many, so it is quick whatever its size."""
    view, net, runs = View(store, span.upto), NetChanges(store, span), ledger.runs_in(store, span)
    added = history.additions_by_partition(store, span)
    changes = [*net.edits, *(() if brief and sum(number for _, number in added) > _FEW else net.additions())]
    leads = list(net_leads(store, span, net.edits))
    firsts = sum(logged.lead.cause == "first" for logged in leads)
    if brief and not every_leader and firsts >= _FEW:
        leads = [logged for logged in leads if logged.lead.cause != "first"]
    edited = {edit.new.record.key: edit.new for edit in net.edits}
    after, upto = ledger.bounds(store, span)
    unfinished = [run for run in runs if run.outcome == "running" or (run.outcome == "interrupted" and run is runs[0])]
    return {
        "changes": [_with_rank(view, change, upto if change.kind == "added" else after) for change in changes],
        "leaders": [leader_change(view, logged, edited) for logged in leads],
        "moves": watched_moves(view, watch, {run.source for run in runs}, after, upto),
        "holds": [hold_row(hold) for hold in holds.proposed_in(store, span)],
        "closed_holds": [hold_row(hold) for hold in holds.closed_in(store, span)],
        "findings": cast(list[FindingGroup], findings.grouped(store, span)),
        "run": summary_of(runs[0]) if (span.run or span.command) and runs else None,
        "runs": [summary_of(run) for run in reversed(runs)] if span.run or span.command else [],
        "title": title,
        "added": [{"partition": name, "count": number} for name, number in added],
        "first_leaders": firsts,
        "warnings": [
            f"Run {run.id} has not finished, so these are not all of its changes. `ingest feed` misses none."
            for run in unfinished
        ],
        "scoring": view.meanings(run.source for run in runs),
    }


def diff_of_run(
    store: Store, run: int, *, brief: bool = False, every_leader: bool = False, watch: Sequence[str] = ()
) -> Diff:
    if not ledger.get_run(store, run):
        raise NotFound(f"there is no run {run}: see `ingest runs`")
    return diff_of_span(store, Span(run=run), f"Run {run}", brief=brief, every_leader=every_leader, watch=watch)


def additions_of_run(view: View, run: int, skip: int, most: int) -> list[RecordChange]:
    """Some of them, in the order in which they were added."""
    span = Span(run=run)
    _, last = ledger.bounds(view.store, span)
    added = history.additions(view.store, span, skip, most)
    return [_with_rank(view, NetChange("added", None, version), last) for version in added]


def diffs_of_the_last_day(view: View, watch: Sequence[str]) -> list[Diff]:
    """A brief one for each run, newest first. Unlike a net diff, these show a result that came and was struck."""
    runs = ledger.runs_in(view.store, Span(view.a_day_before()))
    return [diff_of_run(view.store, run.id, brief=True, watch=watch) for run in runs]


def findings_in(store: Store, span: Span) -> Findings:
    return {"findings": cast(list[FindingRow], findings.each(store, span))}
