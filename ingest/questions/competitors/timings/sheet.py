"""A file of timings as named cells, and what its column names say."""

import re
import unicodedata
from dataclasses import dataclass, field

MILLISECONDS_IN = {"ns": 1e-6, "us": 1e-3, "ms": 1.0, "s": 1e3}

_UNIT_WORDS = {
    word: unit
    for unit, words in {
        "ns": "ns nsec nsecs nanos nanosecond nanoseconds",
        "us": "us usec usecs micros microsecond microseconds",
        "ms": "ms msec msecs millis millisecond milliseconds",
        "s": "s sec secs second seconds",
    }.items()
    for word in words.split()
}
_TIME_WORDS = {"latency", "latencies", "time", "times", "timing", "timings", "runtime", "duration", "elapsed", "t"}
_STATISTIC_WORDS = {"mean", "median", "avg", "average"}
_OTHER_WORDS = {
    *("baseline", "reference", "ref", "bound", "sol", "std", "stddev", "stdev", "error", "err", "variance"),
    *("spread", "jitter", "iqr"),
    *("speedup", "score", "timestamp", "date", "compile", "warmup", "per", "flops", "tflops", "gflops", "gb", "tb"),
}


class Unreadable(Exception):
    """Says what is wrong, where, and how to mend it."""


@dataclass
class Row:
    place: str
    """Such as `line 4`."""
    cells: dict[str, object]
    """By normalised column name."""


@dataclass
class Sheet:
    rows: list[Row]
    unit: str | None = None
    """Stated for the whole file."""
    remarks: list[str] = field(default_factory=list)
    usual_unit: str | None = None
    """That of the file's format, for where no other is stated or asked for."""
    columns: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.columns = list(dict.fromkeys(name for row in self.rows for name in row.cells))


def normalised(name: str) -> str:
    """`Latency (µs)`, `latency_us` and `latencyUs` are all `latency_us`."""
    spaced = re.sub(r"(?<=[a-z]{3})(?=[MUN]s$)", "_", unicodedata.normalize("NFKC", name).strip())
    return re.sub(r"[\W_]+", "_", spaced.lower().replace("μ", "u")).strip("_")


def squeezed(name: str) -> str:
    """For telling that `Batch Size`, `batchSize` and `batch_size` are one axis."""
    return normalised(name).replace("_", "")


def unit_in(name: str) -> str | None:
    units = {_UNIT_WORDS[word] for word in normalised(name).split("_") if word in _UNIT_WORDS}
    return units.pop() if len(units) == 1 else None


def time_likeness(name: str) -> int:
    """How surely a column holds the user's own timings. 0 is not at all."""
    if is_another_quantity(name):
        return 0
    return 2 if unit_in(name) else 1 if set(name.split("_")) & (_TIME_WORDS | _STATISTIC_WORDS) else 0


def is_another_quantity(name: str) -> bool:
    """Whether a column's name says that it does not hold the user's timings."""
    return bool(set(name.split("_")) & _OTHER_WORDS)
