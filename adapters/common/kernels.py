"""KernelIndex's mapping of kernel definitions and GPUs, which several sources share."""

import math
import re
from typing import Literal, Self

from pydantic import model_validator

from adapters.common.wire import Wire
from manifests import kernel
from manifests.canonical import Json
from manifests.kernel import Argument, Hardware, OperationSpec, Reference, Scalar, Semantics, Tensor

_DTYPES = {
    "bfloat16": "bf16",
    "float16": "fp16",
    "half": "fp16",
    "float32": "fp32",
    "float": "fp32",
    "float64": "fp64",
    "double": "fp64",
    "float8_e4m3fn": "fp8_e4m3",
    "float8_e4m3": "fp8_e4m3",
    "float8_e5m2": "fp8_e5m2",
    "float4_e2m1": "fp4_e2m1",
}
_ARCHITECTURES = {"B200": "sm_100", "GB200": "sm_100", "H100": "sm_90", "H200": "sm_90", "A100": "sm_80"}
_SPELLINGS = {"NVIDIA_B200": "B200", "NVIDIA_H100": "H100"}
_ROLES: dict[str, Literal["variable", "constant", "derived"]] = {
    "var": "variable",
    "const": "constant",
    "expr": "derived",
}


class Axis(Wire):
    type: Literal["var", "const", "expr"]
    value: int | None = None
    expression: str | None = None
    ignored = frozenset({"description"})

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if (self.type == "const" and self.value is None) or (self.type == "expr" and self.expression is None):
            raise ValueError(f"a {self.type} axis lacks its value")
        return self


class Operand(Wire):
    shape: list[str | int] | None = None
    dtype: str
    ignored = frozenset({"description", "optional"})


class Signature(Wire):
    """The part of a definition that says what the kernel computes."""

    name: str
    axes: dict[str, Axis]
    inputs: dict[str, Operand]
    outputs: dict[str, Operand]

    def operation(self, family: str, reference: Reference | None = None) -> OperationSpec:
        return OperationSpec(
            family=family,
            axes={name.lower(): _axis(axis) for name, axis in self.axes.items()},
            inputs=[_argument(name, operand) for name, operand in self.inputs.items()],
            outputs=[_argument(name, operand) for name, operand in self.outputs.items()],
            semantics=Semantics(),
            reference=reference,
        )

    def input_dtypes(self) -> list[str]:
        return sorted({dtype(operand.dtype) for operand in self.inputs.values()})


def _axis(axis: Axis) -> kernel.Axis:
    return kernel.Axis(
        role=_ROLES[axis.type],
        value=axis.value if axis.type == "const" else None,
        expression=axis.expression.lower() if axis.type == "expr" and axis.expression is not None else None,
    )


def _argument(name: str, operand: Operand) -> Argument:
    if not operand.shape:
        return Argument(name=argument_name(name), scalar=Scalar(dtype=dtype(operand.dtype)))
    shape = [dimension(size) for size in operand.shape]
    return Argument(name=argument_name(name), tensor=Tensor(shape=shape, dtype=dtype(operand.dtype)))


def dimension(size: str | int) -> str | int:
    if isinstance(size, int):
        return size
    return int(size) if size.isascii() and size.isdigit() else size.lower()


def kebab(text: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", text.lower()).strip("-")[:100]


def token(text: str) -> str:
    return re.sub(r"[^a-z0-9_]", "_", text.lower())


def argument_name(text: str) -> str:
    name = token(text)
    return name if name[:1].isalpha() else f"x_{name}"


def dtype(text: str) -> str:
    return _DTYPES.get(text) or token(text)


def hardware(label: str) -> Hardware:
    """Describe a GPU as KernelIndex does. Labels must match exactly: `NVIDIA B200` gets architecture `unknown`."""
    name = _SPELLINGS.get(label, label)
    if name in _ARCHITECTURES:
        return Hardware(vendor="nvidia", product=f"NVIDIA {name}", architecture=_ARCHITECTURES[name])
    return Hardware(vendor="nvidia", product=label.replace("_", " "), architecture="unknown")


def vendor_of(gpu: str) -> str:
    """Return the vendor that a device's name starts with, or `unknown`."""
    first = "".join(gpu.lower().split()[:1])
    return first if first in ("nvidia", "amd", "intel") else "unknown"


def nanoseconds(milliseconds: float) -> int:
    """Convert to whole nanoseconds, rounding halves up. `round` would round them to the even number."""
    return math.floor(milliseconds * 1e6 + 0.5)


def measured(metrics: Json) -> Json:
    """Drop the zeros that FlashInfer's harness writes when it has not timed the reference."""
    return {n: v for n, v in metrics.items() if v != 0 or n not in ("reference_latency_ms", "speedup_factor")}
