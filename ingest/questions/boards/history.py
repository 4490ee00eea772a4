"""`ingest history`: who led when, and why that changed. A source that is no contest is in `measured_again`."""

import shlex
from typing import Literal

from ingest.errors import NotFound, UsageError
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    Place,
    Provenance,
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.boards.board import places_with_boards
from ingest.questions.boards.measured_again import MeasurementHistory, measurement_history, measurement_report
from ingest.questions.changes.leader_changes import LeaderChange, leader_change, since_rescored, why_leader_changed
from ingest.questions.lookup import (
    FoundAuthor,
    FoundBenchmark,
    every_benchmark,
    find_author,
    find_benchmark,
    provenance_of,
)
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, joined, moment
from store import boards, records
from store.boards import LoggedLead
from store.hints import hint


class BenchmarkHistory(BenchmarkName, Place, Provenance):
    """What `history` prints for a benchmark of a contest."""

    kind: Literal["leaders"]
    rows: list[LeaderChange]


class UserLead(LeaderChange):
    """A change of leader in which a user `took`, `kept` or `lost` the lead."""

    event: str


class UserHistory(Place, Provenance):
    """What `history --user` prints."""

    kind: Literal["user"]
    source: str
    user: Author
    rows: list[UserLead]


def _leads(
    view: View, source: str, targets: list[FoundBenchmark], where: Where, subject: str
) -> tuple[Where, list[LoggedLead]]:
    """Return the chosen GPU and stack, and the changes of leader on their boards, oldest first."""
    where = where.among([(source, target.id) for target in targets])
    chosen = where.with_defaults(places_with_boards(view, targets), subject, every_card=len(targets) > 1)
    leads: list[LoggedLead] = []
    for target in targets:
        every = boards.ids_in(view.store, target.listed_partitions, view.upto)
        own = sorted(board for board in every if board.benchmark_id == target.id)
        has_no_stacks = where.stack is None and not any(board.stack for board in own)
        for board in own:
            if where.rules_out(source, target.id, board.gpu):
                continue
            if chosen.has_gpu(board.gpu) if has_no_stacks else chosen.has(board.gpu, board.stack):
                for part in target.partitions:
                    logged = boards.leads_of_partition(view.store, part, view.upto)
                    leads += [each for each in logged if each.lead.board == board]
    return chosen, sorted(leads, key=lambda logged: logged.commit)


def _with_score_now(view: View, logged: LoggedLead) -> LeaderChange:
    """Describe a change of leader, with the result's score today unless it has since passed to another user."""
    change, now = leader_change(view, logged), None
    if change["new"] and change["new_author"]:
        record = records.with_keys(view.store, [change["new"]], view.upto)[change["new"]].record
        if change["new_author"]["id"] in (None, record.author_id):
            now = view.scoring(logged.source).score_of(record)
    return {**change, "new_score_now": now}


def history(
    view: View, benchmark: str | None, user: str | None, source: str | None, where: Where
) -> BenchmarkHistory | UserHistory | MeasurementHistory:
    if benchmark is not None and user is None:
        target = find_benchmark(view, benchmark, source)
        if view.scoring(target.source).score is None:
            return measurement_history(view, target.source, [target], target.name, where)
        return benchmark_history(view, target, where)
    if user is not None and benchmark is None:
        return _user_history(view, find_author(view, user, source), where)
    if user is not None or source is None:
        raise UsageError("say whose history: a benchmark, --user U, or --source S for a source that is no contest")
    targets = every_benchmark(view, source)
    if view.scoring(source).score is not None:
        changes = hint(shlex.join(["diff", "--since", "7d", "--source", source]))
        raise UsageError(f"{source} is a contest, so name a benchmark or --user U. For all that changed, try {changes}")
    if not targets:
        raise NotFound(f"nothing has been read from {source}: run {hint(shlex.join(['backfill', '--source', source]))}")
    return measurement_history(view, source, targets, None, where)


def benchmark_history(view: View, target: FoundBenchmark, where: Where) -> BenchmarkHistory:
    where, leads = _leads(view, target.source, [target], where, target.name)
    rows = [_with_score_now(view, logged) for logged in leads]
    provenance = provenance_of(view, target.source, [target])
    return {"kind": "leaders", **target.as_json(), **where.as_json(), "rows": rows, **provenance}


def _user_history(view: View, author: FoundAuthor, where: Where) -> UserHistory:
    """List each time that a user took, kept or lost a lead."""
    if view.scoring(author.source).score is None:
        instead = hint(shlex.join(["history", "--source", author.source]))
        raise UsageError(f"history --user needs an official ranking, and {author.source} publishes none: try {instead}")
    targets = every_benchmark(view, author.source)
    where, leads = _leads(view, author.source, targets, where, author.source)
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
    return {
        "kind": "user",
        "source": author.source,
        "user": author.as_json(),
        **where.as_json(),
        "rows": rows,
        **provenance,
    }


def history_report(answer: BenchmarkHistory | UserHistory | MeasurementHistory) -> list[Block]:
    if answer["kind"] == "measurements":
        return measurement_report(answer)
    user = answer["user"] if answer["kind"] == "user" else None
    subject = f"Leads of {name_of(user)}" if user else f"Leaders of {answer.get('benchmark')}"
    metric = scoring_in(answer, answer["source"]).ranks_by
    lines = [
        [
            moment(row["at"]),
            str(row["run"]),
            str(row.get("event", "")),
            row["benchmark"] if user else "",
            joined(row["gpu"], row["stack"], by=" "),
            name_of(row["new_author"]) if row["new"] else "nobody",
            joined(amount(metric, row["new_score"]), since_rescored(row, metric), by=", "),
            why_leader_changed(row, metric),
        ]
        for row in answer["rows"]
    ]
    headers = ["Seen", ">Run", "Lead", "Benchmark", "Board", "Leader", ">Score", "Why"]
    changes = table(headers, lines) if lines else Paragraph("No changes of leader.")
    return [title(answer, subject), changes, *closing_lines(answer)]
