"""Drawing SVG charts with round ticks. They are dark on white, with classes by which a page can recolour them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from html import escape

from adapters.common.scoring import Metric
from ingest.render import words
from ingest.render.blocks import clean

Tick = tuple[float, str]


def round_values(low: float, high: float, most: int = 6) -> list[float]:
    """Choose ticks that cover `low` to `high`, in steps of 1, 2 or 5 times a power of ten."""
    if high - low <= abs(high) * 1e-9:
        margin = abs(high) / 20 or 1
        low, high = low - margin, high + margin
    power = 10.0 ** math.floor(math.log10((high - low) / most))
    for step in (power * factor for factor in (1, 2, 5, 10, 20, 50)):
        first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
        if last - first < most:
            break
    return [float(f"{number * step:.12g}") for number in range(first, last + 1)]


def labelled(values: list[float]) -> list[Tick]:
    """Label each tick with as many decimals as the step between ticks has."""
    decimals = max(0, -math.floor(math.log10(values[1] - values[0]) + 1e-6))
    return [
        (value, f"{value:,.{decimals}f}" if decimals < 8 and abs(value) < 1e9 else f"{value:.3g}") for value in values
    ]


def round_powers(low: float, high: float, most: int = 6) -> list[float]:
    """Choose ticks for a log scale, at 1, 2 and 5 times powers of ten or fewer. Both ends must be positive."""
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high)) + 1
    fine = [float(f"{factor}e{power}") for power in range(first - 1, last + 1) for factor in (1, 2, 5)]
    fine = [v for v in fine if max(f for f in fine if f <= low) <= v <= min(f for f in fine if f >= high)]
    stride = math.ceil((last - first) / (most - 1))
    return fine if len(fine) <= most + 1 else [float(f"1e{power}") for power in range(first, last + stride, stride)]


def round_dates(first: date, last: date, most: int) -> list[Tick]:
    """Choose ticks on days, Mondays, or the starts of months or years. Their values are date ordinals."""
    span = (last - first).days
    for days in (1, 2, 7, 14):
        if span < days * most:
            start = first + timedelta(-first.weekday() % 7 if days >= 7 else 0)
            chosen = [start + timedelta(offset) for offset in range(0, (last - start).days + 1, days)]
            return [(day.toordinal(), f"{day.day} {day:%b}") for day in chosen]
    months = next((n for n in (1, 2, 3, 6, 12, 24, 60, 120) if span < 30.5 * n * most), 24000 // most)
    numbers = range(first.year * 12 + first.month - 1, last.year * 12 + last.month)
    starts = [date(number // 12, number % 12 + 1, 1) for number in numbers if number % months == 0]
    return [(day.toordinal(), f"{day:%Y}" if months >= 12 else f"{day:%b %Y}") for day in starts if day >= first]


INK, FAINT, GRID, ACCENT = "#1a1a1a", "#555", "#ddd", "#1f4e9c"
_LETTER = 6.8
"""The approximate width of one letter at the charts' font size."""


def svg_text(x: float, y: float, text: str, anchor: str = "middle", more: str = "") -> str:
    safe = escape(clean(text).replace("\ufffe", "").replace("\uffff", ""))
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}"{more}>{safe}</text>'


@dataclass
class Plot:
    """The frame, ticks and scales of one chart. Marks are added to `parts`."""

    width: int
    height: int
    x_range: tuple[float, float]
    x_ticks: Sequence[Tick]
    y_ticks: Sequence[Tick]
    x_label: str
    y_label: str
    top: int = 12
    below: int = 0

    def __post_init__(self) -> None:
        self.left = 30 + _LETTER * max(len(label) for _, label in self.y_ticks)
        self.right, self.bottom = self.width - 28, self.height - 42 - self.below
        self.parts: list[str] = []
        for value, label in self.y_ticks:
            self.parts.append(f'<path class="grid" stroke="{GRID}" d="M{self.left:.1f} {self.y(value)}H{self.right}"/>')
            self.parts.append(svg_text(self.left - 7, self.y(value) + 4, label, "end"))
        marks = "".join(f"M{self.x(value)} {self.bottom}v4" for value, _ in self.x_ticks)
        self.parts.append(
            f'<path class="axis" stroke="{FAINT}" d="M{self.left:.1f} {self.bottom}H{self.right}{marks}"/>'
        )
        self.parts += [svg_text(self.x(value), self.bottom + 18, label) for value, label in self.x_ticks]
        self.parts.append(svg_text((self.left + self.right) / 2, self.bottom + 37, self.x_label))
        self.parts.append(svg_text(-(self.top + self.bottom) / 2, 13, self.y_label, more=' transform="rotate(-90)"'))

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
            f'<circle class="dot" fill="{ACCENT}" cx="{self.x(x)}" cy="{self.y(y)}" r="{radius}">'
            f"<title>{escape(clean(label))}</title></circle>"
        )

    def series(self, number: int, points: Sequence[tuple[float, float, str]]) -> None:
        """Draw labelled points and the line through them. A page colours it by its class, `series-<number>`."""
        through = " ".join(f"{self.x(x)},{self.y(y)}" for x, y, _ in points)
        self.parts.append(f'<g class="series series-{number}">')
        self.parts.append(f'<polyline fill="none" stroke="{ACCENT}" stroke-width="2" points="{through}"/>')
        for x, y, label in points:
            self.dot(x, y, label)
        self.parts.append("</g>")

    def rule(self, y: float, label: str, *, at_the_left: bool) -> None:
        at = self.y(y)
        self.parts.append(
            f'<path class="rule" stroke="{FAINT}" stroke-dasharray="5 4" d="M{self.left:.1f} {at}H{self.right}"/>'
        )
        x, anchor = (self.left + 4, "start") if at_the_left else (self.right, "end")
        self.parts.append(svg_text(x, at - 5 if at > self.top + 12 else at + 14, label, anchor, ' class="rule"'))

    def svg(self, description: str, size: str = "") -> str:
        return (
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {self.height}"{size} role="img"'
            f' aria-label="{escape(clean(description))}" font-family="Helvetica, Arial, sans-serif" font-size="12"'
            f' fill="{INK}">\n' + "\n".join(self.parts) + "\n</svg>"
        )


def scaled(metric: Metric, values: Sequence[float]) -> tuple[float, str]:
    """Choose a readable unit for an axis. Return the factor that converts values to it, and the axis label."""
    if metric.unit == "bytes" and max(values) >= 2**20:
        return 2**-20, f"{metric.label} (MiB)"
    if metric.unit == "fraction":
        return 100, f"{metric.label} (%)"
    if metric.unit == "x":
        return 1, f"{metric.label} (×)"
    if metric.unit not in words.NANOSECONDS_IN:
        return 1, f"{metric.label} ({metric.unit})" if metric.unit else metric.label
    unit = words.duration(max(values), metric.unit).split()[1]
    return words.NANOSECONDS_IN[metric.unit] / words.NANOSECONDS_IN[unit], f"{metric.label} ({unit})"
