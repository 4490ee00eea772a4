"""Reading a row of a benchmark table, and finding its shapes in kernels.json.

A median that is no number, such as `0,0136`, `n/a` or an empty cell, makes a bad row, so that its result is not taken
to be withdrawn. A percentile that is no number costs the result only its percentiles.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from adapters.common.parsing import parse_json
from manifests.canonical import SAFE_INTEGER, Json, canonical
from manifests.instants import instant

# Liger's own writer overwrites a row when these are equal, so they are its identity.
_IDENTITY = (
    *("kernel_name", "kernel_provider", "kernel_operation_mode", "metric_name"),
    *("x_name", "x_value", "extra_benchmark_config_str", "gpu_name"),
)
COLUMNS = (*_IDENTITY, "metric_unit", "x_label", "y_value_50", "y_value_20", "y_value_80", "timestamp", "liger_version")
TABLE: Json = json.loads(Path(__file__).with_name("kernels.json").read_bytes())
"""The shipped table of kernels, providers and GPUs. It gives the shapes that Liger's rows lack."""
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


_DTYPES = {"torch.bfloat16": "bf16", "torch.float16": "fp16", "torch.float32": "fp32"}


@dataclass(frozen=True)
class Binding:
    """A kernel's entry in kernels.json, with the sizes, dtype and scalars that one row gives it."""

    entry: Json
    axes: dict[str, int]
    derived: dict[str, int]
    dtype: str
    scalars: dict[str, float]


class _Unbound(Exception):
    """The row does not fit its kernel's entry."""


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= SAFE_INTEGER:
        raise _Unbound
    return value


def _size(value: Any) -> int:
    if _number(value) <= 0 or value % 1:
        raise _Unbound
    return int(value)


def _derive(expression: str, axes: dict[str, int]) -> int:
    name, operator, other = expression.split()
    left, right = axes[name], int(other) if other.isdigit() else axes[other]
    if operator == "//" and left % right:
        raise _Unbound
    return {"+": left + right, "*": left * right, "//": left // right}[operator]


def _bind(row: Row, entry: Json) -> Binding:
    point = float(row.point) if re.fullmatch(r"[0-9]+(\.0*)?", row.point) else None
    values = row.config | {"x_value": _size(point)}
    axes = {
        name: math.prod(_size(values.get(key)) for key in origin.split("*"))
        for name, origin in entry["sweeps"][row.sweep].items()
    }
    for name, wanted in entry.get("require", {}).items():
        if row.config.get(name) != wanted or isinstance(row.config[name], bool) != isinstance(wanted, bool):
            raise _Unbound
    dtype = _DTYPES.get(str(row.config.get("dtype"))) if entry["dtype"] == "config" else entry["dtype"]
    scalars = {
        name: _number(row.config.get(origin) if isinstance(origin, str) else origin)
        for name, origin in entry.get("scalars", {}).items()
    }
    if dtype is None or scalars.get("eps", 1) <= 0:
        raise _Unbound
    derived = {name: _derive(expression, axes) for name, expression in entry.get("derived", {}).items()}
    return Binding(entry, axes, derived, dtype, scalars)


def bind(row: Row) -> Binding | None:
    """Work out a row's shapes from its kernel's entry. Return None if no entry describes the row."""
    entry = TABLE["kernels"].get(row.kernel)
    try:
        return _bind(row, entry) if entry and row.sweep in entry["sweeps"] else None
    except _Unbound:
        return None
