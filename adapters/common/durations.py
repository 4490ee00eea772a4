"""Formatting a time in a unit that suits it, for adapters' summaries and for every answer."""

import math

NANOSECONDS_IN = {"s": 1e9, "ms": 1e6, "µs": 1e3, "ns": 1}


def duration(value: float | None, unit: str) -> str:
    """Format a duration to four significant figures in a suitable unit, such as `245.2 µs`."""
    if value is None:
        return ""
    nanoseconds = float(f"{value * NANOSECONDS_IN[unit]:.4g}")
    name = next((name for name, size in NANOSECONDS_IN.items() if abs(nanoseconds) >= size), "ns")
    scaled = nanoseconds / NANOSECONDS_IN[name]
    if name == "ns" or not 0 < abs(scaled) < 1e6:
        return f"{scaled:.4g} {name}"
    return f"{scaled:.{max(0, 3 - math.floor(math.log10(abs(scaled))))}f} {name}"
