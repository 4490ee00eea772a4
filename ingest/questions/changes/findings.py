"""`ingest findings`: what runs noticed that an operator should know."""

from typing import TypedDict, cast

from ingest.questions.changes.spans import choose_span
from ingest.questions.view import View
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import joined
from store import findings


class FindingGroup(TypedDict):
    """Findings that share a code and a message, with the place of the first."""

    code: str
    message: str
    count: int
    partition: str | None
    subject: str | None


class FindingRow(TypedDict):
    """One finding, with any row that was set aside."""

    run: int
    code: str
    partition: str | None
    subject: str | None
    message: str
    raw: str | None


class Findings(TypedDict):
    """What `findings` prints."""

    findings: list[FindingRow]


def list_findings(view: View, which: str | None, since: str | None, source: str | None) -> Findings:
    span, _ = choose_span(view, which, since, source)
    return {"findings": cast(list[FindingRow], findings.each(view.store, span))}


def finding_line(finding: FindingGroup) -> str:
    is_named = (finding["subject"] or "").partition(", ")[0] == finding["partition"]  # a file can be a partition
    where = joined(not is_named and finding["partition"], finding["subject"], by=", ")
    if finding["count"] > 1:
        where = joined(f"{finding['count']:,} times", where, by="; first in ")
    return f"{finding['code']}: {finding['message']}" + (f" ({where})" if where else "")


def findings_report(answer: Findings) -> list[Block]:
    rows = [
        [str(f["run"]), f["code"], f["partition"] or "", f["subject"] or "", f["message"]] for f in answer["findings"]
    ]
    return [table([">Run", "Code", "Part of source", "Where", "Message"], rows) if rows else Paragraph("No findings.")]
