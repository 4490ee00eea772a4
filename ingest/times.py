"""Ages such as `7d`, and moments as users type them."""

import re
from contextlib import suppress
from datetime import timedelta

from manifests.instants import format_instant, parse_instant

_UNITS = {"w": 604800, "d": 86400, "h": 3600, "m": 60, "s": 1}
_CENTURY = 100 * 365 * 86400


def parse_age(text: str) -> timedelta:
    match = re.fullmatch(r"([0-9]+(?:\.[0-9]+)?) ?([wdhms])", text.strip().lower())
    if not match:
        raise ValueError(f"{text!r} is not an age: write a number and s, m, h, d or w, such as 3d")
    return timedelta(seconds=min(float(match[1]) * _UNITS[match[2]], _CENTURY))


def format_age(seconds: float) -> str:
    """Format an age roughly, in the largest unit that fits."""
    for unit, size in list(_UNITS.items())[1:]:
        if seconds >= size:
            return f"{seconds / size:.1f}".removesuffix(".0") + unit
    return "0s"


def parse_when(when: str, now: str) -> str | None:
    """Convert an ISO date or time, or an age before `now`, to an instant. Return None if it is neither."""
    with suppress(ValueError):
        return format_instant(parse_instant(now) - parse_age(when))
    with suppress(ValueError, OverflowError):
        return format_instant(parse_instant(when))
    return None
