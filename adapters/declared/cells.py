"""Reading a cell's text as a number with its unit, a size or a date. Each raises ValueError if it is something else."""

import re
from datetime import UTC, datetime
from decimal import Decimal
from functools import lru_cache
from typing import NamedTuple

from manifests.canonical import SAFE_INTEGER
from manifests.instants import format_instant, instant

_NUMBER = r"[-+−]?(?:(?:[1-9][0-9]{0,2}(?:,[0-9]{3})+|[0-9]+)(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]{1,3})?"
_WORD = r"[^\W\d_¹²³⁰⁴-⁹¼-¾]+"
_UNIT = rf"[%×]|{_WORD}(?:(?: ?/ ?| per |[-·]){_WORD})*"
_FOOTNOTE_MARKS = "*†‡§ "
_SPREAD = rf"(?:±|\+/?-) ?{_NUMBER} ?(?P<spread_unit>{_UNIT})?"
_FIGURE = re.compile(rf"(?P<number>{_NUMBER}) ?(?P<unit>{_UNIT})?(?: ?(?P<open>\()?{_SPREAD}(?(open)\)))?")
_USE_MATCH = "`match` can pick out a part of a cell, or leave its row out"
_MULTIPLIERS = ("k", "K", "M", "G")
_NO_RESULT = re.compile(
    r"[-‐‑‒–—―−]*|[/❌✗✘]|#?n/?a|n\.a\.?|nan|null|none|oom|out of memory|fail(?:ed|ure)?|error|timeout|timed out"
    r"|tbd|dnf|skip(?:ped)?|(?:un|not )supported",
    re.IGNORECASE,
)
_TIMES = {
    "ps psec picosecond": "0.001",
    "ns nsec nanosecond": "1",
    "us µs μs usec µsec μsec microsecond": "1e3",
    "ms msec millisecond": "1e6",
    "s sec second": "1e9",
    "min minute": "60e9",
    "h hr hour": "3600e9",
}
_NANOSECONDS = {
    spelling: Decimal(factor)
    for names, factor in _TIMES.items()
    for name in names.split()
    for spelling in (name, name if name in ("h", "s") else f"{name}s")
}
_BYTES = re.compile(r"(?:[kmgtp]i?)?b|(?:[kmgtp]i?|kilo|mega|giga|tera)?bytes?", re.IGNORECASE)
_RATE = re.compile(r".*(?:(?:/ ?| per )(?:s|secs?|second)|flops?)|[kmgt]?(?:ops|bps|hz)|[fqrt]ps", re.IGNORECASE)


class Unit(NamedTuple):
    """What a unit's name says."""

    stored: str
    metric: str
    higher_wins: bool | None
    """None if the unit doesn't tell."""
    factor: Decimal = Decimal(1)


@lru_cache(256)
def unit_named(name: str) -> Unit:
    if factor := _NANOSECONDS.get(name.lower()):
        return Unit("ns", "latency", False, factor)
    if name in ("x", "X", "×"):
        return Unit("x", "speedup", True)
    if _BYTES.fullmatch(name):
        return Unit(name, "memory", False)
    if _RATE.fullmatch(name):
        return Unit(name, "throughput", True)
    return Unit(name, "score", None)


def quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else f"{text[:40]}…")


def says_no_result(text: str) -> bool:
    return bool(_NO_RESULT.fullmatch(text.rstrip(_FOOTNOTE_MARKS)))


def _decimal(number: str) -> Decimal:
    return Decimal(number.replace(",", "").replace("−", "-"))


def figure(text: str, default_unit: str, *, comma_may_be_a_point: bool = False) -> tuple[float, Unit]:
    """Return a cell's value in its stored unit, and that unit. A spread such as `± 0.1` is dropped."""
    found = _FIGURE.fullmatch(text.rstrip(_FOOTNOTE_MARKS))
    if re.match(r"[-+−]?[0-9.]*,[0-9]", text) and (not found or (comma_may_be_a_point and "." not in text)):
        raise ValueError(f"its value {quoted(text)} could be two numbers: write decimals with a point")
    if not found or found["unit"] in _MULTIPLIERS:
        raise ValueError(f"its value {quoted(text)} is not a number such as 1,234.5 or 1.2 ms: {_USE_MATCH}")
    relative_spread = found["spread_unit"] == "%" and default_unit not in ("", "%")
    unit = unit_named(found["unit"] or (not relative_spread and found["spread_unit"]) or default_unit)
    value = _decimal(found["number"]) * unit.factor
    if abs(value) > 1e100:
        raise ValueError(f"its value {quoted(text)} is too large")
    return float(value), unit


def size(name: str, text: str) -> int:
    number = _decimal(text) if re.fullmatch(_NUMBER, text) else None
    if number is None or abs(number) > SAFE_INTEGER or number % 1:
        raise ValueError(f"its size {name} is {quoted(text)}, which is not a whole number")
    return int(number)


@lru_cache(256)
def date(text: str, form: str | None) -> str:
    """Return a date as manifests spell it. `form` is for `strptime`, or `%s` for seconds since 1970."""
    try:
        if form == "%s":
            return format_instant(datetime.fromtimestamp(float(text), UTC))
        iso = re.sub(" (?:UTC|GMT)$", "", text)
        return instant(datetime.strptime(text, form).isoformat() if form else iso)  # noqa: DTZ007 (`instant` takes UTC)
    except (ValueError, OverflowError, OSError):
        wanted = f"doesn't fit date_format {form!r}" if form else "is not ISO 8601: give its form as date_format"
        raise ValueError(f"its date {quoted(text)} {wanted}") from None
