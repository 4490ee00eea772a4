"""Round ticks for a chart's axes. Pure."""

import math
from datetime import date, timedelta

Tick = tuple[float, str]


def round_values(low: float, high: float, most: int = 6) -> list[float]:
    """Multiples of 1, 2 or 5 times a power of ten, from at most `low` to at least `high`."""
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
    """Each with as many decimals as the step has."""
    decimals = max(0, -math.floor(math.log10(values[1] - values[0]) + 1e-6))
    return [
        (value, f"{value:,.{decimals}f}" if decimals < 8 and abs(value) < 1e9 else f"{value:.3g}") for value in values
    ]


def round_powers(low: float, high: float, most: int = 6) -> list[float]:
    """For a log scale: 1, 2 and 5 times the powers of ten, or only some of the powers. Both ends must be positive."""
    first, last = math.floor(math.log10(low)), math.floor(math.log10(high)) + 1
    fine = [float(f"{factor}e{power}") for power in range(first - 1, last + 1) for factor in (1, 2, 5)]
    fine = [v for v in fine if max(f for f in fine if f <= low) <= v <= min(f for f in fine if f >= high)]
    stride = math.ceil((last - first) / (most - 1))
    return fine if len(fine) <= most + 1 else [float(f"1e{power}") for power in range(first, last + stride, stride)]


def round_dates(first: date, last: date, most: int) -> list[Tick]:
    """Days, Mondays, or the starts of months or years, as ordinals."""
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
