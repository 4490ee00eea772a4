"""Arranging a benchmark's answer for its page: a panel for each GPU model, with a section for each card and stack."""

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
    BenchmarkDetail,
    BoardDetail,
    InactiveRow,
    Margin,
    best_without_a_doubt,
    lead_among,
)
from ingest.questions.boards.board import RankedRow, Ranking
from ingest.questions.boards.board_layout import circumstances_of, doubtful_in_a_ranking
from ingest.questions.boards.measured_again import ModeChange
from ingest.questions.boards.sweep import Series, SweepTable, misleading_columns, sweep_tables
from ingest.render import words
from ingest.web import charts
from ingest.web.paths import anchor_of

_UNNAMED = "Unnamed GPU"


class RankedTable(NamedTuple):
    """Rows that rank together, and what they rank by."""

    rows: list[RankedRow]
    metric: Metric
    numbers: list[Metric]
    """The other columns that hold numbers."""
    texts: list[Metric]
    lead: Margin | None
    sound: RankedRow | None
    """The best result that has no doubt, if the leader has one."""
    common_flags: Sequence[str] = ()
    """Flags that every row has, which are given once for the whole table."""


class Sweep(NamedTuple):
    """A table of shapes by implementations, with what is said and drawn beside it."""

    table: SweepTable
    rows: list[RankedRow]
    """The results in its cells."""
    beaten: list[RankedRow]
    """Its other results, which the same implementation bettered at the same shape."""
    circumstances: list[str]
    charts: list[tuple[Series, Markup]]
    styles: dict[str, int]
    """The style of each implementation's line."""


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
    anchors: list[str] = field(default_factory=list)
    """The ids by which links to its GPU and stack open it."""
    notices: list[str] = field(default_factory=list)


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
    inactive: list[InactiveRow]
    unranked: list[RankedRow]
    anchors: list[str]
    """The ids of the places that have no section, because none of their results is ranked."""


def _model(row: RankedRow) -> str:
    return row["facts"]["gpu_model"] or row["gpu"] or _UNNAMED


def _table(
    rows: list[RankedRow], metric: Metric, columns: Sequence[Metric], others: Sequence[RankedRow] = ()
) -> RankedTable:
    """Choose a table's columns, leaving out any that is empty or repeats the ranked figure in another unit."""

    def is_repeat(column: Metric) -> bool:
        return all(
            words.amount(column, r["metrics"].get(column.field)) in ("", words.amount(metric, r["score"])) for r in rows
        )

    columns = [column for column in columns if column != metric and not is_repeat(column)]
    texts = [column for column in columns if any(isinstance(row["metrics"].get(column.field), str) for row in rows)]
    lead = lead_among(rows)
    sound = best_without_a_doubt([*rows, *others], metric) if lead and lead.first["doubts"] else None
    return RankedTable(rows, metric, [column for column in columns if column not in texts], texts, lead, sound)


def _official_section(detail: BenchmarkDetail, board: BoardDetail) -> Section:
    ranking, progress = board["ranking"], board["progress"]
    scoring = scoring_in(ranking, ranking["source"])
    table = _table(ranking["rows"], scoring.ranks_by, scoring.columns, board["others"])
    others = _table(board["others"], scoring.ranks_by, scoring.columns)
    section = Section(board["gpu"], board, ranking["rows"], [table], others=others)
    # A line that starts on the day of the read would be one dot.
    if progress and progress["rows"] and progress["rows"][0]["date"] != (progress["read_at"] or "")[:10]:
        section.charts["Best to date"] = charts.progress_chart(progress)
    if times := charts.times_chart(ranking, scoring.measure, detail["cases"]):
        section.charts[f"{scoring.measure.label} by rank"] = times
    return section


def _sweep(table: SweepTable, ranking: Ranking, styles: dict[str, int]) -> Sweep:
    rows = [row for shape in table.shapes for row in shape.best.values()]
    circumstances = list(circumstances_of(table, ranking))
    drawn = [(series, charts.sweep_chart(table, series, styles)) for series in table.series]
    shown, shapes = {row["key"] for row in rows}, {shape.group_id for shape in table.shapes}
    beaten = [row for row in ranking["rows"] if row["group_id"] in shapes and row["key"] not in shown]
    return Sweep(table, rows, beaten, circumstances, drawn, styles)


def _own_sections(board: BoardDetail) -> Iterator[Section]:
    """Split our own ranking on one stack. Sweeps go by card, and other tables, whose headings name it, by model."""
    ranking = board["ranking"]
    scoring, sweeps = scoring_in(ranking, ranking["source"]), sweep_tables(ranking)
    for gpu, tables in groupby(sweeps, lambda table: table.gpu):
        rows = [row for row in ranking["rows"] if row["gpu"] == gpu]
        drawn = [_sweep(table, ranking, charts.line_styles(table, sweeps)) for table in tables]
        yield Section(gpu, board, rows, sweeps=drawn)
    if sweeps:
        return
    left_out = misleading_columns(ranking)
    columns = [column for column in scoring.columns if column not in left_out]
    sections: dict[str, Section] = {}
    for _, group in groupby(ranking["rows"], itemgetter("group_id")):
        rows = list(group)
        section = sections.setdefault(_model(rows[0]), Section(rows[0]["gpu"] and _model(rows[0]), board, []))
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


def _notices(detail: BenchmarkDetail, section: Section) -> Iterator[str]:
    """Yield what a reader should know before trusting a section's figures."""
    rows = section.rows
    if doubtful := sum(bool(row["doubts"]) for row in rows if row["active_rank"]):
        yield doubtful_in_a_ranking(doubtful, is_sweep=bool(section.sweeps))
    if any(row["active_rank"] != row["rank"] for row in rows):
        yield "The source's board has rows that are not active results. The ranks here are ours, without those."
    if not section.sweeps and (rescored := sum(row["key"] in detail["rescored"] for row in rows)):
        yield f"The source has rescored {words.count(rescored, 'ranked result')}. The old figure is beside the name."


def _panels(detail: BenchmarkDetail) -> Iterator[Panel]:
    """Yield a panel for each GPU model that has a board, or a result in any state."""
    models = {place["gpu"]: place["model"] for place in detail["places"]}
    sections: dict[str, list[Section]] = defaultdict(list)
    for board in detail["boards"]:
        for section in [_official_section(detail, board)] if board["ranking"]["official"] else _own_sections(board):
            section.notices += _notices(detail, section)
            model = _model(section.rows[0]) if section.rows else models.get(section.gpu) or section.gpu or _UNNAMED
            sections[model].append(section)
    names = {anchor_of(model): model for model in (*map(_model, (*detail["inactive"], *detail["unranked"])), *sections)}
    for anchor, model in names.items():
        own = [section for name, each in sections.items() if anchor_of(name) == anchor for section in each]
        # A card that is named just as its model shares the panel's anchor, so it has to come first.
        own.sort(key=lambda section: (anchor_of(section.gpu) != anchor, not section.rows))
        ranked = sum(bool(row["active_rank"]) for section in own for row in section.rows)
        inactive = [row for row in detail["inactive"] if anchor_of(_model(row)) == anchor]
        unranked = [row for row in detail["unranked"] if anchor_of(_model(row)) == anchor]
        yield Panel(model, anchor, ranked, own, _measured_again(detail, own), inactive, unranked, [])


def _add_anchors(detail: BenchmarkDetail, panels: list[Panel]) -> None:
    """Give each GPU and stack that a link can name one place on the page. A GPU alone leads to its first section."""
    taken = {panel.anchor for panel in panels}

    def add(anchors: list[str], gpu: str | None, stack: str | None) -> None:
        if gpu:
            anchors += sorted({anchor_of(gpu), anchor_of(gpu, stack)} - taken)
            taken.update(anchors)

    for section in (section for panel in panels for section in panel.sections):
        for gpu in dict.fromkeys((section.board["gpu"], *(row["gpu"] for row in section.rows))):
            add(section.anchors, gpu, section.board["stack"])
    by_anchor = {panel.anchor: panel for panel in panels}
    for place in detail["places"]:
        if panel := by_anchor.get(anchor_of(place["model"] or place["gpu"] or _UNNAMED)):
            same = (section.anchors for section in panel.sections if section.board["stack"] == place["stack"])
            add(next(same, panel.anchors), place["gpu"], place["stack"])


def panels_of(detail: BenchmarkDetail) -> list[Panel]:
    """Return a panel for each GPU model, starting with the one that has the most ranked results."""
    panels = sorted(_panels(detail), key=lambda panel: (-panel.ranked, panel.model))
    _add_anchors(detail, panels)
    return panels
