"""Fitting a row to its kernel's entry in kernels.json, which gives the shapes that the table lacks."""

import math
import re
from dataclasses import dataclass
from typing import Any

from adapters.common.package_data import json_file
from adapters.liger_kernel.rows import Row
from manifests.canonical import SAFE_INTEGER, Json

_DTYPES = {"torch.bfloat16": "bf16", "torch.float16": "fp16", "torch.float32": "fp32"}


def facts() -> Json:
    return json_file("liger_kernel/kernels.json")


@dataclass(frozen=True)
class Binding:
    entry: Json
    axes: dict[str, int]
    derived: dict[str, int]
    dtype: str
    scalars: dict[str, float]


class _Unbound(Exception):
    pass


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
    """None if the entry doesn't describe this row."""
    entry = facts()["kernels"].get(row.kernel)
    try:
        return _bind(row, entry) if entry and row.sweep in entry["sweeps"] else None
    except _Unbound:
        return None
