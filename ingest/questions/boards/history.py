"""`ingest history`: who led when, and why that changed."""

from collections.abc import Sequence
from typing import cast

from ingest.questions.answers import (
    Author,
    BenchmarkName,
    Explained,
    Place,
    Provenance,
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.boards.board import chosen_boards, require_boards
from ingest.questions.changes.leader_changes import LeaderChange, leader_change, since_rescored, why_leader_changed
from ingest.questions.competitors.standings import provenance_of
from ingest.questions.lookup import FoundAuthor, FoundBenchmark, every_benchmark
from ingest.questions.records.doubts import score_of
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, joined, moment
from manifests.board import Board
from store import boards, records
from store.boards import LoggedLead


class BenchmarkHistory(BenchmarkName, Place, Provenance):
    """What `history` prints of a benchmark."""

    rows: list[LeaderChange]


class UserLead(LeaderChange):
    """A change of leader in which a user `took`, `kept` or `lost` the lead."""

    event: str


class UserHistory(Place, Provenance):
    """What `history --user` prints."""

    source: str
    user: Author
    rows: list[UserLead]


def _leads(view: View, chosen: list[tuple[FoundBenchmark, Board]]) -> list[LoggedLead]:
    leads = [
        logged
        for target, board in chosen
        for part in target.partitions
        for logged in boards.leads_of_partition(view.store, part, view.upto)
        if logged.lead.board == board.id
    ]
    return sorted(leads, key=lambda logged: logged.commit)


def _with_score_now(view: View, logged: LoggedLead) -> LeaderChange:
    """Describe a change of leader, with the result's score today unless it has since passed to another user."""
    change, now = leader_change(view, logged), None
    if change["new"] and change["new_author"]:
        record = records.with_keys(view.store, [change["new"]], view.upto)[change["new"]].record
        if change["new_author"]["id"] in (None, record.author_id):
            now = score_of(view.scoring(logged.source), record)
    return {**change, "new_score_now": now}


def benchmark_history(view: View, target: FoundBenchmark, where: Where) -> BenchmarkHistory:
    require_boards(view, target.source, "history")
    where, chosen = chosen_boards(view, [target], where, target.name)
    rows = [_with_score_now(view, logged) for logged in _leads(view, chosen)]
    return {**target.as_json(), **where.as_json(), "rows": rows, **provenance_of(view, target.source, [target])}


def user_history(view: View, author: FoundAuthor, where: Where) -> UserHistory:
    """Each time that the user took, kept or lost a lead."""
    require_boards(view, author.source, "history")
    targets = every_benchmark(view, author.source)
    where, chosen = chosen_boards(view, targets, where, author.source)
    leads = _leads(view, chosen)
    keys = {key for logged in leads for key in (logged.lead.old, logged.lead.new) if key}
    ever_theirs = records.keys_ever_by(view.store, keys, author.id, author.name)
    rows: list[UserLead] = []
    for logged in leads:
        if logged.lead.old in ever_theirs or logged.lead.new in ever_theirs:
            change = _with_score_now(view, logged)
            had, has = author.is_same(change["old_author"]), author.is_same(change["new_author"])
            if had or has:
                rows.append({"event": "kept" if had and has else "took" if has else "lost", **change})
    provenance = provenance_of(view, author.source, targets)
    return {"source": author.source, "user": author.as_json(), **where.as_json(), "rows": rows, **provenance}


def history_table(rows: Sequence[LeaderChange], answer: Explained, *, name_benchmarks: bool) -> Block:
    lines: list[list[str]] = []
    for row in rows:
        metric = scoring_in(answer, row["source"]).ranks_by
        lines.append(
            [
                moment(row["at"]),
                str(row["run"]),
                str(row.get("event", "")),
                row["benchmark"] if name_benchmarks else "",
                joined(row["gpu"], row["stack"], by=" "),
                name_of(row["new_author"]) if row["new"] else "nobody",
                joined(amount(metric, row["new_score"]), since_rescored(row, metric), by=", "),
                why_leader_changed(row, metric),
            ]
        )
    headers = ["Seen", ">Run", "Lead", "Benchmark", "Board", "Leader", ">Score", "Why"]
    return table(headers, lines) if lines else Paragraph("No changes of leader.")


def history_report(answer: BenchmarkHistory | UserHistory) -> list[Block]:
    user = cast(UserHistory, answer)["user"] if "user" in answer else None
    subject = f"Leads of {name_of(user)}" if user else f"Leaders of {answer.get('benchmark')}"
    return [
        title(answer, subject),
        history_table(answer["rows"], answer, name_benchmarks=bool(user)),
        *closing_lines(answer),
    ]
