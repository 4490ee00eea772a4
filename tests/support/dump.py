"""Writes a store of today's format as SQL, with what its commands answer, for later formats to be tested against."""

import json
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from adapters.demo.loopback import Answer, serving
from store.database import APPLICATION_ID, FORMAT
from tests.support.sources import SERVED, Files
from tests.support.tool import ROOT, Tool, small_site

FORMATS = ROOT / "tests/store/formats"
QUESTIONS = [
    "export --all",
    "export --all --as-of 1",
    "runs",
    "review",
    "review 3",
    "diff 1..7",
    "findings 2",
    "show 1001",
    "board 101_made",
    "history 101_made",
    "workloads 101_made",
]


def _live_a_little(db):
    """A few made-up days that use every kind of change, verdict and source."""
    site = small_site(kernels=3, users=4)
    with serving(site) as url:
        tool = Tool(db, url)
        tool.backfill()
        first = site.submissions[1]
        first[0].update(sol_score=0.9, username="Made-up and renamed")
        first[1].update(is_disqualified=True, disqualification_reason="made-up reason")
        first[2]["submission_mode"] = "private"
        site.submit(1, 5, 0.2, latency_ms="bad")
        for row in site.submissions[2]:
            row["latency_ms"] = 1.0
        site.submissions[3].clear()
        tool.backfill(expect=3)
        tool("approve", "--by", "operator", _hold_on(tool, "102"))
        tool("reject", "--by", "operator", "--reason", "made-up outage", _hold_on(tool, "103"))
        tool("retract", "--by", "operator", "--reason", "made-up request", 1004)
        tool("note", "--by", "operator", 1001, "a made-up note")
        first.pop()
        site.submissions[2].clear()
        tool.backfill(expect=4)
        site.faults["kernels/1"] = Answer(500)
        tool.backfill(expect=3)
    for name, files in list(SERVED.items())[1:]:
        with serving(Files(files())) as url:
            Tool(db, url, name).backfill()
    return tool


def _hold_on(tool, name):
    return next(hold["id"] for hold in tool.json("review")["holds"] if hold["partition"].startswith(name))


def main():
    with tempfile.TemporaryDirectory() as folder:
        tool = _live_a_little(Path(folder, "store.db"))
        answers = {question: tool.json(*question.split()) for question in QUESTIONS}
        with closing(sqlite3.connect(tool.db)) as connection:
            head = [
                f"-- A store of format {FORMAT}. All of its data is made up.",
                f"PRAGMA application_id = {APPLICATION_ID};",
            ]
            lines = [*head, f"PRAGMA user_version = {FORMAT};", *connection.iterdump()]
    FORMATS.mkdir(exist_ok=True)
    (FORMATS / f"{FORMAT}.sql").write_text("\n".join(lines) + "\n", encoding="utf-8")
    (FORMATS / f"{FORMAT}.json").write_text(json.dumps(answers, indent=0) + "\n")


if __name__ == "__main__":
    main()
