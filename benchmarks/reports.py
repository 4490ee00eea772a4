"""Timing a first report against an earlier release's, and a report that is brought up to date."""

import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

import ingest
from adapters.common import registry
from benchmarks.measure import SOURCE, Command, backfill, medians, peak_mib, say, seconds, tool

ROOT = Path(__file__).parents[1]
RELEASE = "70ea8c0"
FIRST_LIMIT = 0.6
"""How many times as long as that release's a first report may take."""
AGAIN_LIMIT = 2
"""How many times as long as a report with nothing changed one after a retraction may take."""


def _first_report(site: Path, command: Command) -> float:
    shutil.rmtree(site, ignore_errors=True)
    return seconds([*command, "report", site])


def compare_first_reports(url: str, folder: Path, rounds: int) -> None:
    """Time a first report of the board by this code and by the release's, each from a store that it wrote itself."""
    code, site = folder / "release", folder / "first-site"
    code.mkdir()
    archive = subprocess.run(["git", "-C", ROOT, "archive", RELEASE], stdout=subprocess.PIPE, check=True).stdout
    subprocess.run(["tar", "-xC", code], input=archive, check=True)
    seconds([sys.executable, "-m", "compileall", "-q", code])
    now, then, as_released = folder / "now.db", folder / "then.db", ["env", f"PYTHONPATH={code}"]
    seconds(backfill(now, url))
    seconds([*as_released, *backfill(then, url)])
    commands = tool(now), [*as_released, *tool(then)]
    ours, theirs = medians(rounds, *(partial(_first_report, site, command) for command in commands))
    shutil.rmtree(site)
    say("First report", f"{ours:.1f} s, {ours / theirs:.2f} times release {RELEASE}'s (limit: {FIRST_LIMIT})")


def made_up_store(url: str, folder: Path) -> Path:
    """Make a store of the board and of the tests' small made-up copies of the other sources."""
    db, others = folder / "every-source.db", [source for source in registry.names() if source != SOURCE]
    seconds(backfill(db, url))
    subprocess.run([sys.executable, "-m", "tests.support.mirrors", db, *others], cwd=ROOT, check=True)
    return db


def measure_updates(db: Path, rounds: int) -> None:
    """Time reports of a store. Each round retracts the leader of the fullest board, which changes every rank on it."""
    site = db.with_name("site")
    report, start = tool(db, "report", site), time.perf_counter()
    peak, first = peak_mib(report), time.perf_counter() - start
    say("First report of every source", f"{first:.1f} s, {peak:.0f} MiB")

    def after_a_retraction() -> float:
        with ingest.open_store(db) as store:
            fullest = max(store.benchmarks(source=SOURCE)["rows"], key=lambda row: row["entrants"])
        ingest.retract(fullest["leader"] or "", reason="made up for a benchmark", db=db)
        return seconds(report)

    same, changed = medians(rounds, partial(seconds, report), after_a_retraction)
    shutil.rmtree(site)
    say("Report again, with nothing changed", f"{same:.2f} s")
    say(
        "Report again, after one retraction", f"{changed:.2f} s, {changed / same:.2f} times that (limit: {AGAIN_LIMIT})"
    )
