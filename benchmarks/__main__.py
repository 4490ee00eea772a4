"""Measures ingest against a fetch-and-insert floor, dlt and git-history, on made-up data."""

import argparse
import sys
import tempfile
from pathlib import Path

import ingest
from benchmarks import history, reading, reports, table_history, writing
from benchmarks.catalog import measure_catalog
from benchmarks.declared import measure_declared
from benchmarks.measure import backfill, peaks_mib, say, seconds, server, tool

HERE = Path(__file__).parent
PARTS = ("backfill", "growth", "history", "git", "declared", "memory", "report", "reading", "find", "latency")
MOST_KB = 3.6
"""How large the store may be for each result."""


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("--copies", type=int, default=1, help="times the real board's size")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--board", type=Path, default=HERE / "board.py", help="a script with board.py's flags")
    parser.add_argument("--floor", type=Path, default=HERE / "floor.py", help="a script with floor.py's arguments")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--catalog", type=Path, help="measure only the catalog, from a folder that --from can read")
    parser.add_argument("--store", type=Path, help="measure only a report's updates, on a copy of this store")
    options = parser.parse_args()
    if options.store:
        with tempfile.TemporaryDirectory() as folder:
            seconds(tool(options.store, "backup", copy := Path(folder, "copy.db")))
            reports.measure_updates(copy, options.rounds)
        return
    if options.catalog:
        with tempfile.TemporaryDirectory() as folder:
            measure_catalog(options.catalog, Path(folder), options.rounds)
        return
    board = [sys.executable, options.board, "--fill", "90", "--copies", str(options.copies)]
    with tempfile.TemporaryDirectory() as folder, server(board) as url:
        db = Path(folder, "store.db")
        seconds([sys.executable, options.floor, url, Path(folder, "warming.db")])
        peaks, size = peaks_mib(backfill(db, url)), db.stat().st_size
        with ingest.open_store(db) as store:
            results = store.status()["sources"][0]["records"]
        seconds(backfill(db, url))
        say("Results", f"{results:,}")
        say(
            "Store",
            f"{size / results / 1000:.2f} kB a result (limit: {MOST_KB}), "
            f"{db.stat().st_size / size - 1:.2%} more after a second run",
        )
        say("Peak memory, backfill", f"{peaks[0]:.0f} MiB in the main process, {sum(peaks):.0f} MiB in all")
        if "backfill" in options.parts:
            writing.compare_backfills(url, db, options.floor, options.rounds)
        if "growth" in options.parts:
            writing.measure_growth(Path(folder, "growing.db"))
        if "find" in options.parts:
            reading.compare_find(db, 15)
        if "history" in options.parts:
            history.compare_saved_boards(Path(folder), options.rounds)
            history.compare_histories(Path(folder), options.rounds)
        if "git" in options.parts:
            table_history.compare_with_git_history(Path(folder), options.rounds)
        if "declared" in options.parts:
            measure_declared(Path(folder))
        if "memory" in options.parts:
            reading.measure_memory(db)
        if "report" in options.parts:
            reports.compare_first_reports(url, Path(folder), min(options.rounds, 3))
            reports.measure_updates(reports.made_up_store(url, Path(folder)), options.rounds)
        if "reading" in options.parts:
            reading.compare_show(db, 31)
            reading.measure_user(db, 15)
            reading.measure_after_a_commit(db, 15)
            reading.compare_with_the_demo(url, db, 15)
        if "latency" in options.parts:
            writing.measure_latency(board, Path(folder, "slow.db"))


main()
