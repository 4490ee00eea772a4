"""Formatting numbers, times and lists for people to read."""

import math
from collections.abc import Sequence
from typing import Any

import orjson

from adapters.common.durations import NANOSECONDS_IN as NANOSECONDS_IN
from adapters.common.durations import duration as duration
from adapters.common.scoring import Metric
from manifests.canonical import Json

_SIGNIFICANT = 5


def amount(metric: Metric, value: Any) -> str:
    """Format a metric's value with its unit."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else str(value)
    if metric.unit in NANOSECONDS_IN:
        return duration(value, metric.unit)
    if metric.unit == "bytes":
        return f"{value / 2**20:,.1f} MiB" if abs(value) >= 2**20 else f"{value:,.0f} bytes"
    if metric.unit == "fraction":
        return f"{value:,.{max(0, metric.decimals - 2)}%}"
    if metric.unit == "x":
        return f"{value:,.{min(3, metric.decimals)}f}×"
    decimals = metric.decimals
    if metric.unit and metric.field == "value" and value:  # no adapter describes it, so its size has to decide
        decimals = max(0, _SIGNIFICANT - 1 - math.floor(math.log10(abs(value))))
    return f"{value:,.{decimals}f}{' ' if len(metric.unit) > 1 else ''}{metric.unit}"


def difference(metric: Metric, size: float) -> str:
    """Format the gap between two values. That of speed-ups or shares is in points, or it would read as a ratio."""
    text = amount(metric, size)
    return f"{text[:-1]} points" if text.endswith(("×", "%")) else text


def count(number: int, noun: str, plural: str | None = None) -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def ordinal(number: int) -> str:
    suffix = "th" if 10 < number % 100 < 14 else {1: "st", 2: "nd", 3: "rd"}.get(number % 10, "th")
    return f"{number}{suffix}"


def some(names: list[str], most: int = 3) -> str:
    """Join the first few names, and say how many more there are."""
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")


def first_few(lines: Sequence[str], most: int | None, advice: str = "") -> list[str]:
    """Keep at most `most` lines, and then say how many more there are. With None, keep them all."""
    kept = list(lines[:most])
    if len(kept) < len(lines):
        kept.append(f"… and {len(lines) - len(kept):,} more{advice}")
    return kept


def numbered(noun: str, numbers: Sequence[int]) -> str:
    """Name things by their ascending numbers: `Run 3`, `Runs 3 to 7` or `Runs 3, 5 and 6`."""
    *others, last = names = list(map(str, numbers))
    if not others:
        return f"{noun} {last}"
    if len(numbers) > 2 and numbers[-1] - numbers[0] == len(numbers) - 1:
        return f"{noun}s {numbers[0]} to {last}"
    return f"{noun}s {some(names)}" if len(numbers) > 4 else f"{noun}s {', '.join(others)} and {last}"


def in_a_sentence(label: str) -> str:
    """Lower a label's first letter unless it starts an acronym: `Latency` changes, and `SOL score` doesn't."""
    return label[0].lower() + label[1:] if label[1:2].islower() else label


def when(text: str) -> str:
    """Format a run number, age or date that the user typed, such as `run 3` or `7d ago`."""
    if text.isdigit():
        return f"run {text}"
    return f"{text} ago" if text.lower().endswith(("s", "m", "h", "d", "w")) else text


def moment(instant: str | None) -> str:
    return f"{instant[:10]} {instant[11:16]} UTC" if instant else "never"


def joined(*parts: object, by: str = " · ") -> str:
    return by.join(str(part) for part in parts if part)


def size(value: Any) -> str:
    """Format the value of an axis, which may be text, a number or a list."""
    return value if isinstance(value, str) else orjson.dumps(value).decode()


def axes(values: Json) -> str:
    return " ".join(f"{name}={size(value)}" for name, value in values.items())


def shape(sizes: list[int]) -> str:
    return "x".join(map(str, sizes))
