"""`ingest diff`: what changed over a span of the store's history, with the consequences first."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import NotRequired, TypedDict, TypeVar, cast

from ingest.errors import NotFound
from ingest.questions.answers import Author, BenchmarkName, Explained, Place, name_of, scoring_in, warning_lines
from ingest.questions.changes.findings import FindingGroup, finding_line
from ingest.questions.changes.leader_changes import LeaderChange, leader_change, leader_line, net_leads
from ingest.questions.changes.record_changes import NetChange, NetChanges, RecordChange, field_edits
from ingest.questions.changes.spans import choose_span
from ingest.questions.competitors.moves import Move, is_a_loss, move_line, watched_moves
from ingest.questions.view import View
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Code, Heading, Paragraph, Tone
from ingest.render.words import amount, count, joined, moment
from manifests.record import COUNTED_KINDS
from store import findings, history, holds, ledger
from store.database import Store
from store.hints import command_line, hint
from store.holds import Hold
from store.ledger import Run, Span

Item = TypeVar("Item")

_FEW = 4
"""A brief diff only counts additions and first leaders once there are about this many."""
SHOWN = 8
"""The most lines in one section of a report."""
TONES: dict[str, Tone] = {"ok": "good", "held": "warning", "partial": "warning", "failed": "bad", "interrupted": "bad"}
CHANGES_OF_STATE = ("disqualified", "removed", "retracted", "restored", "reinstated")


class Summary(TypedDict):
    """One run, as `--format json` prints it."""

    run: int | None
    """None in a dry run."""
    source: str
    mode: str
    outcome: str
    requests: int
    partitions: dict[str, int]
    changes: dict[str, int]
    held: int
    holds: list[int]
    findings: dict[str, int]
    ignored: dict[str, int]
    """The number of rows that were skipped because they are not results, by reason."""
    started_at: str
    finished_at: str | None
    actor: str | None
    reason: str | None
    error: str | None
    revision: str | None
    """The git commit that it read, or whose held changes it decided. Of several, it is the newest."""
    diff: NotRequired["Diff"]
    """The changes that would have been made. It is present only in a dry run."""
    runs: NotRequired[list[int]]
    """Every run that an import wrote. The counts are their totals."""


def summary_of(run: Run) -> Summary:
    tally = run.tally
    return Summary(
        run=run.id,
        source=run.source,
        mode=run.mode,
        outcome=run.outcome,
        requests=tally.get("requests", 0),
        partitions={name: tally.get("partitions", {}).get(name, 0) for name in ("read", "failed", "skipped")},
        changes=dict.fromkeys(COUNTED_KINDS, 0) | tally.get("changes", {}),
        held=tally.get("held", 0),
        holds=tally.get("holds", []),
        findings=dict(tally.get("findings", {})),
        ignored=dict(tally.get("ignored", {})),
        started_at=run.started_at,
        finished_at=run.finished_at,
        actor=run.actor,
        reason=run.reason,
        error=run.error,
        revision=run.revision,
    )


def changes_in_words(summary: Summary) -> str:
    applied = [f"{number:,} {kind}" for kind, number in summary["changes"].items() if number]
    held = summary["holds"] and (f"{summary['held']:,} held" if summary["held"] else "a board held")
    return joined(*applied, held, by=", ") or "no changes"


def run_in_words(summary: Summary) -> str:
    """Describe in one line what a run read and changed."""
    partitions = summary["partitions"]
    reads = joined(*(f"{n:,} {what}" for what, n in partitions.items() if n), by=", ")
    work = joined(
        reads and f"parts of the source: {reads}", summary["requests"] and count(summary["requests"], "request")
    )
    verdict = summary["actor"] and joined(f"by {summary['actor']}", summary["reason"], by=": ")
    return joined(changes_in_words(summary), work, verdict)


class HoldRow(TypedDict):
    """A hold: changes to one partition that wait, or once waited, for an operator's decision."""

    id: int
    source: str
    reason: str
    changes: int
    partition: str
    removals: int
    state: str
    run: int
    opened_at: str
    closed_run: int | None


class LeavingRow(BenchmarkName, Place):
    """A board's row that a hold would take off it."""

    key: str
    author: Author
    rank: int
    """The source's rank."""
    active_rank: int | None
    """Its rank among the board's active rows."""
    score: float


class HoldDetail(HoldRow):
    """A hold, with the rows that would leave a board, and how it ended."""

    leaving: list[str]
    """The keys of `leaving_rows`."""
    leaving_rows: list[LeavingRow]
    closed_at: str | None
    decided_by: str | None
    decided_because: str | None
    successor: int | None
    """The hold that replaced it."""


class Added(TypedDict):
    """How many records one partition gained."""

    partition: str
    count: int


class Diff(Explained):
    """What `diff` prints, and what `review` prints for one hold."""

    title: str
    changes: list[RecordChange]
    leaders: list[LeaderChange]
    moves: list[Move]
    """The rank changes of the users that `[notify] watch` names."""
    holds: list[HoldRow]
    closed_holds: list[HoldRow]
    findings: list[FindingGroup]
    added: list[Added]
    """The additions to each partition, largest first. With many additions, a brief diff has only these counts."""
    first_leaders: int
    """How many boards gained their first leader. A brief diff has only this count where there are many."""
    run: Summary | None
    """The last of `runs`."""
    runs: list[Summary]
    """The runs, oldest first, in a diff of one run or one command. It is empty for a range or a period."""
    hold: NotRequired[HoldDetail]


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


def diff(
    view: View, which: str | None, since: str | None, source: str | None, *, brief: bool, watch: Sequence[str]
) -> Diff:
    return diff_of_span(view.store, *choose_span(view, which, since, source), brief=brief, watch=watch)


def diff_of_span(
    store: Store, span: Span, title: str, *, brief: bool = False, every_leader: bool = False, watch: Sequence[str] = ()
) -> Diff:
    """Work out what changed over a span of history.

    A brief diff only counts additions and first leaders when there are many, so it is quick at any size.
    """
    view, net, runs = View(store, span.upto), NetChanges(store, span), ledger.runs_in(store, span)
    added = history.additions_by_partition(store, span)
    changes = list(net.edits)
    if not brief or sum(number for _, number in added) <= _FEW:
        changes += net.additions()
    leads = list(net_leads(store, span, net.edits))
    firsts = sum(logged.lead.cause == "first" for logged in leads)
    if brief and not every_leader and firsts >= _FEW:
        leads = [logged for logged in leads if logged.lead.cause != "first"]
    edited = {edit.new.record.key: edit.new for edit in net.edits}
    after, upto = ledger.bounds(store, span)
    unfinished = [run for run in runs if run.outcome == "running" or (run.outcome == "interrupted" and run is runs[0])]
    return {
        "changes": [change.as_json(view, upto if change.kind == "added" else after) for change in changes],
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
            f"Run {run.id} has not finished, so these are not all of its changes. {hint('feed')} misses none."
            for run in unfinished
        ],
        "scoring": view.meanings(run.source for run in runs),
    }


def diff_of_run(
    store: Store, run: int, *, brief: bool = False, every_leader: bool = False, watch: Sequence[str] = ()
) -> Diff:
    if not ledger.get_run(store, run):
        raise NotFound(f"there is no run {run}: see {hint('runs')}")
    return diff_of_span(store, Span(run=run), f"Run {run}", brief=brief, every_leader=every_leader, watch=watch)


def additions_of_run(view: View, run: int, skip: int, most: int) -> list[RecordChange]:
    """Return one page of a run's additions, in the order in which they were added."""
    span = Span(run=run)
    _, last = ledger.bounds(view.store, span)
    added = history.additions(view.store, span, skip, most)
    return [NetChange("added", None, version).as_json(view, last) for version in added]


def diffs_of_the_last_day(view: View, watch: Sequence[str]) -> list[Diff]:
    """Return a brief diff for each run of the last day, newest first.

    Unlike one net diff, these show a result that was added and then disqualified.
    """
    runs = ledger.runs_in(view.store, Span(view.a_day_before()))
    return [diff_of_run(view.store, run.id, brief=True, watch=watch) for run in runs]


def rank_in_words(change: RecordChange) -> str:
    was = "" if change["kind"] == "added" else "was "
    return f"{was}{words.ordinal(change['active_rank'])} on its board" if change["active_rank"] else ""


def change_line(change: RecordChange, diff: Explained) -> str:
    scoring = scoring_in(diff, change["source"])
    score = change["kind"] == "added" and amount(scoring.score or scoring.measure_in(change["unit"]), change["score"])
    result = joined(score, rank_in_words(change), by=", ")
    fields = field_edits(change["fields"])
    if change["kind"] == "changed" and not fields:
        fields = "a new digest, with the same metrics"
    state = change["kind"] == "added" and change["state"] != "active" and change["state"]
    what = joined(
        result,
        state,
        change["reason"],
        fields,
        change["origin"] == "adapter" and "the adapter's change, not the source's",
    )
    return joined(f"{change['key']} ({name_of(change['author'])}, {change['benchmark']})", what, by=": ")


def _leaving_line(row: LeavingRow, diff: Explained) -> str:
    score = amount(scoring_in(diff, row["source"]).ranks_by, row["score"])
    rank = words.ordinal(row["active_rank"]) if row["active_rank"] else "not ranked,"
    return f"{row['key']} ({name_of(row['author'])}): {rank} with {score}"


def heading_of(kind: str, diff: Diff) -> str:
    """Return the heading for one kind of change, worded to show if the changes were never applied."""
    state = diff["hold"]["state"] if "hold" in diff else "approved"
    return {"approved": kind.capitalize(), "open": f"Would be {kind}"}.get(state, f"Would have been {kind}")


def _hold_line(hold: HoldRow) -> str:
    review = hint(f"review {hold['id']}")
    since = f" (see {review})" if hold["state"] == "open" else f" (since {hold['state']})"
    return f"Hold {hold['id']} on {hold['partition']}: {hold['reason']}{since}"


class _Sections:
    """A report under construction. It leaves out empty sections, and cuts long ones at `limit` lines."""

    def __init__(self, limit: int | None, more: str) -> None:
        self.blocks: list[Block] = []
        self.limit, self.more = limit, more

    def add(self, title: str, items: Sequence[Item], line: Callable[[Item], str], *folded: str) -> None:
        lines = [line(item) for item in items[: self.limit]]
        if len(lines) < len(items):
            lines.append(f"… and {len(items) - len(lines):,} more{self.more}")
        if lines := lines + [text for text in folded if text]:
            self.blocks += [Heading(title), Bullets(lines)]


def _additions(diff: Diff) -> Iterable[str]:
    total = sum(added["count"] for added in diff["added"])
    listed = [change for change in diff["changes"] if change["kind"] == "added"]
    if listed or not total:
        return (change_line(change, diff) for change in listed)
    most = [f"{added['partition']} ({added['count']:,})" for added in diff["added"][:3]]
    rest = len(diff["added"]) - len(most)
    return [f"{count(total, 'result')}: {joined(*most, by=', ')}{f', and on {rest:,} more' if rest else ''}"]


def how_it_closed(hold: HoldDetail) -> str:
    when, by = moment(hold["closed_at"]), joined(f"by {hold['decided_by']}", hold["decided_because"], by=": ")
    return {
        "approved": f"Applied. It was approved on {when} {by}",
        "rejected": f"Not applied. It was rejected on {when} {by}",
        "replaced": f"Not applied. A later read proposed other changes on {when}",
    }.get(hold["state"], f"Not applied. The source had undone the changes by {when}")


def _hold_opening(hold: HoldDetail) -> list[Block]:
    number = hold["id"]
    blocks: list[Block] = [
        Heading(joined(f"Hold {number}", hold["source"], hold["partition"]), 1),
        Paragraph(f"Held since {moment(hold['opened_at'])} (run {hold['run']}): {hold['reason']}."),
    ]
    if hold["state"] != "open":
        successor = hold["successor"] and "See " + hint(f"review {hold['successor']}") + "."
        return [*blocks, Paragraph(joined(f"{how_it_closed(hold)} (run {hold['closed_run']}).", successor, by=" "))]
    return [
        *blocks,
        Paragraph("Nothing below has been applied. To apply it:", "warning"),
        Code(command_line(f"approve {number}")),
        Paragraph("Or, to drop it, finish this with your reason in quotes:"),
        Code(command_line(f"reject {number} --reason")),
    ]


def _outcomes(runs: list[Summary]) -> list[Block]:
    """Say how each of a command's runs went. Of many, only those that were not ok get a line."""
    listed = runs if len(runs) <= 2 * SHOWN else [run for run in runs if run["outcome"] != "ok"][-SHOWN:]
    blocks: list[Block] = []
    for run in listed:
        line = f"Run {run['run']}, {run['source']} {run['mode']}, {run['outcome']}: {run['error'] or run_in_words(run)}"
        blocks.append(Paragraph(line, TONES.get(run["outcome"], "plain")))
    if len(listed) < len(runs):
        blocks.append(Paragraph(f"{hint('runs')} lists all {len(runs):,}.", "hint"))
    return blocks


def _opening(diff: Diff) -> list[Block]:
    if "hold" in diff:
        return _hold_opening(diff["hold"])
    run = diff["run"]
    if not run:
        return [Heading(diff["title"], 1)]
    if len(diff["runs"]) > 1:
        return [Heading(joined(diff["title"], moment(diff["runs"][0]["started_at"])), 1), *_outcomes(diff["runs"])]
    blocks: list[Block] = [
        Heading(joined(diff["title"], run["source"], run["mode"], moment(run["started_at"])), 1),
        Paragraph(f"{run['outcome']}: {run_in_words(run)}", TONES.get(run["outcome"], "plain")),
    ]
    return [*blocks, Paragraph(run["error"], "bad")] if run["error"] else blocks


def diff_report(diff: Diff, limit: int | None = SHOWN, more: str = " (--all lists them)") -> list[Block]:
    """Lay out a diff, with at most `limit` lines in each section."""
    out, changes = _Sections(limit, more), diff["changes"]
    unlisted = diff["first_leaders"] - sum(lead["cause"] == "first" for lead in diff["leaders"])
    out.add(
        "Leaders",
        sorted(diff["leaders"], key=lambda lead: lead["cause"] in ("overtaken", "first")),
        lambda lead: leader_line(lead, scoring_in(diff, lead["source"]).ranks_by),
        f"{unlisted:,} boards have their first leader" if unlisted > 0 else "",
    )
    out.add("Watched users", sorted(diff["moves"], key=is_a_loss, reverse=True), move_line)
    line = partial(change_line, diff=diff)
    for kind in CHANGES_OF_STATE:
        out.add(heading_of(kind, diff), [change for change in changes if change["kind"] == kind], line)
    if "hold" in diff:
        edited = {change["key"] for change in changes}
        leaving = [row for row in diff["hold"]["leaving_rows"] if row["key"] not in edited]
        out.add(heading_of("taken off the board", diff), leaving, partial(_leaving_line, diff=diff))
    out.add("Held for review", diff["holds"], _hold_line)
    out.add(
        "Holds closed",
        [hold for hold in diff["closed_holds"] if hold not in diff["holds"]],
        lambda hold: f"Hold {hold['id']} on {hold['partition']}: {hold['state']}",
    )
    edits = [change for change in changes if change["kind"] == "changed" and not (limit and change["detail_only"])]
    richer = sum(change["detail_only"] for change in changes) if limit else 0
    out.add(heading_of("changed", diff), edits, line, f"{count(richer, 'record')} only gained detail" if richer else "")
    out.add("Added", [], str, *_additions(diff))
    out.add("Findings", diff["findings"], finding_line)
    if not out.blocks and not diff["run"] and "hold" not in diff:
        out.blocks.append(Paragraph("Nothing changed."))
    return [*_opening(diff), *warning_lines(diff), *out.blocks]
