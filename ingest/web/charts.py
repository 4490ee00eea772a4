"""The pages' charts, sized so that their labels can be read on a phone."""

import math
import statistics

from markupsafe import Markup

from adapters.common.scoring import Metric
from ingest.questions.answers import name_of
from ingest.questions.boards.board import Ranking
from ingest.questions.boards.workloads import CaseRow
from ingest.questions.competitors.progress import Progress, progress_in_words, progress_plot
from ingest.render import svg, words

_WIDTH, _HEIGHT = 420, 250
_LOG_FROM = 4
"""The ratio of the largest value to the smallest above which a scale is logarithmic."""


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
    if not rows or measure.unit not in words.NANOSECONDS_IN or min(value for *_, value in rows) <= 0:
        return None
    anchors = _anchors(cases, measure.unit)
    values = [*anchors.values(), *(value for *_, value in rows)]
    factor, label = svg.scaled(measure, [statistics.median(values)])
    low, high, last = min(values) * factor, max(values) * factor, rows[-1][1]
    is_log = high > low * _LOG_FROM
    ticks = svg.labelled(svg.round_values(low, high))
    if is_log:
        ticks = [(math.log10(value), f"{value:,.6g}") for value in svg.round_powers(low, high)]

    def height(value: float) -> float:
        return math.log10(value * factor) if is_log else value * factor

    ranks = {1, *(int(rank) for rank in svg.round_values(0, max(last, 5)) if last / 12 + 1 < rank <= last)}
    rank_ticks = [(float(rank), str(rank)) for rank in sorted(ranks)]
    plot = svg.Plot(_WIDTH, _HEIGHT, (1, last), rank_ticks, ticks, "Rank", f"{label}, log scale" if is_log else label)
    for row, rank, value in rows:
        plot.dot(rank, height(value), f"{rank}. {name_of(row['author'])}, {words.amount(measure, value)}")
    for name, value in anchors.items():
        plot.rule(height(value), f"{name} {words.amount(measure, value)}", at_the_left=name == "baseline")
    against = "".join(f" The {name} is {words.amount(measure, value)}." for name, value in anchors.items())
    return Markup(plot.svg(f"{measure.label} by rank. The first has {words.amount(measure, rows[0][2])}.{against}"))
