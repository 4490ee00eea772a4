"""Measures ingest against a fetch-and-insert floor and dlt, on one loopback board."""

import argparse
import itertools
import json
import shutil
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import ingest
from benchmarks.catalog import measure_catalog
from benchmarks.measure import Command, medians, page_seconds, peak_mib, say, seconds, server, tool

HERE = Path(__file__).parent
SOURCE = "sol-execbench"
PARTS = ("backfill", "memory", "reading", "latency")


def backfill(db: Path, url: str, *more: str) -> Command:
    return tool(db, "backfill", "--source", SOURCE, "--base-url", url, "--format", "json", *(more or ("--rate", "0")))


def compare_backfills(url: str, db: Path, floor: Path, rounds: int) -> None:
    scratch = db.parent / "scratch"

    def afresh(command: Command) -> float:
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        return seconds(command)

    least, dlt, first, again = medians(
        rounds,
        partial(afresh, [sys.executable, floor, url, scratch / "floor.db"]),
        partial(afresh, [sys.executable, "-Wignore", HERE / "with_dlt.py", url, scratch / "dlt.db"]),
        partial(afresh, backfill(scratch / "ingest.db", url)),
        partial(seconds, backfill(scratch / "ingest.db", url)),
    )
    for name, time_taken in (("Floor", least), ("dlt", dlt), ("First backfill", first), ("Nothing changed", again)):
        say(name, f"{time_taken:.2f} s, {time_taken / least:.2f} times the floor")


def measure_memory(db: Path) -> None:
    for arguments in (["export"], ["export", "--manifests"], ["verify"], ["report", str(db.parent / "site")]):
        start = time.perf_counter()
        peak = peak_mib(tool(db, *arguments))
        say(
            f"Peak memory, {' '.join(arguments[: 2 if arguments[0] == 'export' else 1])}",
            f"{peak:.0f} MiB ({time.perf_counter() - start:.0f} s)",
        )
    peak = peak_mib(tool(db, "export", "--format", "parquet", "--output", db.parent / "all.parquet"))
    say("Peak memory, export to Parquet", f"{peak:.0f} MiB")
    shutil.rmtree(db.parent / "site")


def measure_reading(url: str, db: Path, rounds: int) -> None:
    demo = db.with_name("demo.db")
    seconds(tool(demo, "demo"))
    with ingest.open_store(db) as big, ingest.open_store(demo) as small:
        keys = [store.board(1)["rows"][0]["key"] for store in (small, big)]
        kernels = itertools.cycle(row["benchmark_id"] for row in big.benchmarks()["rows"])
    stores = list(zip((demo, db), keys, strict=True))

    def compare(name: str, little: float, large: float) -> None:
        say(name, f"{large * 1000:.1f} ms, {large / little:.2f} times the demo store's")

    compare(
        "diff of the first backfill",
        *medians(rounds, partial(seconds, tool(demo, "diff", "1")), partial(seconds, tool(db, "diff", "1"))),
    )
    for _ in range(200):
        ingest.sync(SOURCE, db=db, base_url=url, rate=0, max_age="0s", only=list(itertools.islice(kernels, 10)))
    for command in ("show KEY", "board 1", "diff", "status"):
        trials = (partial(seconds, tool(store, *command.replace("KEY", key).split())) for store, key in stores)
        compare(f"{command}, after 200 runs", *medians(rounds, *trials))
    with server(tool(demo, "serve", "--port", "0")) as one, server(tool(db, "serve", "--port", "0")) as other:
        for page in ("index", "records/KEY", "benchmarks/SOURCE/1", "benchmarks"):
            paths = [page.replace("KEY", key).replace("SOURCE", key.split("/")[0]) for key in keys]
            pages = [
                partial(page_seconds, f"{home}/{path}.html") for home, path in zip((one, other), paths, strict=True)
            ]
            if page == "benchmarks":
                compare("Served benchmarks.html, first after a commit", *medians(1, *pages))
            compare(f"Served {page}.html", *medians(5 * rounds, *pages))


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


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--copies", type=int, default=1, help="times the real board's size")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--board", type=Path, default=HERE / "board.py", help="a script with board.py's flags")
    parser.add_argument("--floor", type=Path, default=HERE / "floor.py", help="a script with floor.py's arguments")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--catalog", type=Path, help="measure only the catalog, from a folder that --from can read")
    options = parser.parse_args()
    if options.catalog:
        with tempfile.TemporaryDirectory() as folder:
            measure_catalog(options.catalog, Path(folder), options.rounds)
        return
    board = [sys.executable, options.board, "--fill", "90", "--copies", str(options.copies)]
    with tempfile.TemporaryDirectory() as folder, server(board) as url:
        db = Path(folder, "store.db")
        seconds([sys.executable, options.floor, url, Path(folder, "warming.db")])
        peak, size = peak_mib(backfill(db, url)), db.stat().st_size
        with ingest.open_store(db) as store:
            results = store.status()["sources"][0]["records"]
        seconds(backfill(db, url))
        say("Results", f"{results:,}")
        say(
            "Store",
            f"{size / results / 1000:.2f} kB a result, {db.stat().st_size / size - 1:.2%} more after a second run",
        )
        say("Peak memory, backfill", f"{peak:.0f} MiB")
        if "backfill" in options.parts:
            compare_backfills(url, db, options.floor, options.rounds)
        if "memory" in options.parts:
            measure_memory(db)
        if "reading" in options.parts:
            measure_reading(url, db, 15)
        if "latency" in options.parts:
            measure_latency(board, Path(folder, "slow.db"))


main()
