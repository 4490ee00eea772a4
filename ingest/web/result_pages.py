"""The pages of benchmarks and of single results."""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

from adapters.common.scoring import Metric, Scoring
from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.answers import scoring_in
from ingest.questions.boards.benchmark_detail import BenchmarkDetail, benchmark_detail
from ingest.questions.boards.board import RankedRow, Ranking
from ingest.questions.boards.workloads import shared_axes
from ingest.questions.lookup import benchmark_with_id
from ingest.questions.records import show
from ingest.questions.records.show import Shown
from ingest.questions.view import View
from ingest.render import words
from ingest.render.data import json_line
from ingest.web import charts
from ingest.web.rendering import Page
from store import records
from store.versions import Version


class Table(NamedTuple):
    """Rows that rank together, and what they rank by."""

    rows: list[RankedRow]
    metric: Metric
    numbers: list[Metric]
    """The other columns that hold numbers."""
    texts: list[Metric]

    @property
    def best(self) -> float | None:
        return next((row["score"] for row in self.rows if row["state"] == "active"), None)


def _table(rows: list[RankedRow], scoring: Scoring, metric: Metric) -> Table:
    """Choose a table's columns, leaving out any that repeats the ranked figure in another unit."""

    def is_repeat(column: Metric) -> bool:
        return all(
            words.amount(column, r["metrics"].get(column.field)) in ("", words.amount(metric, r["score"])) for r in rows
        )

    columns = [column for column in scoring.columns if column != metric and not is_repeat(column)]
    texts = [column for column in columns if any(isinstance(row["metrics"].get(column.field), str) for row in rows)]
    return Table(rows, metric, [column for column in columns if column not in texts], texts)


def _tables(ranking: Ranking) -> Iterator[Table]:
    if ranking["official"]:
        scoring = scoring_in(ranking, ranking["source"])
        yield _table(ranking["rows"], scoring, scoring.ranks_by)
        return
    for _, group in groupby(ranking["rows"], lambda row: row["comparison_key"]):
        rows = list(group)
        sources = [row["source"] for row in rows]
        scoring = scoring_in(ranking, ranking["source"] if ranking["source"] in sources else sources[0])
        yield _table(rows, scoring, scoring.measure_in(rows[0]["unit"], rows[0]["higher_wins"]))


def _notices(detail: BenchmarkDetail) -> Iterator[str]:
    """Yield notices about inactive rows and rescored results on a benchmark's boards."""
    rows = [row for board in detail["boards"] for row in board["ranking"]["rows"]]
    if any(row["active_rank"] != row["rank"] for row in rows):
        yield "The source's board has rows that are not active results. The ranks here are ours, without those."
    if rescored := sum(row["key"] in detail["rescored"] for row in rows):
        yield f"The source has rescored {words.count(rescored, 'ranked result')}. The old figure is beside the name."


def benchmark_page(view: View, config: Config, source: str, benchmark_id: str) -> Page:
    detail = benchmark_detail(view, benchmark_with_id(view, source, benchmark_id))
    scoring = scoring_in(detail, source)
    boards = [
        {
            **board,
            "others": _table(board["others"], scoring, scoring.ranks_by),
            "tables": list(_tables(board["ranking"])),
            "rising": board["progress"] and board["progress"]["rows"] and charts.progress_chart(board["progress"]),
            "times": board["progress"] and charts.times_chart(board["ranking"], scoring.measure, detail["cases"]),
        }
        for board in detail["boards"]
    ]
    values = {"answer": detail, "boards": boards, "scoring": scoring, "notices": list(_notices(detail))}
    values |= {"shared": shared_axes(detail["cases"]), "has_standings": bool(view.scoring(source).formulas.standing)}
    return Page("benchmark.html", values | {"title_of_source": view.adapter(source).title})


def _shown(view: View, key: str) -> tuple[Version, Shown]:
    for version in records.with_keys(view.store, [key], view.upto).values():
        return version, show.describe_record(view, version)
    raise NotFound(f"there is no record {key!r}")


def record_json(view: View, config: Config, key: str) -> bytes:
    return json_line(view.cached(_shown)(key)[1])


def record_page(view: View, config: Config, key: str) -> Page:
    version, shown = view.cached(_shown)(key)
    scoring = view.scoring(shown["source"])
    parts = show.manifests_of(view, version.record)
    values = {
        "answer": shown,
        "scoring": scoring,
        "measure": scoring.measure_in(shown["unit"], shown["higher_wins"]),
        "setting": show.setting_of(shown, parts),
        "title_of_source": view.adapter(shown["source"]).title,
    }
    return Page("record.html", values)
