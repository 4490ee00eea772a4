"""A row of a benchmark table."""

import hashlib
import math
from collections.abc import Mapping
from dataclasses import dataclass

from adapters.common.parsing import parse_json
from manifests.canonical import Json, canonical
from manifests.instants import instant

# Liger's own writer overwrites a row when these are equal, so they are its identity.
_IDENTITY = (
    *("kernel_name", "kernel_provider", "kernel_operation_mode", "metric_name"),
    *("x_name", "x_value", "extra_benchmark_config_str", "gpu_name"),
)
COLUMNS = (*_IDENTITY, "metric_unit", "x_label", "y_value_50", "y_value_20", "y_value_80", "timestamp", "liger_version")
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

    def reason_to_skip(self) -> str | None:
        if self.metric not in _UNITS:
            return "neither speed nor memory"
        return None if math.isfinite(self.median) and self.median > 0 else "no positive median"


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def read_row(cells: Mapping[str, str]) -> Row:
    """Raises ValueError or SourceError for a bad one."""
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
    low, high = _number(cells["y_value_20"]), _number(cells["y_value_80"])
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
        median=_number(cells["y_value_50"]),
        spread=(low, high) if math.isfinite(low) and math.isfinite(high) else None,
    )
