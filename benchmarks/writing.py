"""Timing backfills and imports against a bare fetch-and-insert script and dlt, and measuring the store's growth."""

import json
import random
import shutil
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from adapters.demo.loopback import serving
from adapters.demo.simulator import Simulator
from benchmarks.measure import Command, backfill, medians, say, seconds, server, tool

HERE = Path(__file__).parent


def compare_backfills(url: str, db: Path, floor: Path, rounds: int) -> None:
    scratch = db.parent / "scratch"

    def afresh(command: Command) -> float:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        return seconds(command)

    least, dlt, first, imported, again = medians(
        rounds,
        partial(afresh, [sys.executable, floor, url, scratch / "floor.db"]),
        partial(afresh, [sys.executable, "-Wignore", HERE / "with_dlt.py", url, scratch / "dlt.db"]),
        partial(afresh, backfill(scratch / "ingest.db", url)),
        partial(seconds, tool(scratch / "new.db", "import", scratch / "ingest.db", "--format", "json")),
        partial(seconds, backfill(scratch / "ingest.db", url)),
    )
    for name, time_taken in (("Floor", least), ("dlt", dlt), ("First backfill", first), ("Nothing changed", again)):
        say(name, f"{time_taken:.2f} s, {time_taken / least:.2f} times the floor")
    say("First backfill, against dlt", f"{first / dlt:.2f} times")
    say("Importing that store into a new one", f"{imported:.2f} s, {imported / first:.2f} times its first backfill")


def measure_growth(db: Path) -> None:
    """Measure the store's growth as rows are added to a made-up board. The first new row takes the lead."""
    site, chance = Simulator(), random.Random(1)
    site.add_kernel(1, "made_up")
    for user in range(1000):
        site.submit(1, user, chance.uniform(0.2, 0.9))
    scores, sizes = [0.95, *(chance.uniform(0.2, 0.9) for _ in range(19))], []
    with serving(site) as url:
        for user, score in enumerate([None, *scores], 1000):
            if score:
                site.submit(1, user, score)
            seconds(backfill(db, url))
            seconds(tool(db, "prune", "--older-than", "0s"))
            sizes.append(db.stat().st_size / 1000)
    growth = f"{sizes[1] - sizes[0]:.0f} kB for the first, {(sizes[-1] - sizes[0]) / len(scores):.0f} kB on average"
    say("A new row on a 1,000-row board, after pruning", growth)


def measure_latency(board: Command, db: Path) -> None:
    with server([*board, "--latency-ms", "200"]) as url:
        start = time.perf_counter()
        summary = json.loads(
            subprocess.run(backfill(db, url, "--retries", "4"), capture_output=True, check=True).stdout
        )
        taken = time.perf_counter() - start
    say(
        "200 ms latency at 4 requests a second",
        f"{taken:.1f} s, {taken / (summary['requests'] / 4):.3f} times requests ÷ rate",
    )
