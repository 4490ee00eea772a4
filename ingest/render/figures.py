"""Charts as SVG. They are dark on white as they stand, and have classes by which a page can colour them."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from html import escape

from adapters.common.scoring import Metric
from ingest.answers.about_competing import Progress
from ingest.render import axes, words
from ingest.render.blocks import clean
from ingest.reports.competitor_layout import progress_subject

_INK, _FAINT, _GRID, _ACCENT = "#1a1a1a", "#555", "#ddd", "#1f4e9c"
_LETTER = 6.8
"""About the width of one, at the size that is used."""


def _text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    safe = escape(clean(text).replace("\ufffe", "").replace("\uffff", ""))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{safe}</text>'


@dataclass
class Plot:
    """The frame, ticks and scales of one chart. Marks are added to `parts`."""

    width: int
    height: int
    x_range: tuple[float, float]
    x_ticks: Sequence[axes.Tick]
    y_ticks: Sequence[axes.Tick]
    x_label: str
    y_label: str
    top: int = 12
    below: int = 0

    def __post_init__(self) -> None:
        self.left = 30 + _LETTER * max(len(label) for _, label in self.y_ticks)
        self.right, self.bottom = self.width - 28, self.height - 42 - self.below
        self.parts: list[str] = []
        for value, label in self.y_ticks:
            self.parts.append(
                f'<path class="grid" stroke="{_GRID}" d="M{self.left:.1f} {self.y(value)}H{self.right}"/>'
            )
            self.parts.append(_text(self.left - 7, self.y(value) + 4, label, "end"))
        marks = "".join(f"M{self.x(value)} {self.bottom}v4" for value, _ in self.x_ticks)
        self.parts.append(
            f'<path class="axis" stroke="{_FAINT}" d="M{self.left:.1f} {self.bottom}H{self.right}{marks}"/>'
        )
        self.parts += [_text(self.x(value), self.bottom + 18, label) for value, label in self.x_ticks]
        self.parts.append(_text((self.left + self.right) / 2, self.bottom + 37, self.x_label))
        self.parts.append(_text(-(self.top + self.bottom) / 2, 13, self.y_label, more=' transform="rotate(-90)"'))

    def x(self, value: float) -> float:
        low, high = self.x_range
        return round(
            self.left + 8 + (self.right - self.left - 8) * ((value - low) / (high - low) if high > low else 0.5), 1
        )

    def y(self, value: float) -> float:
        low, high = self.y_ticks[0][0], self.y_ticks[-1][0]
        return round(self.bottom - (self.bottom - self.top) * (value - low) / (high - low), 1)

    def dot(self, x: float, y: float, label: str, radius: float = 3) -> None:
        self.parts.append(
            f'<circle class="dot" fill="{_ACCENT}" cx="{self.x(x)}" cy="{self.y(y)}" r="{radius}">'
            f"<title>{escape(clean(label))}</title></circle>"
        )

    def rule(self, y: float, label: str, *, at_the_left: bool) -> None:
        at = self.y(y)
        self.parts.append(
            f'<path class="rule" stroke="{_FAINT}" stroke-dasharray="5 4" d="M{self.left:.1f} {at}H{self.right}"/>'
        )
        x, anchor = (self.left + 4, "start") if at_the_left else (self.right, "end")
        self.parts.append(_text(x, at - 5 if at > self.top + 12 else at + 14, label, anchor, ' class="rule"'))

    def svg(self, description: str, size: str = "") -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {self.height}"{size} role="img"'
            f' aria-label="{escape(clean(description))}" font-family="Helvetica, Arial, sans-serif" font-size="12"'
            f' fill="{_INK}">\n' + "\n".join(self.parts) + "\n</svg>"
        )


def scaled(metric: Metric, values: Sequence[float]) -> tuple[float, str]:
    """What to multiply the values by for reading, and the label of their axis."""
    if metric.unit not in words.NANOSECONDS_IN:
        return 1, f"{metric.label} ({metric.unit})" if metric.unit else metric.label
    unit = words.duration(max(values), metric.unit).split()[1]
    return words.NANOSECONDS_IN[metric.unit] / words.NANOSECONDS_IN[unit], f"{metric.label} ({unit})"


def progress_plot(answer: Progress, width: int, height: int, *, top: int = 12, below: int = 0) -> Plot:
    """The line runs on to the day on which the source was read."""
    rows, metric = answer["rows"], words.scoring_in(answer, answer["source"]).ranks_by
    factor, label = scaled(metric, [row["score"] for row in rows] or [1])
    scores = [row["score"] * factor for row in rows]
    read = (answer["read_at"] or "2000-01-01")[:10]
    days = [
        date.fromisoformat(day) for day in (*(row["date"] for row in rows), max([read, *(r["date"] for r in rows)]))
    ]
    years = "–".join(dict.fromkeys(str(day.year) for day in (days[0], days[-1])))
    plot = Plot(
        width,
        height,
        (days[0].toordinal(), days[-1].toordinal()),
        axes.round_dates(days[0], days[-1], width // 85),
        axes.labelled(axes.round_values(min(scores, default=0), max(scores, default=1))),
        f"Day of submission, {years} (UTC)",
        f"{'Mean best' if answer['benchmarks'] > 1 else 'Best'} {words.in_a_sentence(label)}",
        top,
        below,
    )
    points = [(plot.x(day.toordinal()), plot.y(score)) for day, score in zip(days, scores, strict=False)]
    if points:
        steps = (
            "M{} {}".format(*points[0])
            + "".join(f"H{x}V{y}" for x, y in points[1:])
            + f"H{plot.x(days[-1].toordinal())}"
        )
        plot.parts.append(f'<path class="line" fill="none" stroke="{_ACCENT}" stroke-width="1.8" d="{steps}"/>')
    for row, day, score in zip(rows, days, scores, strict=False) if len(rows) <= 40 else ():
        plot.dot(
            day.toordinal(),
            score,
            f"{row['date']}: {words.amount(metric, row['score'])}, {words.name_of(row['author'])}",
        )
    return plot


def progress_in_words(answer: Progress) -> str:
    metric, rows = words.scoring_in(answer, answer["source"]).ranks_by, answer["rows"]
    ends = [f"{words.amount(metric, row['score'])} on {row['date']}" for row in rows[:1] + rows[1:][-1:]]
    return f"From {' to '.join(ends)}, counting active results." if ends else "No results."


def progress_figure(answer: Progress) -> str:
    """One file that stands alone, at the width of a page's text."""
    plot = progress_plot(answer, 600, 360, top=40, below=18)
    heading = progress_subject(answer)
    size = min(14, (plot.width - 16) / (0.6 * len(heading)))
    plot.parts.insert(0, f'<rect width="{plot.width}" height="{plot.height}" fill="#fff"/>')
    plot.parts.append(_text(plot.width / 2, 20, heading, more=f' font-size="{size:.1f}" font-weight="bold"'))
    read = answer["read_at"] and f"read {answer['read_at'][:10]}"
    credit = words.joined(
        f"Data: {answer['credit']}", answer["gpu"], answer["stack"], read, "active results only", by=", "
    )
    plot.parts.append(_text(plot.right, plot.height - 5, credit, "end", f' font-size="9.5" fill="{_FAINT}"'))
    return plot.svg(f"{heading}. {progress_in_words(answer)}", ' width="150mm" height="90mm"') + "\n"
