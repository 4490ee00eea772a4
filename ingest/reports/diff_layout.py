"""A diff for an operator: consequences first, then edits, then what is routine."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import TypeVar

from adapters.scoring import Metric
from ingest.queries.diffs import Diff, NetChange, author_json, changed_fields
from ingest.reports import words
from ingest.reports.blocks import Block, Bullets, Code, Heading, Line, Link, Paragraph, Tone
from ingest.reports.record_layout import field_edits
from ingest.reports.words import amount, count, joined, moment, name_of, record_link
from ingest.summary import Summary
from manifests.canonical import Json

Item = TypeVar("Item")

SHOWN = 8
TONES: dict[str, Tone] = {"ok": "good", "held": "warning", "partial": "warning", "failed": "bad", "interrupted": "bad"}

_BECAUSE = {
    "first": "the first on this board",
    "overtaken": "overtaking {old}",
    "rescored": "ahead of {old} after a rescoring",
    "disqualified": "because the old one, {old}, was disqualified",
    "removed": "because the old one, {old}, was removed",
    "retracted": "because the old one, {old}, was retracted",
    "restored": "restored at the source",
    "reinstated": "reinstated by an operator",
    "left-board": "because the old one, {old}, has left the board",
}
_SECTIONS = ("disqualified", "removed", "retracted", "restored", "reinstated")


def why_leader_changed(lead: Json, metric: Metric) -> str:
    old = joined(name_of(lead["old_author"]), lead["old_score"] and f"({amount(metric, lead['old_score'])})", by=" ")
    if lead["cause"] == "overtaken" and lead["old_author"] == lead["new_author"]:
        return f"improving on their own {amount(metric, lead['old_score'])}"
    return joined(_BECAUSE[lead["cause"]].replace("{old}", old), lead["reason"], by=": ")


def leader_line(lead: Json, metric: Metric) -> Line:
    where = joined(lead["gpu"], lead["stack"], by=", ")
    place: list[str | Link] = [words.benchmark_link(lead), f" ({where}): " if where else ": "]
    if lead["new"] is None:
        return ["No leader on ", *place, why_leader_changed(lead, metric).removeprefix("because ")]
    leader = record_link(lead["new"], name_of(lead["new_author"]))
    score = lead["new_score"] and f" with {amount(metric, lead['new_score'])}"
    return ["New leader on ", *place, leader, f"{score or ''}, {why_leader_changed(lead, metric)}"]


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


def _edit_line(edit: NetChange) -> Line:
    record = edit.new.record
    fields = field_edits(changed_fields(edit.old.record, record)) if edit.old else ""
    if edit.kind == "changed" and not fields:
        fields = "a new digest, with the same metrics"
    state = edit.kind == "added" and edit.new.state != "active" and edit.new.state
    what = joined(
        state, edit.new.reason, fields, edit.new.origin == "adapter" and "the adapter's change, not the source's"
    )
    who = name_of(author_json(record))
    return [record_link(record.key), joined(f" ({who}, {record.benchmark})", what, by=": ")]


def _finding_line(finding: Json) -> str:
    where = joined(finding["partition"], finding["subject"], by=", ")
    if finding["count"] > 1:
        where = joined(f"{finding['count']:,} times", where, by="; first in ")
    return f"{finding['code']}: {finding['message']}" + (f" ({where})" if where else "")


def _hold_line(hold: Json) -> Line:
    since = f" (see `ingest review {hold['id']}`)" if hold["state"] == "open" else f" (since {hold['state']})"
    return [words.hold_link(hold["id"], f"Hold {hold['id']}"), f" on {hold['partition']}: {hold['reason']}{since}"]


class _Sections:
    def __init__(self, limit: int | None, more: str) -> None:
        self.blocks: list[Block] = []
        self.limit, self.more = limit, more

    def add(self, title: str, items: Sequence[Item], line: Callable[[Item], Line], *folded: Line) -> None:
        lines = [line(item) for item in items[: self.limit]]
        if len(lines) < len(items):
            lines.append(f"… and {len(items) - len(lines):,} more{self.more}")
        if lines := lines + [text for text in folded if text]:
            self.blocks += [Heading(title), Bullets(lines)]


def _additions(diff: Diff, limit: int | None) -> Iterable[Line]:
    total = sum(number for _, number in diff.added)
    if limit is None or total <= min(limit, SHOWN) // 2:
        return map(_edit_line, diff.additions())
    most = [f"{name} ({number:,})" for name, number in islice(diff.added, 3)]
    rest = len(diff.added) - len(most)
    return [f"{count(total, 'result')}: {joined(*most, by=', ')}{f', and on {rest:,} more' if rest else ''}"]


def _hold_opening(hold: Json) -> list[Block]:
    number, opened = hold["id"], words.run_link(hold["run"], f"run {hold['run']}")
    blocks: list[Block] = [
        Heading(joined(f"Hold {number}", hold["source"], hold["partition"]), 1),
        Paragraph([f"Held since {moment(hold['opened_at'])} (", opened, f"): {hold['reason']}."]),
    ]
    if hold["state"] != "open":
        closed = words.run_link(hold["closed_run"], f"run {hold['closed_run']}")
        return [*blocks, Paragraph([f"It is closed: {hold['state']} in ", closed, "."])]
    return [
        *blocks,
        Paragraph("Nothing below has been applied. To decide:", "warning"),
        Code(f'ingest approve {number}\ningest reject {number} --reason "..."'),
    ]


def _opening(diff: Diff) -> list[Block]:
    if diff.hold:
        return _hold_opening(diff.hold)
    if not diff.run:
        return [Heading(diff.title, 1)]
    run = diff.run
    blocks: list[Block] = [
        Heading(joined(diff.title, run["source"], run["mode"], moment(run["started_at"])), 1),
        Paragraph(f"{run['outcome']}: {run_in_words(run)}", TONES.get(run["outcome"], "plain")),
    ]
    return [*blocks, Paragraph(run["error"], "bad")] if run["error"] else blocks


def diff_report(diff: Diff, limit: int | None = SHOWN, more: str = " (--all lists them)") -> list[Block]:
    """`limit` is the most lines in one section."""
    out = _Sections(limit, more)

    leads = sorted(diff.leads, key=lambda logged: logged.lead.cause in ("overtaken", "first"))
    firsts = sum(logged.lead.cause == "first" for logged in leads)
    fold = limit is not None and firsts > 3
    out.add(
        "Leaders",
        [logged for logged in leads if not (fold and logged.lead.cause == "first")],
        lambda logged: leader_line(diff.leader(logged), diff.view.scoring(logged.source).ranks_by),
        f"{firsts:,} boards have their first leader" if fold else "",
    )
    for kind in _SECTIONS:
        out.add(kind.capitalize(), [edit for edit in diff.edits if edit.kind == kind], _edit_line)
    if diff.hold:
        edited = {edit.new.record.key for edit in diff.edits}
        out.add("Leaving the board", [key for key in diff.hold["leaving"] if key not in edited], record_link)
    out.add("Held for review", diff.holds, _hold_line)
    out.add(
        "Holds closed",
        [hold for hold in diff.closed_holds if hold not in diff.holds],
        lambda hold: [words.hold_link(hold["id"], f"Hold {hold['id']}"), f" on {hold['partition']}: {hold['state']}"],
    )
    edits = [edit for edit in diff.edits if edit.kind == "changed" and (limit is None or not edit.detail_only)]
    richer = sum(edit.detail_only for edit in diff.edits) if limit else 0
    out.add("Changed", edits, _edit_line, f"{count(richer, 'record')} only gained detail" if richer else "")
    out.add("Added", [], str, *_additions(diff, limit))
    out.add("Findings", diff.findings, _finding_line)

    blocks = _opening(diff) + out.blocks
    if not out.blocks and not diff.run and not diff.hold:
        blocks.append(Paragraph("Nothing changed."))
    return blocks
