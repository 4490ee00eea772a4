"""A diff for an operator: consequences first, then edits, then what is routine."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from typing import TypeVar

from adapters.common.scoring import Metric
from ingest.answers.about_changes import (
    Diff,
    FindingGroup,
    HoldDetail,
    HoldRow,
    LeaderChange,
    LeavingRow,
    Move,
    RecordChange,
    Summary,
)
from ingest.questions.answers import Author, Explained
from ingest.render import words
from ingest.render.blocks import Block, Bullets, Code, Heading, Paragraph, Tone
from ingest.render.words import amount, count, joined, moment, name_of, scoring_in
from ingest.reports.record_layout import field_edits

Item = TypeVar("Item")

SHOWN = 8
TONES: dict[str, Tone] = {"ok": "good", "held": "warning", "partial": "warning", "failed": "bad", "interrupted": "bad"}

_BECAUSE = {
    "first": "the first on this board",
    "added": "on a board that had been left with none",
    "overtaken": "overtaking {old}",
    "rescored": "ahead of {old} after a rescoring",
    "disqualified": "because the old one, {old}, was disqualified",
    "removed": "because the old one, {old}, was removed",
    "retracted": "because the old one, {old}, was retracted",
    "changed": "as the leading result passed to them from {old}",
    "restored": "restored at the source",
    "reinstated": "reinstated by an operator",
    "left-board": "because the old one, {old}, has left the board",
}
_MOVED = {
    "overtaken": "",
    "added": "",
    "improved": "with a better result",
    "rival-left": "as a rival fell",
    "changed": "their result was rescored",
}
CHANGES_OF_STATE = ("disqualified", "removed", "retracted", "restored", "reinstated")


Naming = Callable[[Author | None], str]


def why_leader_changed(lead: LeaderChange, metric: Metric, name: Naming = name_of) -> str:
    now = lead["old_score_now"] if lead["cause"] == "rescored" else lead["old_score"]
    scores = " → ".join(dict.fromkeys(amount(metric, score) for score in (lead["old_score"], now)))
    old = joined(name(lead["old_author"]), scores and f"({scores})", by=" ")
    why = _BECAUSE[lead["cause"]].replace("{old}", old)
    if lead["cause"] == "overtaken":
        if lead["old_author"] == lead["new_author"]:
            why = f"improving on their own {scores}"
        if lead["old_state"] not in (None, "active"):
            why += f", which was also {lead['old_state']}"
    return joined(why, lead["reason"], by=": ")


def since_rescored(lead: LeaderChange, metric: Metric) -> str:
    then, now = amount(metric, lead["new_score"]), amount(metric, lead.get("new_score_now"))
    return f"since rescored to {now}" if now not in ("", then) else ""


def move_in_words(move: Move, name: Naming = name_of) -> str:
    """Less whose it is, and where."""
    old, new = (words.ordinal(rank) if rank else "off the board" for rank in (move["old_rank"], move["new_rank"]))
    passed = move["by"] and f"passed by {words.some(list(map(name, move['by'])))}"
    cause = _MOVED.get(move["cause"], f"their result was {move['cause']}")
    if move["cause"] == "changed" and move["new_rank"] is None:
        cause = "their result passed to another user"
    return joined(f"{old} → {new}" if move["old_rank"] else f"entered {new}", cause, passed, by=", ")


def move_line(move: Move) -> str:
    return f"{name_of(move['author'])} on {move['benchmark']}: {move_in_words(move)}"


def is_a_loss(move: Move) -> bool:
    return move["old_rank"] is not None and (move["new_rank"] is None or move["new_rank"] > move["old_rank"])


def leader_line(lead: LeaderChange, metric: Metric) -> str:
    where = joined(lead["gpu"], lead["stack"], by=", ")
    place, why = joined(lead["benchmark"], where and f"({where})", by=" "), why_leader_changed(lead, metric)
    if lead["new"] is None:
        return f"No leader on {place}: {why.removeprefix('because ')}"
    leader = joined(name_of(lead["new_author"]), amount(metric, lead["new_score"]), by=" with ")
    return f"New leader on {place}: {leader}, {why}"


def changes_in_words(summary: Summary) -> str:
    applied = [f"{number:,} {kind}" for kind, number in summary["changes"].items() if number]
    held = summary["holds"] and (f"{summary['held']:,} held" if summary["held"] else "a board held")
    return joined(*applied, held, by=", ") or "no changes"


def run_in_words(summary: Summary) -> str:
    """What was read and changed, in a line."""
    partitions = summary["partitions"]
    reads = joined(*(f"{n:,} {what}" for what, n in partitions.items() if n), by=", ")
    work = joined(reads and f"partitions: {reads}", summary["requests"] and count(summary["requests"], "request"))
    verdict = summary["actor"] and joined(f"by {summary['actor']}", summary["reason"], by=": ")
    return joined(changes_in_words(summary), work, verdict)


def rank_in_words(change: RecordChange) -> str:
    was = "" if change["kind"] == "added" else "was "
    return f"{was}{words.ordinal(change['rank'])} on its board" if change["rank"] else ""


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
    return f"{row['key']} ({name_of(row['author'])}): {words.ordinal(row['rank'])} with {score}"


def heading_of(kind: str, diff: Diff) -> str:
    """It says so if the changes were never applied."""
    state = diff["hold"]["state"] if "hold" in diff else "approved"
    return {"approved": kind.capitalize(), "open": f"Would be {kind}"}.get(state, f"Would have been {kind}")


def finding_line(finding: FindingGroup) -> str:
    where = joined(finding["partition"], finding["subject"], by=", ")
    if finding["count"] > 1:
        where = joined(f"{finding['count']:,} times", where, by="; first in ")
    return f"{finding['code']}: {finding['message']}" + (f" ({where})" if where else "")


def _hold_line(hold: HoldRow) -> str:
    since = f" (see `ingest review {hold['id']}`)" if hold["state"] == "open" else f" (since {hold['state']})"
    return f"Hold {hold['id']} on {hold['partition']}: {hold['reason']}{since}"


class _Sections:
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
    }.get(hold["state"], f"Not applied. The source took it back, as seen on {when}")


def _hold_opening(hold: HoldDetail) -> list[Block]:
    number = hold["id"]
    blocks: list[Block] = [
        Heading(joined(f"Hold {number}", hold["source"], hold["partition"]), 1),
        Paragraph(f"Held since {moment(hold['opened_at'])} (run {hold['run']}): {hold['reason']}."),
    ]
    if hold["state"] != "open":
        successor = hold["successor"] and f"See `ingest review {hold['successor']}`."
        return [*blocks, Paragraph(joined(f"{how_it_closed(hold)} (run {hold['closed_run']}).", successor, by=" "))]
    return [
        *blocks,
        Paragraph("Nothing below has been applied. To apply it:", "warning"),
        Code(f"ingest approve {number}"),
        Paragraph("Or, to drop it, finish this with your reason in quotes:"),
        Code(f"ingest reject {number} --reason"),
    ]


def _outcomes(runs: list[Summary]) -> list[Block]:
    """Say how each of a command's runs went. Of many, only those that were not ok get a line."""
    listed = runs if len(runs) <= 2 * SHOWN else [run for run in runs if run["outcome"] != "ok"][-SHOWN:]
    blocks: list[Block] = []
    for run in listed:
        line = f"Run {run['run']}, {run['source']} {run['mode']}, {run['outcome']}: {run['error'] or run_in_words(run)}"
        blocks.append(Paragraph(line, TONES.get(run["outcome"], "plain")))
    if len(listed) < len(runs):
        blocks.append(Paragraph(f"`ingest runs` lists all {len(runs):,}.", "hint"))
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
    """`limit` is the most lines in one section."""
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
    return [*_opening(diff), *words.warnings(diff), *out.blocks]
