"""`ingest diff`: what changed over a span of the store's history, with the consequences first."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NotRequired, TypedDict, cast

from adapters.common.scoring import Scoring
from ingest.doubting import DOUBTFUL_RESULT
from ingest.grouping import grouped
from ingest.questions.answers import Author, BenchmarkName, Explained, Place, name_of, scoring_in, warning_lines
from ingest.questions.changes import change_words
from ingest.questions.changes.additions import Added as Added
from ingest.questions.changes.additions import AddedTo, additions_in_words, by_benchmark, by_partition
from ingest.questions.changes.between import Between, between, between_lines
from ingest.questions.changes.findings import FindingGroup, finding_line
from ingest.questions.changes.folding import by_importance, fold_lines, folds
from ingest.questions.changes.held import HoldGroup, closed_lines, group_lines, hold_groups, hold_row
from ingest.questions.changes.held import HoldRow as HoldRow
from ingest.questions.changes.leader_changes import (
    LeaderChange,
    by_consequence,
    in_unit,
    leader_change,
    leader_line,
    net_leads,
)
from ingest.questions.changes.record_changes import NetChange, NetChanges, RecordChange
from ingest.questions.changes.spans import choose_span
from ingest.questions.changes.worse import Worsening, worse_than
from ingest.questions.competitors.moves import Move, is_a_loss, move_line, watched_moves
from ingest.questions.doubts import Doubt, doubts_in_words
from ingest.questions.view import View, span_of_run
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Code, Heading, Paragraph, Tone
from ingest.render.words import amount, count, joined, moment
from manifests.record import COUNTED_KINDS
from store import findings, history, holds, ledger, records
from store.database import Store
from store.hints import command_line, hint
from store.ledger import Run, Span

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
    merged: NotRequired[bool]
    """Whether an import applied its reads as one run, because the store already had later ones of the source."""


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
    changes = joined(*applied, held, by=", ") or "no changes"
    return f"{changes} so far" if summary["outcome"] == "running" else changes


def commits_in_words(revisions: Sequence[str | None]) -> str:
    """Name some git commits, which are in order of time."""
    short = [revision[:12] for revision in revisions if revision]
    if len(short) > 1:
        return f"{len(short):,} commits, {short[0]} to {short[-1]}"
    return f"commit {short[0]}" if short else ""


def run_in_words(summary: Summary, revisions: Sequence[str] = ()) -> str:
    """Describe in one line what a run read and changed. `revisions` are the commits of a summary of several runs."""
    partitions = summary["partitions"]
    reads = joined(*(f"{n:,} {what}" for what, n in partitions.items() if n), by=", ")
    ignored = sum(summary["ignored"].values())
    work = joined(
        ignored and f"{count(ignored, 'row')} left out by rule",
        reads and f"parts of the source: {reads}",
        summary["requests"] and count(summary["requests"], "request"),
    )
    verdict = summary["actor"] and joined(f"by {summary['actor']}", summary["reason"], by=": ")
    return joined(changes_in_words(summary), commits_in_words(revisions or [summary["revision"]]), work, verdict)


class LeavingRow(BenchmarkName, Place):
    """A board's row that a hold would take off it."""

    key: str
    author: Author
    rank: int
    """The source's rank."""
    active_rank: int | None
    """Its rank among the board's active rows."""
    score: float
    unit: str
    """The unit of the score."""
    doubts: list[Doubt]
    flags: list[str]
    """The result's flags that are warnings but not doubts. One of them may be why it would leave."""


class HoldDetail(HoldRow):
    """A hold, with the rows that would leave a board, and how it ended."""

    leaving_rows: list[LeavingRow]
    closed_at: str | None
    decided_by: str | None
    decided_because: str | None
    successor: int | None
    """The hold that replaced it."""
    revision: str | None
    """The git commit that proposed it."""
    opened_with: int
    """While it is open, how many other open holds its run proposed. `approve --run` decides them all."""
    remaining: dict[str, dict[str, int]]
    """For each benchmark that it removes results from, by id: how many active ones its partition keeps on each GPU."""


class Diff(Explained):
    """What `diff` prints, and what `review` prints for one hold."""

    title: str
    changes: list[RecordChange]
    leaders: list[LeaderChange]
    doubtful: list[RecordChange]
    """The results that were first doubted in it, as they stood at its end. Their `kind` is `doubted`."""
    between: Between
    """The disqualifications, removals, retractions and changes of leader that `changes` and `leaders` don't show."""
    moves: list[Move]
    """The rank changes of the users that `[notify] watch` names."""
    holds: list[HoldRow]
    hold_groups: list[HoldGroup]
    """What those of `holds` that are still open would do."""
    closed_holds: list[HoldRow]
    findings: list[FindingGroup]
    added: list[Added]
    """The additions to each partition, largest first. With many additions, a brief diff has only these counts."""
    added_to: list[AddedTo]
    """The same additions, by benchmark."""
    added_and_struck: int
    """How many of them were disqualified, removed or retracted later in it."""
    first_leaders: int
    """How many boards gained their first leader. A brief diff has only this count where there are many."""
    runs: list[Summary]
    """The runs, oldest first, in a diff of one run or one command. It is empty for a range or a period."""
    revisions: list[str]
    """The git commits that its runs read or decided on, in the order of the runs."""
    hold: NotRequired[HoldDetail]
    worse: NotRequired[list[Worsening]]
    """With `--fail-if-worse`, the changes that are over its limit, the worst first."""


def diff(
    view: View,
    which: str | None,
    since: str | None,
    source: str | None,
    worse_by: float | None,
    *,
    brief: bool,
    watch: Sequence[str],
) -> Diff:
    span, title = choose_span(view, which, since, source)
    answer = diff_of_span(view.store, span, title, brief=brief, watch=watch)
    if worse_by is not None:
        answer["worse"] = worse_than(view, span, worse_by)
    return answer


def diff_of_span(
    store: Store,
    span: Span,
    title: str,
    *,
    brief: bool = False,
    every_leader: bool = False,
    sum_up_holds: bool = True,
    watch: Sequence[str] = (),
) -> Diff:
    """Work out what changed over a span of history.

    A brief diff only counts additions and first leaders when there are many, so it is quick at any size.
    """
    view, net, runs = View(store, span.upto), NetChanges(store, span), ledger.runs_in(store, span)
    after, upto = ledger.bounds(store, span)
    added, proposed = history.count_additions(store, span), holds.proposed_in(store, span)
    lists_additions = not brief or sum(each.records for each in added) <= _FEW
    changes = [*net.edits, *(net.additions() if lists_additions else ())]
    leaders, firsts = _leaders(view, span, net, in_full=every_leader or not brief)
    at_the_end = view.at(upto)
    return {
        "changes": [change.as_json(at_the_end, upto if change.kind == "added" else after) for change in changes],
        "leaders": leaders,
        "doubtful": _doubtful(at_the_end, span),
        "between": between(view, net, leaders),
        "moves": watched_moves(view, watch, {run.source for run in runs}, after, upto),
        "holds": [hold_row(hold) for hold in proposed],
        "hold_groups": hold_groups(view, proposed) if sum_up_holds else [],
        "closed_holds": [hold_row(hold) for hold in holds.closed_in(store, span)],
        "findings": cast(list[FindingGroup], findings.grouped(store, span)),
        "runs": [summary_of(run) for run in reversed(runs)] if span.run or span.command else [],
        "revisions": list(dict.fromkeys(run.revision for run in reversed(runs) if run.revision)),
        "title": title,
        "added": by_partition(added),
        "added_to": by_benchmark(added),
        "added_and_struck": net.added_and_struck,
        "first_leaders": firsts,
        "warnings": _unfinished(runs),
        "scoring": view.meanings(run.source for run in runs),
    }


def _doubtful(view: View, span: Span) -> list[RecordChange]:
    versions = records.with_keys(view.store, findings.subjects(view.store, DOUBTFUL_RESULT, span), view.upto)
    described = (NetChange("added", None, version).as_json(view, view.upto) for version in versions.values())
    return [{**each, "kind": "doubted"} for each in described if each["doubts"]]


def _leaders(view: View, span: Span, net: NetChanges, *, in_full: bool) -> tuple[list[LeaderChange], int]:
    """Return the changes of leader, and how many are first leaders. Many of those are left out, unless `in_full`."""
    leads = list(net_leads(view, span, net.edits))
    firsts = sum(logged.lead.cause == "first" for logged in leads)
    if not in_full and firsts >= _FEW:
        leads = [logged for logged in leads if logged.lead.cause != "first"]
    edited = {edit.new.record.key: edit.new for edit in net.edits}
    return [leader_change(view, logged, edited) for logged in leads], firsts


def _unfinished(runs: list[Run]) -> list[str]:
    """Warn of each run that is still going on, and of the newest, which comes first, if it was interrupted."""
    return [
        f"Run {run.id} has not finished, so these are not all of its changes. {hint('feed')} misses none."
        for run in runs
        if run.outcome == "running" or (run.outcome == "interrupted" and run is runs[0])
    ]


def diff_of_run(
    store: Store, run: int, *, brief: bool = False, every_leader: bool = False, watch: Sequence[str] = ()
) -> Diff:
    span = span_of_run(store, run)
    return diff_of_span(store, span, f"Run {run}", brief=brief, every_leader=every_leader, watch=watch)


def additions_of_run(view: View, run: int, skip: int, most: int) -> list[RecordChange]:
    """Return one page of a run's additions, in the order in which they were added."""
    span = Span(run=run)
    _, last = ledger.bounds(view.store, span)
    added = history.additions(view.store, span, skip, most)
    at_the_end = view.at(last)
    return [NetChange("added", None, version).as_json(at_the_end, last) for version in added]


def scorings_of(diff: Explained) -> dict[str, Scoring]:
    return {source: scoring_in(diff, source) for source in diff["scoring"]}


def _leaving_line(row: LeavingRow, diff: Explained, *, in_full: bool) -> str:
    score = amount(in_unit(scoring_in(diff, row["source"]).ranks_by, row["unit"]), row["score"])
    rank = words.ordinal(row["active_rank"]) if row["active_rank"] else "not ranked,"
    where = joined(row["gpu"], row["stack"], by=", ")
    name = joined(name_of(row["author"]), "on", row["benchmark"], where and f"({where})", by=" ")
    warnings = (*row["flags"], doubts_in_words(row["doubts"]))
    return joined(f"{name}: {rank} with {score}", *warnings, in_full and row["key"])


def heading_of(kind: str, diff: Diff) -> str:
    """Return the heading for one kind of change, worded to show if the changes were never applied."""
    state = diff["hold"]["state"] if "hold" in diff else "approved"
    return {"approved": kind.capitalize(), "open": f"Would be {kind}"}.get(state, f"Would have been {kind}")


def closed_holds(diff: Diff) -> list[HoldRow]:
    """Return the holds that closed in a diff's span, and those that it proposed which have closed since."""
    by_id = {hold["id"]: hold for hold in (*diff["holds"], *diff["closed_holds"]) if hold["state"] != "open"}
    return [by_id[number] for number in sorted(by_id)]


def unlisted_first_leaders(diff: Diff) -> int:
    return max(0, diff["first_leaders"] - sum(lead["cause"] == "first" for lead in diff["leaders"]))


def losses_first(diff: Diff) -> list[Move]:
    """Order the watched users' moves: losses before gains, and rare causes first, so that a mass change hides none."""
    causes = Counter(move["cause"] for move in diff["moves"])
    return sorted(diff["moves"], key=lambda move: (not is_a_loss(move), causes[move["cause"]]))


def only_leaving(diff: Diff) -> list[LeavingRow]:
    """Return the rows that a hold would take off a board without changing their records."""
    edited = {change["key"] for change in diff["changes"]}
    return [row for row in diff["hold"]["leaving_rows"] if row["key"] not in edited] if "hold" in diff else []


def other_findings(diff: Diff) -> list[FindingGroup]:
    """Return the findings, without those that only repeat the list of doubtful results."""
    return [finding for finding in diff["findings"] if finding["code"] != DOUBTFUL_RESULT or not diff["doubtful"]]


def what_remains(kind: str, diff: Diff) -> dict[str, str]:
    """Say, by benchmark id, what a hold's removals leave. This tells a benchmark that is gone from one timed anew."""
    if kind != "removed" or "hold" not in diff:
        return {}
    notes, hold = {}, diff["hold"]
    removed = (change for change in diff["changes"] if change["kind"] == "removed")
    for changes in grouped(removed, lambda change: change["benchmark_id"]):
        first = changes[0]
        by_gpu = hold["remaining"][first["benchmark_id"]]
        kept = words.some([joined(f"{number:,}", gpu, by=" on ") for gpu, number in by_gpu.items()]) or "none"
        if len(by_gpu) == 1 and all(change_words.card(change["facts"]) in by_gpu for change in changes):
            kept = f"{sum(by_gpu.values()):,}"
        where = first["benchmark"] != hold["partition"] and f"in {hold['partition']}"
        notes[first["benchmark_id"]] = joined("leaving", kept, where, by=" ")
    return notes


class _Sections:
    """A report under construction. It leaves out empty sections, and cuts long ones at `limit` items."""

    def __init__(self, diff: Diff, limit: int | None, more: str) -> None:
        self.blocks: list[Block] = []
        self.diff, self.limit, self.more, self.scorings = diff, limit, more, scorings_of(diff)

    def cut(self, items: list[str]) -> list[str]:
        return words.first_few(items, self.limit, self.more)

    def add(self, title: str, lines: Iterable[str]) -> None:
        if kept := list(lines):
            self.blocks += [Heading(title), Bullets(kept)]

    def changes(self, kind: str) -> Iterator[str]:
        """Yield the lines for the changes of one kind, which are folded unless there is no limit."""
        changes = [change for change in (*self.diff["changes"], *self.diff["doubtful"]) if change["kind"] == kind]
        if self.limit is None:
            for each in grouped(changes, lambda change: change["source"]):
                scoring = self.scorings[each[0]["source"]]
                yield from (change_words.change_line(c, scoring, in_full=True) for c in by_importance(each, scoring))
            return
        edits = [change for change in changes if not change["detail_only"]]
        for folded in folds(edits, self.scorings, what_remains(kind, self.diff)):
            scoring = self.scorings[folded.changes[0]["source"]]
            yield from fold_lines(folded, scoring, self.limit, self.more, explain="hold" in self.diff)
        if len(edits) < len(changes):
            yield f"{count(len(changes) - len(edits), 'record')} only gained detail"

    def open_holds(self) -> Iterator[str]:
        groups = list(self.diff["hold_groups"])
        if self.limit is None:
            for group in self.diff["hold_groups"]:
                if len(group["holds"]) > 1:  # each of them also gets a line of its own
                    groups += [HoldGroup(source=group["source"], holds=[hold], summary=[]) for hold in group["holds"]]
        for group in groups[: self.limit]:
            yield from group_lines(group, self.diff["holds"])
        if self.limit and (rest := sum(len(group["holds"]) for group in groups[self.limit :])):
            yield f"… and {rest:,} more{self.more}"

    def additions(self) -> Iterable[str]:
        diff = self.diff
        if not diff["added"] or any(change["kind"] == "added" for change in diff["changes"]):
            return self.changes("added")
        return [additions_in_words(diff["added_to"], diff["added_and_struck"])]


def how_it_closed(hold: HoldDetail) -> str:
    when = moment(hold["closed_at"])
    decided = joined(joined(when, hold["decided_by"], by=" by "), hold["decided_because"], by=": ")
    return {
        "approved": f"Applied. It was approved on {decided}",
        "rejected": f"Not applied. It was rejected on {decided}",
        "replaced": f"Not applied. A later read proposed other changes on {when}",
    }.get(hold["state"], f"Not applied. The source had undone the changes by {when}")


def _hold_opening(hold: HoldDetail) -> list[Block]:
    number = hold["id"]
    blocks: list[Block] = [
        Heading(joined(f"Hold {number}", hold["source"], hold["partition"], commits_in_words([hold["revision"]])), 1),
        Paragraph(f"Held since {moment(hold['opened_at'])} (run {hold['run']}): {hold['reason']}."),
    ]
    if hold["state"] != "open":
        successor = hold["successor"] and "See " + hint(f"review {hold['successor']}") + "."
        return [*blocks, Paragraph(joined(f"{how_it_closed(hold)} (run {hold['closed_run']}).", successor, by=" "))]
    if hold["opened_with"]:
        blocks.append(Paragraph(f"That run has {count(hold['opened_with'], 'other open hold')}: see {hint('review')}."))
    return [
        *blocks,
        Paragraph("Nothing below has been applied. To apply it, with a --reason if you like:", "warning"),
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
    if not diff["runs"]:
        return [Heading(joined(diff["title"], commits_in_words(diff["revisions"])), 1)]
    if len(diff["runs"]) > 1:
        title = joined(diff["title"], moment(diff["runs"][0]["started_at"]), commits_in_words(diff["revisions"]))
        return [Heading(title, 1), *_outcomes(diff["runs"])]
    (run,) = diff["runs"]
    blocks: list[Block] = [
        Heading(joined(diff["title"], run["source"], run["mode"], moment(run["started_at"])), 1),
        Paragraph(f"{run['outcome']}: {run_in_words(run, diff['revisions'])}", TONES.get(run["outcome"], "plain")),
    ]
    if run.get("merged"):
        why = "The store had later reads of this source, so these were merged in as one run."
        blocks.append(Paragraph(f"{why} {hint('rebuild --into NEW')} would give each step.", "hint"))
    return [*blocks, Paragraph(run["error"], "bad")] if run["error"] else blocks


def diff_report(diff: Diff, limit: int | None = SHOWN, more: str = " (--all lists them)") -> list[Block]:
    """Lay out a diff, with about `limit` lines in each section. With None, nothing is folded and keys are shown."""
    out = _Sections(diff, limit, more)
    leaders = [lead for alike in by_consequence(diff["leaders"]) for lead in alike]
    lines = out.cut([leader_line(lead, out.scorings[lead["source"]].ranks_by) for lead in leaders])
    if unlisted := unlisted_first_leaders(diff):
        lines.append(f"{unlisted:,} boards have their first leader")
    out.add("Doubtful", out.changes("doubted"))
    out.add("Leaders", lines)
    out.add("Watched users", out.cut(list(map(move_line, losses_first(diff)))))
    for kind in CHANGES_OF_STATE:
        out.add(heading_of(kind, diff), out.changes(kind))
    lines = [_leaving_line(row, diff, in_full=limit is None) for row in only_leaving(diff)]
    out.add(heading_of("taken off the board", diff), out.cut(lines))
    out.add("In between", between_lines(diff["between"], out.scorings, limit, more))
    out.add("Held for review", out.open_holds())
    out.add("Holds closed", out.cut(closed_lines(closed_holds(diff), folded=limit is not None)))
    out.add(heading_of("changed", diff), out.changes("changed"))
    out.add("Added", out.additions())
    out.add("Findings", out.cut(list(map(finding_line, other_findings(diff)))))
    if not out.blocks and not diff["runs"] and "hold" not in diff:
        is_unfinished = bool(diff["warnings"])
        out.blocks.append(Paragraph("No changes so far." if is_unfinished else "Nothing changed."))
    return [*_opening(diff), *warning_lines(diff), *out.blocks]
