"""The geometry of the two charts. The template draws them as SVG, with no script."""

import math
import statistics
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from adapters.scoring import Metric
from ingest.reports.words import amount, duration
from manifests.board import Case
from manifests.instants import parse_instant
from manifests.record import Record

WIDTH, HEIGHT = 480, 230
_LEFT, _RIGHT, _TOP, _BOTTOM = 72, 468, 14, 202


@dataclass(frozen=True)
class Mark:
    x: float
    y: float
    label: str


@dataclass
class Chart:
    title: str
    summary: str
    """The chart in a sentence, for those who can't see it."""
    ticks: list[Mark] = field(default_factory=list)
    ends: tuple[str, str] = ("", "")
    """The labels of the horizontal axis."""
    line: str = ""
    points: list[Mark] = field(default_factory=list)
    rules: list[Mark] = field(default_factory=list)
    left: int = _LEFT
    right: int = _RIGHT


def _scale(values: Sequence[float], start: float, end: float, margin: float) -> Callable[[float], float]:
    low, high = min(values), max(values)
    spread = high - low
    return lambda value: round(
        start + (end - start) * (margin + (1 - 2 * margin) * ((value - low) / spread if spread else 0.5)), 1
    )


def _three(low: float, high: float) -> list[float]:
    return list(dict.fromkeys((low, low / 2 + high / 2, high)))


def best_over_time(records: Sequence[Record], metric: Metric, until: str) -> Chart | None:
    """The running best of the records that are active now, by when each was measured."""
    steps: list[tuple[Record, float]] = []
    for record in sorted(records, key=lambda record: record.observed_at):
        score = record.fields.get(metric.field)
        if isinstance(score, int | float) and (not steps or metric.beats(score, steps[-1][1])):
            steps.append((record, score))
    if not steps:
        return None
    start, end = steps[0][0].observed_at, max(until, steps[-1][0].observed_at)
    times = [parse_instant(at).timestamp() for at in (*(record.observed_at for record, _ in steps), end)]
    scores = [score for _, score in steps]
    x, y = _scale(times, _LEFT, _RIGHT, 0.02), _scale(scores, _BOTTOM, _TOP, 0.06)
    points = [
        Mark(
            x(time), y(score), f"{amount(metric, score)}, {record.author_name or record.key}, {record.observed_at[:10]}"
        )
        for time, (record, score) in zip(times, steps, strict=False)
    ]
    return Chart(
        f"Best {metric.label} over time",
        f"From {amount(metric, scores[0])} on {start[:10]} to {amount(metric, scores[-1])}, counting active results.",
        ticks=[Mark(_LEFT, y(score), amount(metric, score)) for score in _three(min(scores), max(scores))],
        ends=(start[:10], end[:10]),
        line=f"M{points[0].x} {points[0].y}" + "".join(f"H{p.x}V{p.y}" for p in points[1:]) + f"H{x(times[-1])}",
        points=points,
    )


def latencies(ranked: Sequence[tuple[int, str, float]], unit: str, cases: Sequence[Case]) -> Chart | None:
    """Each row's rank, author and latency, on a log scale, against the geometric means of baseline and bound."""
    per_unit = {"ns": 1e-6, "ms": 1, "s": 1e3}.get(unit)
    rows = [(rank, name, value * per_unit) for rank, name, value in ranked if value > 0] if per_unit else []
    if not rows:
        return None
    anchors = {"baseline": [case.baseline_ms or 0 for case in cases], "bound": [case.bound_ms or 0 for case in cases]}
    lines = {name: statistics.geometric_mean(values) for name, values in anchors.items() if values and min(values) > 0}
    logs = [math.log(value) for value in (*lines.values(), *(latency for _, _, latency in rows))]
    x, y = _scale(range(len(rows)), _LEFT, _RIGHT, 0.04), _scale(logs, _BOTTOM, _TOP, 0.08)
    against = "".join(f" The {name} is {duration(value, 'ms')}." for name, value in lines.items())
    return Chart(
        "Latency by rank",
        f"Log scale. The first has {duration(rows[0][2], 'ms')}.{against}",
        ticks=[Mark(_LEFT, y(value), duration(math.exp(value), "ms")) for value in _three(min(logs), max(logs))],
        ends=(f"rank {rows[0][0]}", f"rank {rows[-1][0]}"),
        points=[
            Mark(x(at), y(math.log(ms)), f"{rank}. {name}, {duration(ms, 'ms')}")
            for at, (rank, name, ms) in enumerate(rows)
        ],
        rules=[Mark(_LEFT + 4, y(math.log(value)), name) for name, value in lines.items()],
    )
