"""Arranging a benchmark's answer for its page: a panel for each GPU model, with a section for each card and stack."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from markupsafe import Markup

from adapters.common.scoring import Metric
from ingest.questions.answers import scoring_in
from ingest.questions.boards import measured_again_layout as wording
from ingest.questions.boards.benchmark_detail import (
    Advantage,
    BenchmarkDetail,
    BoardDetail,
    Margin,
    advantage_in,
    lead_among,
)
from ingest.questions.boards.board import RankedRow, Ranking
from ingest.questions.boards.board_layout import circumstances_of
from ingest.questions.boards.measured_again import ModeChange
from ingest.questions.boards.sweep import Series, SweepTable, misleading_columns, sweep_tables
from ingest.render import words
from ingest.web import charts


class RankedTable(NamedTuple):
    """Rows that rank together, and what they rank by."""

    rows: list[RankedRow]
    metric: Metric
    numbers: list[Metric]
    """The other columns that hold numbers."""
    texts: list[Metric]
    lead: Margin | None
    common_flags: Sequence[str] = ()
    """Flags that every row has, which are given once for the whole table."""


class Sweep(NamedTuple):
    """A table of shapes by implementations, with what is said and drawn beside it."""

    table: SweepTable
    rows: list[RankedRow]
    """The results in its cells."""
    beaten: list[RankedRow]
    """Its other results, which the same implementation bettered at the same shape."""
    advantage: Advantage | None
    circumstances: list[str]
    charts: list[tuple[Series, Markup]]


@dataclass
class Section:
    """One official board, or our own tables or sweeps for one GPU and stack."""

    gpu: str | None
    board: BoardDetail
    rows: list[RankedRow]
    tables: list[RankedTable] = field(default_factory=list)
    sweeps: list[Sweep] = field(default_factory=list)
    others: RankedTable | None = None
    charts: dict[str, Markup] = field(default_factory=dict)
    """An official board's charts, by caption."""


class Remeasured(NamedTuple):
    """One line of a benchmark's history, with its ratios in words."""

    row: ModeChange
    measured: str
    date: str
    commits: str
    change: str
    verdict: str
    others: str
    worst: str


class Panel(NamedTuple):
    """What the page shows when one GPU model is chosen."""

    model: str
    anchor: str
    ranked: int
    sections: list[Section]
    measured_again: list[Remeasured]
    """The newest come first."""


def _model(row: RankedRow) -> str | None:
    return row["facts"]["gpu_model"] or row["gpu"]


def _table(rows: list[RankedRow], metric: Metric, columns: Sequence[Metric]) -> RankedTable:
    """Choose a table's columns, leaving out any that is empty or repeats the ranked figure in another unit."""

    def is_repeat(column: Metric) -> bool:
        return all(
            words.amount(column, r["metrics"].get(column.field)) in ("", words.amount(metric, r["score"])) for r in rows
        )

    columns = [column for column in columns if column != metric and not is_repeat(column)]
    texts = [column for column in columns if any(isinstance(row["metrics"].get(column.field), str) for row in rows)]
    return RankedTable(rows, metric, [column for column in columns if column not in texts], texts, lead_among(rows))


def _official_section(detail: BenchmarkDetail, board: BoardDetail) -> Section:
    ranking, progress = board["ranking"], board["progress"]
    scoring = scoring_in(ranking, ranking["source"])
    table, others = (_table(rows, scoring.ranks_by, scoring.columns) for rows in (ranking["rows"], board["others"]))
    section = Section(board["gpu"], board, ranking["rows"], [table], others=others)
    if progress and progress["rows"]:
        section.charts["Best to date"] = charts.progress_chart(progress)
    if times := charts.times_chart(ranking, scoring.measure, detail["cases"]):
        section.charts[f"{scoring.measure.label} by rank"] = times
    return section


def _sweep(table: SweepTable, ranking: Ranking) -> Sweep:
    rows = [row for shape in table.shapes for row in shape.best.values()]
    circumstances = list(circumstances_of(table, scoring_in(ranking, ranking["source"])))
    drawn = [(series, charts.sweep_chart(table, series)) for series in table.series]
    shown, shapes = {row["key"] for row in rows}, {shape.group_id for shape in table.shapes}
    beaten = [row for row in ranking["rows"] if row["group_id"] in shapes and row["key"] not in shown]
    return Sweep(table, rows, beaten, advantage_in(table), circumstances, drawn)


def _own_sections(board: BoardDetail) -> Iterator[Section]:
    """Split our own ranking on one stack. Sweeps go by card, and other tables, whose headings name it, by model."""
    ranking = board["ranking"]
    scoring, sweeps = scoring_in(ranking, ranking["source"]), sweep_tables(ranking)
    for gpu, tables in groupby(sweeps, lambda table: table.gpu):
        rows = [row for row in ranking["rows"] if row["gpu"] == gpu]
        yield Section(gpu, board, rows, sweeps=[_sweep(table, ranking) for table in tables])
    if sweeps:
        return
    left_out = misleading_columns(ranking)
    columns = [column for column in scoring.columns if column not in left_out]
    sections: dict[str | None, Section] = {}
    for _, group in groupby(ranking["rows"], itemgetter("group_id")):
        rows = list(group)
        section = sections.setdefault(_model(rows[0]), Section(_model(rows[0]), board, []))
        section.rows += rows
        table = _table(rows, scoring.measure_in(rows[0]["unit"], rows[0]["higher_wins"]), columns)
        common = [flag for flag in rows[0]["flags"] if len(rows) > 1 and all(flag in row["flags"] for row in rows)]
        section.tables.append(table._replace(common_flags=common))
    yield from sections.values()


def _measured_again(detail: BenchmarkDetail, sections: list[Section]) -> list[Remeasured]:
    gpus = {row["gpu"] for section in sections for row in section.rows}
    history = detail["measured_again"]["by_mode"] if detail["measured_again"] else []
    rows = sorted((row for row in history if row["gpu"] in gpus and wording.is_news(row)), key=lambda row: -row["run"])
    return [
        Remeasured(
            row,
            wording.what_was_measured(row),
            wording.date_of(row),
            wording.commits_of(row),
            wording.change_in_words(row["ratio"]),
            wording.verdict_of(row),
            wording.change_in_words(row["others"]),
            wording.change_in_words(row["worst_ratio"]),
        )
        for row in rows
    ]


def panels_of(detail: BenchmarkDetail) -> list[Panel]:
    """Return a panel for each GPU model, starting with the one that has the most ranked results."""
    by_anchor: dict[str, list[tuple[str, Section]]] = defaultdict(list)
    for board in detail["boards"]:
        for section in [_official_section(detail, board)] if board["ranking"]["official"] else _own_sections(board):
            model = (_model(section.rows[0]) if section.rows else section.gpu) or "Unnamed GPU"
            by_anchor["gpu-" + re.sub(r"\W+", "-", model.lower())].append((model, section))
    panels = []
    for anchor, named in by_anchor.items():
        sections = sorted((section for _, section in named), key=lambda section: not section.rows)
        ranked = sum(bool(row["active_rank"]) for section in sections for row in section.rows)
        panels.append(Panel(named[0][0], anchor, ranked, sections, _measured_again(detail, sections)))
    return sorted(panels, key=lambda panel: (-panel.ranked, panel.model))
