"""`ingest history`: who led when, and why that changed. A source that is no contest is in `measured_again`."""

import shlex
from typing import Literal

from ingest.errors import NotFound, UsageError
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    ChosenPlace,
    Provenance,
    closing_lines,
    name_of,
    scoring_in,
    title,
)
from ingest.questions.boards.board import spots_with_boards
from ingest.questions.boards.measured_again import MeasurementHistory, measurement_history, merged_steps_warning
from ingest.questions.boards.measured_again_layout import measurement_report
from ingest.questions.changes.leader_changes import (
    LeaderChange,
    leader_change,
    leaders_in,
    only_swapped,
    since_rescored,
    why_leader_changed,
)
from ingest.questions.doubts import with_doubts
from ingest.questions.lookup import (
    FoundBenchmark,
    every_benchmark,
    find_author,
    find_benchmark,
    provenance_of,
)
from ingest.questions.people import Person, keys_of
from ingest.questions.view import View
from ingest.questions.where import Chosen, Spot, Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, joined, moment
from store import boards, origins, records
from store.boards import LoggedLead
from store.hints import hint


class PastLead(LeaderChange):
    """A change of leader in a history. If it came from an imported read, `at` is the time of that read."""

    revision: str | None
    """The git commit that it came from, if it is known."""


class BenchmarkHistory(BenchmarkName, ChosenPlace, Provenance):
    """What `history` prints for a benchmark of a contest."""

    kind: Literal["leaders"]
    rows: list[PastLead]


class UserLead(PastLead):
    """A change of leader in which a user `took`, `kept` or `lost` the lead."""

    event: str


class UserHistory(ChosenPlace, Provenance):
    """What `history --user` prints."""

    kind: Literal["user"]
    source: str
    user: Author
    rows: list[UserLead]


def _leads(
    view: View, source: str, targets: list[FoundBenchmark], where: Where, subject: str
) -> tuple[Chosen, list[LoggedLead]]:
    """Return the chosen GPU and stack, and the changes of leader on their boards, oldest first."""
    spots = spots_with_boards(view, targets)
    chosen = where.choose(view, spots, subject, every_card=len(targets) > 1)
    if where.stack is None:  # a benchmark that names no stack has nothing to be mixed with
        stacked = {spot.benchmark_id for spot in spots if spot.stack}
        chosen = chosen.including(spot for spot in spots if spot.benchmark_id not in stacked)
    partitions = dict.fromkeys(part for target in targets for part in target.partitions)
    every = [logged for part in partitions for logged in boards.leads_of_partition(view.store, part, view.upto)]
    leads = [each for each in every if Spot(source, *each.lead.board) in chosen and not only_swapped(view, each)]
    chosen = chosen.with_results_at(Spot(source, *logged.lead.board) for logged in every)
    return chosen, sorted(leads, key=lambda logged: (logged.commit, logged.lead.board))


def _past_lead(view: View, logged: LoggedLead) -> PastLead:
    """Describe a change of leader, with the result's score today unless it has since passed to another user."""
    change, now = leader_change(view, logged), None
    if change["new"] and change["new_author"]:
        record = records.with_keys(view.store, [change["new"]], view.upto)[change["new"]].record
        if change["new_author"]["id"] in (None, record.author_id):
            now = view.scoring(logged.source).score_of(record)
    origin = origins.of_commit(view.store, logged.partition_id, logged.commit)
    return {**change, "new_score_now": now, "at": origin.at or change["at"], "revision": origin.revision}


def _provenance(view: View, source: str, targets: list[FoundBenchmark]) -> Provenance:
    provenance = provenance_of(view, source, targets)
    partitions = frozenset(part for target in targets for part in target.partitions)
    provenance["warnings"] += merged_steps_warning(view, partitions)
    return provenance


def history(
    view: View, benchmark: str | None, user: str | None, source: str | None, where: Where
) -> BenchmarkHistory | UserHistory | MeasurementHistory:
    if benchmark is not None and user is None:
        target = find_benchmark(view, benchmark, source)
        if not view.scoring(target.source).has_boards:
            return measurement_history(view, target.source, [target], target.name, where)
        return benchmark_history(view, target, where)
    if user is not None and benchmark is None:
        return _user_history(view, find_author(view, user, source), where)
    if user is not None or source is None:
        raise UsageError("say whose history: a benchmark, --user U, or --source S for a source that is no contest")
    targets = every_benchmark(view, source)
    if view.scoring(source).has_boards:
        changes = hint(shlex.join(["diff", "--since", "7d", "--source", source]))
        raise UsageError(f"{source} is a contest, so name a benchmark or --user U. For all that changed, try {changes}")
    if not targets:
        raise NotFound(f"nothing has been read from {source}: run {hint(shlex.join(['backfill', '--source', source]))}")
    return measurement_history(view, source, targets, None, where)


def benchmark_history(view: View, target: FoundBenchmark, where: Where) -> BenchmarkHistory:
    chosen, leads = _leads(view, target.source, [target], where, target.name)
    rows = [_past_lead(view, logged) for logged in leads]
    provenance = _provenance(view, target.source, [target])
    return {
        "kind": "leaders",
        **target.as_json(),
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        "rows": rows,
        **provenance,
    }


def _user_history(view: View, author: Person, where: Where) -> UserHistory:
    """List each time that a user took, kept or lost a lead."""
    if not view.scoring(author.source).has_boards:
        instead = hint(shlex.join(["history", "--source", author.source]))
        raise UsageError(f"history --user needs an official ranking, and {author.source} publishes none: try {instead}")
    targets = every_benchmark(view, author.source)
    chosen, leads = _leads(view, author.source, targets, where, author.source)
    keys = {key for logged in leads for key in (logged.lead.old, logged.lead.new) if key}
    ever_theirs = keys_of(view, author) | records.keys_ever_by(view.store, keys, author.id)
    rows: list[UserLead] = []
    for logged in leads:
        if logged.lead.old in ever_theirs or logged.lead.new in ever_theirs:
            had, has = (leader == author for leader in leaders_in(view, logged))
            if had or has:
                event = "kept" if had and has else "took" if has else "lost"
                rows.append({"event": event, **_past_lead(view, logged)})
    provenance = _provenance(view, author.source, targets)
    return {
        "kind": "user",
        "source": author.source,
        "user": author.as_json(),
        **chosen.as_json(),
        "other_stacks": chosen.other_stacks,
        "rows": rows,
        **provenance,
    }


def history_report(answer: BenchmarkHistory | UserHistory | MeasurementHistory) -> list[Block]:
    if answer["kind"] == "measurements":
        return measurement_report(answer)
    user = answer["user"] if answer["kind"] == "user" else None
    subject = f"Leads of {name_of(user)}" if user else f"Leaders of {answer.get('benchmark')}"
    scoring = scoring_in(answer, answer["source"])
    lines = [
        [
            moment(row["at"]),
            str(row["run"]),
            (row["revision"] or "")[:10],
            str(row.get("event", "")),
            row["benchmark"] if user else "",
            joined(row["gpu"], row["stack"], by=" "),
            with_doubts(name_of(row["new_author"]), row["new_doubts"]) if row["new"] else "nobody",
            joined(amount(metric, row["new_score"]), since_rescored(row, metric), by=", "),
            why_leader_changed(row, metric),
        ]
        for row in answer["rows"]
        for metric in [scoring.ranks_in(row["unit"], None)]
    ]
    headers = ["Seen", ">Run", "Commit", "Lead", "Benchmark", "Board", "Leader", ">Score", "Why"]
    changes = table(headers, lines) if lines else Paragraph("No changes of leader.")
    return [title(answer, subject), changes, *closing_lines(answer)]
