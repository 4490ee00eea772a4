"""The pages of benchmarks and of single results."""

from collections.abc import Iterator

from adapters.common.scoring import Metric
from ingest.config import Config
from ingest.questions.answers import scoring_in
from ingest.questions.boards.benchmark_detail import BenchmarkDetail, benchmark_detail
from ingest.questions.boards.board import RankedRow
from ingest.questions.boards.sweep import implementation_of
from ingest.questions.boards.workloads import shared_axes
from ingest.questions.lookup import benchmark_with_id
from ingest.questions.records import show
from ingest.questions.view import View
from ingest.render import words
from ingest.render.data import json_line
from ingest.web.panels import panels_of
from ingest.web.rendering import Page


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

    def metric_of(row: RankedRow) -> Metric:
        return scoring.score or scoring.measure_in(row["unit"], row["higher_wins"])

    values = {
        "answer": detail,
        "panels": panels_of(detail),
        "scoring": scoring,
        "metric_of": metric_of,
        "struck": {(row["comparison_key"], implementation_of(row)): row for row in detail["inactive"]},
        "notices": list(_notices(detail)),
        "shared": shared_axes(detail["cases"]),
        "has_standings": bool(view.scoring(source).formulas.standing),
        "title_of_source": view.adapter(source).title,
    }
    return Page("benchmark.html", values)


def record_json(view: View, config: Config, key: str) -> bytes:
    return json_line(view.cached(show.with_key)(key)[0])


def record_page(view: View, config: Config, key: str) -> Page:
    shown, parts = view.cached(show.with_key)(key)
    scoring = view.scoring(shown["source"])
    values = {
        "answer": shown,
        "scoring": scoring,
        "measure": scoring.measure_in(shown["unit"], shown["higher_wins"]),
        "setting": show.setting_of(shown, parts),
        "title_of_source": view.adapter(shown["source"]).title,
    }
    return Page("record.html", values)
