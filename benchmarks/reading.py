"""Timing questions and pages."""

import itertools
import sys
from functools import partial
from pathlib import Path

import ingest
from benchmarks.measure import SOURCE, call_seconds, medians, page_seconds, peak_mib, say, seconds, server, tool

SHOW_LIMIT = 1.25
"""How many times as long as sqlite-utils reading one row `show` may take."""
FIND_LIMIT = 2
"""How many times as long as `show` `find` may take."""


def leader(db: Path, benchmark: int) -> ingest.RankedRow:
    with ingest.open_store(db) as store:
        return next(row for row in store.board(benchmark, source=SOURCE)["rows"] if row["state"] == "active")


def measure_memory(db: Path) -> None:
    parquet = ["export", "--format", "parquet", "--output", str(db.with_name("all.parquet"))]
    for arguments in (["export"], ["export", "--manifests"], parquet, ["verify"]):
        say(f"Peak memory, {' '.join(arguments[:3])}", f"{peak_mib(tool(db, *arguments)):.0f} MiB")


def compare_show(db: Path, rounds: int) -> None:
    key, program = leader(db, 1)["key"], Path(sys.executable).with_name
    query = "SELECT * FROM results WHERE key = :key"
    show = partial(seconds, [program("ingest"), "--db", db, "show", key])
    one_row = partial(seconds, [program("sqlite-utils"), "query", db, query, "-p", "key", key])
    ours, theirs = medians(rounds, show, one_row)
    say("show", f"{ours * 1000:.0f} ms, {ours / theirs:.2f} times sqlite-utils reading one row (limit: {SHOW_LIMIT})")


def compare_find(db: Path, rounds: int) -> None:
    """Time a question about one kernel, and about a family of them with and without a size."""
    key, program = leader(db, 1)["key"], Path(sys.executable).with_name("ingest")
    with ingest.open_store(db) as store:
        shown, case = store.show(key), store.workloads(1)["rows"][0]["axes"]
        size = next(f"{name}={size}" for name, size in case.items() if name not in (shown["facts"]["axes"] or {}))
        questions = [[shown["benchmark"]], ["rmsnorm"], ["fastest rmsnorm on B200 in bf16", size]]
        groups = [store.find(*terms, top=1)["total"] for terms in questions]
    finds = (partial(seconds, [program, "--db", db, "find", *terms]) for terms in questions)
    show, *times = medians(rounds, partial(seconds, [program, "--db", db, "show", key]), *finds)
    for terms, found, taken in zip(questions, groups, times, strict=True):
        figure = f"{taken * 1000:.0f} ms for {found} groups, {taken / show:.2f} times show (limit: {FIND_LIMIT})"
        say(f"find {' '.join(terms)}"[:50], figure)


def measure_user(db: Path, rounds: int) -> None:
    first = leader(db, 1)
    user = tool(db, "user", first["author"]["id"] or "")
    trials = (tool(db, "show", first["key"]), user, [*user, "--format", "json"])
    show, *times = medians(rounds, *(partial(seconds, command) for command in trials))
    for name, taken in zip(("user", "user --format json"), times, strict=True):
        say(name, f"{taken * 1000:.0f} ms, {taken / show:.2f} times show")


def measure_after_a_commit(db: Path, rounds: int) -> None:
    """Time what follows a change. `feed` goes through the API, to leave out start-up."""
    first = leader(db, 1)
    with ingest.open_store(db) as store, server(tool(db, "serve", "--port", "0")) as home:
        cursor = next(line["cursor"] for line in store.feed() if line["type"] == "cursor")
        ingest.retract(first["key"], reason="made up for a benchmark", db=db)

        def list_page() -> float:
            ingest.note(first["key"], "made up for a benchmark", db=db)
            return page_seconds(f"{home}/benchmarks.html")

        feed = partial(call_seconds, lambda: list(store.feed(cursor)))
        times = medians(rounds, feed, list_page)
    for name, taken in zip(("feed --after, with one change", "Served list of benchmarks"), times, strict=True):
        say(name, f"{taken * 1000:.1f} ms")


def compare_with_the_demo(url: str, db: Path, rounds: int) -> None:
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
        for page in ("index", "records/KEY", "benchmarks/SOURCE/1"):
            paths = [page.replace("KEY", key).replace("SOURCE", key.split("/")[0]) for key in keys]
            pages = [
                partial(page_seconds, f"{home}/{path}.html") for home, path in zip((one, other), paths, strict=True)
            ]
            compare(f"Served {page}.html", *medians(5 * rounds, *pages))
