"""The pages of benchmarks and of single results."""

from adapters.common.scoring import Metric
from ingest.config import Config
from ingest.questions.answers import scoring_in
from ingest.questions.boards import advantage
from ingest.questions.boards.benchmark_detail import benchmark_detail
from ingest.questions.boards.board import RankedRow
from ingest.questions.boards.sweep import implementation_of
from ingest.questions.boards.workloads import shared_axes
from ingest.questions.lookup import benchmark_with_id
from ingest.questions.records import show
from ingest.questions.view import View
from ingest.render.data import json_line
from ingest.web.panels import panels_of
from ingest.web.rendering import Page


def benchmark_page(view: View, config: Config, source: str, benchmark_id: str) -> Page:
    detail = benchmark_detail(view, benchmark_with_id(view, source, benchmark_id))
    scoring = scoring_in(detail, source)

    def metric_of(row: RankedRow) -> Metric:
        return (scoring.ranks_in if scoring.has_boards else scoring.measure_in)(row["unit"], row["higher_wins"])

    def place_of(row: RankedRow) -> str:
        return scoring.place_name(row["gpu"], row["stack"]) if scoring.has_boards else row["group"]

    values = {
        "answer": detail,
        "place_of": place_of,
        "panels": panels_of(detail),
        "scoring": scoring,
        "metric_of": metric_of,
        "struck": {(row["comparison_key"], implementation_of(row)): row for row in detail["inactive"]},
        "originals": [(each, view.adapter(each["source"])) for each in detail["originals"]],
        "advantages": advantage,
        "shared": shared_axes(detail["cases"]),
        "has_standings": bool(view.scoring(source).formulas.standing),
        "title_of_source": view.adapter(source).title,
    }
    return Page("benchmark.html", values)


def record_json(view: View, config: Config, key: str) -> bytes:
    return json_line(view.cached(show.with_key)(key)[0])


def record_page(view: View, config: Config, key: str) -> Page:
    shown, parts = view.cached(show.with_key)(key)
    scoring = scoring_in(shown, shown["source"])
    values = {
        "answer": shown,
        "scoring": scoring,
        "measure": scoring.measure_in(shown["unit"], shown["higher_wins"]),
        "setting": show.setting_of(shown, parts),
        "title_of_source": view.adapter(shown["source"]).title,
    }
    return Page("record.html", values)
