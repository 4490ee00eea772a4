"""What is on each page. They are made of the commands' own answers and reports."""

from collections.abc import Iterable

from ingest.answers.about_rankings import Ranking
from ingest.answers.about_records import Shown
from ingest.config import Config
from ingest.queries import benchmark_list as listing
from ingest.queries import board_rankings, diffs, health, held_changes, lead_history, showing
from ingest.queries.groups import records_of
from ingest.queries.held_changes import hold_numbered
from ingest.queries.leader_changes import leader_change
from ingest.queries.lookup import FoundBenchmark
from ingest.queries.view import View
from ingest.queries.where import Where, version_order
from ingest.reports import ranking_layout, words
from ingest.reports.blocks import Bullets, Code, Heading, Line, Paragraph, clean, parts_of, table
from ingest.reports.data import json_line
from ingest.reports.diff_layout import diff_report, leader_line
from ingest.reports.health_layout import freshness, holds_table, runs_table
from ingest.reports.record_layout import record_report
from ingest.web import charts
from ingest.web.paths import encoded
from ingest.web.rendering import Charts, Download, Folded, Piece, Search
from store.boards import latest_leads
from store.versions import Version

_RECENT = 10
_DIFF_LINES = 200


def _credit(view: View, sources: Iterable[str]) -> Paragraph:
    credits = "; ".join(view.adapter(source).credit for source in sorted(set(sources)))
    return Paragraph(f"Data: {credits}." if credits else "", "quiet")


def overview(view: View, config: Config) -> list[Piece]:
    store = view.store
    sources = health.status(store, config)["sources"]
    rows = [
        [
            row["source"],
            freshness(row),
            words.moment(row["last_success"]),
            words.moment(row["last_change"]),
            f"{row['records']:,}",
            str(len(row["failing_partitions"])),
        ]
        for row in sources
    ]
    leads: list[Line] = [
        [
            words.run_link(logged.run, logged.at[:10]),
            " · ",
            *parts_of(leader_line(leader_change(view, logged), view.scoring(logged.source).ranks_by)),
        ]
        for logged in latest_leads(store, _RECENT)
    ]
    return [
        Heading("Overview", 1),
        *(Paragraph(f"{row['source']} has not been read whole lately.", "warning") for row in sources if row["stale"]),
        table(["Source", "Freshness", "Last success", "Last change", ">Active records", ">Failing"], rows),
        Heading("Held for review"),
        holds_table(held_changes.open_holds(store)["holds"]),
        Heading("Latest changes of leader"),
        Bullets(leads) if leads else Paragraph("None."),
        Heading("Recent runs"),
        runs_table(health.runs(store, limit=_RECENT)["runs"]),
        Paragraph(f"As of {words.moment(store.now())}.", "quiet"),
        _credit(view, (row["source"] for row in sources)),
    ]


def run_list(view: View) -> list[Piece]:
    runs = health.runs(view.store)["runs"]
    return [Heading("Runs", 1), runs_table(runs), _credit(view, (run["source"] for run in runs))]


def run_page(view: View, run: int) -> list[Piece]:
    diff = diffs.diff_of_run(view.store, run, brief=True)
    report = diff_report(diff, _DIFF_LINES, f" (`ingest diff {run} --all` lists them)")
    return [*report, _credit(view, diff["scoring"])]


def hold_page(view: View, number: int) -> list[Piece]:
    hold = hold_numbered(view.store, number)
    return [*diff_report(held_changes.diff_of_hold(view.store, hold), None), _credit(view, [hold.source])]


def benchmark_list(view: View) -> list[Piece]:
    answer = listing.benchmark_list(view, Where())
    return [Heading("Benchmarks", 1), Search("Search"), *ranking_layout.benchmarks_report(answer)]


def _board_charts(view: View, target: FoundBenchmark, answer: Ranking, versions: list[Version]) -> list[Piece]:
    scoring, cases = view.scoring(target.source), listing.cases_of(view, target)
    pieces: list[Piece] = []
    for gpu in dict.fromkeys(row["gpu"] for row in answer["rows"]):
        here = (gpu or "", answer["stack"] or "")
        active = [v.record for v in versions if v.state == "active" and (v.record.gpu, v.record.stack) == here]
        rows = [row for row in answer["rows"] if row["gpu"] == gpu]
        ranked = [(r["rank"], words.name_of(r["author"]), r["value"] or 0) for r in rows if r["state"] == "active"]
        drawn = (
            charts.best_over_time(active, scoring.ranks_by, answer["read_at"] or ""),
            charts.latencies(ranked, scoring.measure.unit, cases),
        )
        pieces += [
            Heading(words.joined("Board", gpu, answer["stack"])),
            Charts([chart for chart in drawn if chart]),
            *ranking_layout.board_tables({**answer, "rows": rows, "gpu": gpu}),
        ]
    return pieces


def benchmark_page(view: View, target: FoundBenchmark) -> list[Piece]:
    scoring = view.scoring(target.source)
    newest = board_rankings.board(view, target, Where())
    stacks = sorted(newest["other_stacks"], key=version_order, reverse=True)
    answers = [newest, *(board_rankings.board(view, target, Where(stack=stack)) for stack in stacks)]
    versions = records_of(view, target)
    pieces: list[Piece] = [Heading(target.name, 1), Paragraph(scoring.explanation, "quiet")]
    for answer in answers:
        if answer["official"] and answer["rows"]:
            pieces += _board_charts(view, target, answer, versions)
        else:
            pieces += [
                Heading(words.joined("Results", answer["stack"])),
                *ranking_layout.board_tables(answer, 3),
            ]
    if scoring.score:
        leads = lead_history.benchmark_history(view, target, Where())["rows"]
        pieces += [Heading("Who led"), ranking_layout.history_table(leads, newest, name_benchmarks=False)]
    if listing.cases_of(view, target):
        pieces += [Heading("Cases"), *ranking_layout.cases_table(listing.workloads(view, target)["rows"])]
    shown = {row["key"] for answer in answers for row in answer["rows"]}
    others: list[list[Line]] = [
        [
            words.record_link(r.key),
            r.author_name or "",
            r.stack,
            words.amount(scoring.measure_of(r), r.value),
            v.state,
            ", ".join(r.flags),
        ]
        for v in versions
        if (r := v.record).key not in shown
    ]
    if others:
        headers = ["Record", "Author", "Stack", f">{scoring.measure.label}", "State", "Flags"]
        pieces += [Heading("Other records"), table(headers, others)]
    return [
        *pieces,
        *words.provenance(view.provenance([target.source], target.partitions, (v.record for v in versions))),
    ]


def record_page(view: View, version: Version, shown: Shown) -> list[Piece]:
    parts = showing.manifests_of(view, version)
    report = record_report(shown, parts)
    closing = len(words.provenance(shown))
    return [
        *report[:-closing],
        Heading("Cite"),
        Code(clean(shown["citation"])),
        Heading("Manifest"),
        Folded("The run, and what it was measured under", json_line(shown["manifest"], indent=True).decode()),
        Download("This record as JSON", f"records/{encoded(shown['key'])}.json"),
        *report[-closing:],
    ]
