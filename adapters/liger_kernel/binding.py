"""Finding the shapes of a row's case in kernels.json."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from manifests.canonical import SAFE_INTEGER, Json

TABLE: Json = json.loads(Path(__file__).with_name("kernels.json").read_bytes())
"""The shipped table of kernels, providers and GPUs. It gives the shapes that Liger's rows lack."""
_DTYPES = {"torch.bfloat16": "bf16", "torch.float16": "fp16", "torch.float32": "fp32"}


class Case(NamedTuple):
    """What a row measured: one point of a sweep, with the config that stays fixed along it."""

    kernel: str
    sweep: str
    point: str
    config: Json

    def values(self) -> Json:
        """Return the config, with the swept value as `x_value`. That is None if it is no whole number."""
        return self.config | {"x_value": float(self.point) if re.fullmatch(r"[0-9]+(\.0*)?", self.point) else None}


@dataclass(frozen=True)
class Binding:
    """A kernel's entry in kernels.json, with the sizes, dtype and scalars that one row gives it."""

    entry: Json
    axes: dict[str, int]
    derived: dict[str, int]
    dtype: str
    scalars: dict[str, float]

    def inputs(self) -> list[tuple[str, list[Any], str]]:
        """Return each input's name, shape in numbers, and dtype."""
        sizes = self.axes | self.derived
        return [
            (name, [sizes.get(size, size) for size in shape], self.dtype if dtype == "float" else dtype)
            for name, shape, dtype in self.entry["inputs"]
        ]


class Misfit(Exception):
    """The case does not fit a table's description."""


def _number(value: Any) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= SAFE_INTEGER:
        raise Misfit
    return value


def _size(value: Any) -> int:
    if _number(value) <= 0 or value % 1:
        raise Misfit
    return int(value)


def size_of(expression: str, values: Json) -> int:
    """Work out a size that is written as a name, or as `a*b`, `a+b` or `a//b`. Raise Misfit if it has none."""
    first, *rest = re.split(r" ?([*+]|//) ?", expression)
    left = _size(values.get(first))
    if not rest:
        return left
    operator, other = rest
    right = int(other) if other.isdigit() else _size(values.get(other))
    if operator == "//" and left % right:
        raise Misfit
    return {"+": left + right, "*": left * right, "//": left // right}[operator]


def _bind(case: Case, entry: Json) -> Binding:
    values, config = case.values(), case.config
    axes = {name: size_of(origin, values) for name, origin in entry["sweeps"][case.sweep].items()}
    for name, wanted in entry.get("require", {}).items():
        if config.get(name) != wanted or isinstance(config[name], bool) != isinstance(wanted, bool):
            raise Misfit
    dtype = _DTYPES.get(str(config.get("dtype"))) if entry["dtype"] == "config" else entry["dtype"]
    scalars = {
        name: _number(config.get(origin) if isinstance(origin, str) else origin)
        for name, origin in entry.get("scalars", {}).items()
    }
    if dtype is None or scalars.get("eps", 1) <= 0:
        raise Misfit
    derived = {name: size_of(expression, axes) for name, expression in entry.get("derived", {}).items()}
    return Binding(entry, axes, derived, dtype, scalars)


def bind(case: Case) -> Binding | None:
    """Work out a case's shapes from its kernel's entry. Return None if no entry describes the case."""
    entry = TABLE["kernels"].get(case.kernel)
    try:
        return _bind(case, entry) if entry and case.sweep in entry["sweeps"] else None
    except Misfit:
        return None
