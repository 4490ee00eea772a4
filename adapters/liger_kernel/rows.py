"""Reading a row of a benchmark table.

A median that is no number, such as `0,0136`, `n/a` or an empty cell, makes a bad row, so that its result is not taken
to be withdrawn. A percentile that is no number costs the result only its percentiles.
"""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

from adapters.common.parsing import parse_json
from adapters.liger_kernel.binding import Case
from manifests.canonical import Json, canonical
from manifests.instants import instant

# Liger's own writer overwrites a row when these are equal, so they are its identity.
_IDENTITY = (
    *("kernel_name", "kernel_provider", "kernel_operation_mode", "metric_name"),
    *("x_name", "x_value", "extra_benchmark_config_str", "gpu_name"),
)
COLUMNS = (*_IDENTITY, "metric_unit", "x_label", "y_value_50", "y_value_20", "y_value_80", "timestamp", "liger_version")
_PERCENTILES = ("y_value_20", "y_value_80")
_UNITS = {"speed": "ms", "memory": "MB"}


@dataclass(frozen=True)
class Row:
    id: str
    kernel: str
    provider: str
    timed_pass: str
    metric: str
    sweep: str
    point: str
    config: Json
    gpu: str
    timestamp: str
    observed_at: str
    version: str
    median: float
    spread: tuple[float, float] | None
    """The 20th and 80th percentiles."""

    @property
    def case(self) -> Case:
        return Case(self.kernel, self.sweep, self.point, self.config)

    def reason_to_skip(self) -> str | None:
        if self.metric not in _UNITS:
            return "neither speed nor memory"
        return None if math.isfinite(self.median) and self.median > 0 else "no positive median"


def _figure(cell: str) -> float | None:
    """Parse a cell as a number, which may be `nan` or infinite. Return None if it is no number."""
    try:
        return None if "_" in cell else float(cell)
    except ValueError:
        return None


def _spread(cells: Mapping[str, str]) -> tuple[float, float] | None:
    low, high = (_figure(cells[name]) for name in _PERCENTILES)
    if low is None or high is None or not (math.isfinite(low) and math.isfinite(high)):
        return None
    return low, high


def unreadable_percentiles(cells: Mapping[str, str]) -> list[str]:
    """Return the percentile columns whose cell holds something other than a number."""
    return [name for name in _PERCENTILES if cells[name].strip() and _figure(cells[name]) is None]


def read_row(cells: Mapping[str, str]) -> Row:
    """Parse a row's cells. Raise ValueError or SourceError if they are invalid."""
    config = parse_json((cells["extra_benchmark_config_str"].strip() or "{}").encode())
    if not isinstance(config, dict):
        raise ValueError("extra_benchmark_config_str: it is not a JSON object")
    if _UNITS.get(cells["metric_name"], cells["metric_unit"]) != cells["metric_unit"]:
        raise ValueError("metric_unit: it doesn't fit the metric")
    if not all(cells[name].strip() for name in (*_IDENTITY[:4], "gpu_name")):
        raise ValueError("it lacks its kernel, provider, pass, metric or GPU")
    try:
        observed_at = instant(cells["timestamp"])
    except ValueError:
        raise ValueError("timestamp: it is not a time") from None
    median = _figure(cells["y_value_50"])
    if median is None and cells["metric_name"] in _UNITS:
        raise ValueError("y_value_50: it is not a number such as 0.0136")
    return Row(
        id=hashlib.sha256(canonical([cells[name] for name in _IDENTITY])).hexdigest()[:16],
        kernel=cells["kernel_name"],
        provider=cells["kernel_provider"],
        timed_pass=cells["kernel_operation_mode"],
        metric=cells["metric_name"],
        sweep=cells["x_name"],
        point=cells["x_value"],
        config=config,
        gpu=cells["gpu_name"],
        timestamp=cells["timestamp"],
        observed_at=observed_at,
        version=cells["liger_version"],
        median=math.nan if median is None else median,
        spread=_spread(cells),
    )
