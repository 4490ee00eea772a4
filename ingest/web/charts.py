"""The pages' charts, sized so that their labels can be read on a phone."""

import math
import statistics
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from markupsafe import Markup

from adapters.common.scoring import Metric
from ingest.questions.answers import name_of
from ingest.questions.boards.board import Ranking
from ingest.questions.boards.sweep import Series, SweepTable
from ingest.questions.boards.workloads import CaseRow
from ingest.questions.competitors.progress import Progress, progress_in_words, progress_plot
from ingest.questions.doubts import with_doubts
from ingest.render import svg, words

_WIDTH, _HEIGHT = 420, 250
_LOG_FROM = 4
"""The ratio of the largest value to the smallest above which a scale is logarithmic."""
_STYLES = 12
"""How many lines the stylesheet tells apart, by colour and dashes."""
_TICK_ROOM = 1 / 6
"""The share of a chart's width that one size's label needs."""


class _Axis(NamedTuple):
    """An axis, with the function that gives a value's position on it."""

    ticks: list[svg.Tick]
    label: str
    place: Callable[[float], float]


def _value_axis(measure: Metric, values: Sequence[float], *, from_zero: bool = False) -> _Axis:
    """Choose a unit and round ticks for some values, on a log scale if they are far apart."""
    factor, label = svg.scaled(measure, [statistics.median(values)])
    low, high = min(values) * factor, max(values) * factor
    if low > 0 and high > low * _LOG_FROM:
        ticks = [(math.log10(value), f"{value:,.12g}") for value in svg.round_powers(low, high)]
        return _Axis(ticks, f"{label}, log scale", lambda value: math.log10(value * factor))
    ticks = svg.labelled(svg.round_values(min(low, 0) if from_zero else low, high))
    return _Axis(ticks, label, lambda value: value * factor)


def _size_axis(name: str, sizes: Sequence[int]) -> _Axis:
    """Choose ticks for some rising sizes: the sizes themselves if they are powers of two, or else round numbers."""
    low, high = sizes[0], sizes[-1]
    is_log = low > 0 and high > low * _LOG_FROM
    place: Callable[[float], float] = math.log10 if is_log else float
    candidates: Sequence[float] = sizes
    if any(size.bit_count() != 1 for size in sizes):
        rounded = svg.round_powers(low, high, 12) if is_log else svg.round_values(low, high, 8)
        inside = [value for value in rounded if low <= value <= high and value.is_integer()]
        candidates = inside if len(inside) > 1 else sizes
    room = (place(high) - place(low)) * _TICK_ROOM * max(1, len(f"{high:,}") / 7)
    ticks: list[svg.Tick] = []
    for size in candidates:
        if not ticks or place(size) - ticks[-1][0] >= room:
            ticks.append((place(size), f"{size:,.0f}"))
    return _Axis(ticks, f"{name}, log scale" if is_log else name, place)


def line_styles(table: SweepTable, tables: Sequence[SweepTable]) -> dict[str, int]:
    """Give each of a table's implementations a style, which is the same in all of `tables` if there are enough."""
    names = list(dict.fromkeys(name for each in tables for name in each.implementations))
    return {name: at % _STYLES for at, name in enumerate(names if len(names) <= _STYLES else table.implementations)}


def sweep_chart(table: SweepTable, series: Series, styles: Mapping[str, int]) -> Markup:
    """Chart a value against the swept size, with a line for each implementation."""
    sizes = [size for size, _ in series.points]
    values = [row["value"] or 0 for _, shape in series.points for row in shape.best.values()]
    x, y = _size_axis(series.axis, sizes), _value_axis(table.measure, values, from_zero=True)
    plot = svg.Plot(_WIDTH, _HEIGHT, (x.place(sizes[0]), x.place(sizes[-1])), x.ticks, y.ticks, x.label, y.label)
    for name in reversed(table.implementations):  # the first is drawn on top
        points = []
        for size, shape in series.points:
            if name in shape.best:
                value = shape.best[name]["value"] or 0
                named = with_doubts(name, shape.best[name]["doubts"])
                label = f"{named}, {series.axis}={size}: {words.amount(table.measure, value)}"
                points.append((x.place(size), y.place(value), label))
        if points:
            plot.series(styles[name], points)
    return Markup(plot.svg(f"{table.title}, against {series.axis}. The table has the same values."))


def progress_chart(answer: Progress) -> Markup:
    return Markup(progress_plot(answer, _WIDTH, _HEIGHT).svg(progress_in_words(answer)))


def _anchors(cases: list[CaseRow], unit: str) -> dict[str, float]:
    """Return the geometric means of the cases' baselines and bounds, in the given unit."""
    found = {"baseline": [c["baseline_ms"] or 0 for c in cases], "bound": [c["bound_ms"] or 0 for c in cases]}
    factor = words.NANOSECONDS_IN["ms"] / words.NANOSECONDS_IN[unit]
    return {name: statistics.geometric_mean(ms) * factor for name, ms in found.items() if ms and min(ms) > 0}


def times_chart(ranking: Ranking, measure: Metric, cases: list[CaseRow]) -> Markup | None:
    """Chart each active row's time by rank, against the baseline and the bound. Return None if there are no times."""
    rows = [(row, rank, value) for row in ranking["rows"] if (rank := row["active_rank"]) and (value := row["value"])]
    rows = [each for each in rows if not each[0]["doubts"]] or rows  # an impossible time would flatten the others
    if not rows or measure.unit not in words.NANOSECONDS_IN or min(value for *_, value in rows) <= 0:
        return None
    anchors = _anchors(cases, measure.unit)
    y, last = _value_axis(measure, [*anchors.values(), *(value for *_, value in rows)]), rows[-1][1]
    ranks = {1, *(int(rank) for rank in svg.round_values(0, max(last, 5)) if last / 12 + 1 < rank <= last)}
    rank_ticks = [(float(rank), str(rank)) for rank in sorted(ranks)]
    plot = svg.Plot(_WIDTH, _HEIGHT, (1, last), rank_ticks, y.ticks, "Rank", y.label)
    for row, rank, value in rows:
        name = with_doubts(name_of(row["author"]), row["doubts"])
        plot.dot(rank, y.place(value), f"{rank}. {name}, {words.amount(measure, value)}")
    for name, value in anchors.items():
        plot.rule(y.place(value), f"{name} {words.amount(measure, value)}", at_the_left=name == "baseline")
    against = "".join(f" The {name} is {words.amount(measure, value)}." for name, value in anchors.items())
    return Markup(plot.svg(f"{measure.label} by rank. The first has {words.amount(measure, rows[0][2])}.{against}"))
