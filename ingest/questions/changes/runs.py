"""`ingest runs`: a summary of each run."""

from typing import TypedDict

from ingest.questions.changes.diff import Summary, changes_in_words, summary_of
from ingest.questions.view import View
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import joined, moment
from store import ledger


class Runs(TypedDict):
    """What `runs` prints, newest first."""

    runs: list[Summary]


def list_runs(view: View, source: str | None = None, limit: int | None = None) -> Runs:
    view.check_source(source)
    return {"runs": [summary_of(run) for run in ledger.recent_runs(view.store, source, limit or -1)]}


def count_runs(view: View) -> int:
    return ledger.count_runs(view.store)


def runs_beside(view: View, run: int) -> tuple[int | None, int | None]:
    return ledger.runs_beside(view.store, run)


def runs_report(answer: Runs) -> list[Block]:
    rows = [
        [
            str(run["run"]),
            moment(run["started_at"]),
            run["source"],
            run["mode"],
            run["outcome"],
            (run["revision"] or "")[:12],
            f"{run['requests']:,}",
            changes_in_words(run),
            joined(
                *(f"{code} ×{number}" for code, number in run["findings"].items()), run["actor"], run["reason"], by=", "
            ),
        ]
        for run in answer["runs"]
    ]
    headers = [">Run", "Started", "Source", "Mode", "Outcome", "Commit", ">Requests", "Changes", "Notes"]
    return [table(headers, rows) if rows else Paragraph("No runs.")]
