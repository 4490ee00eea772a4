"""FlashInfer's definition, solution and trace formats."""

import re
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from adapters.common.kernels import Signature
from adapters.common.wire import Label, Wire


def _finite_or_none(value: Any) -> Any:
    """Replace infinity and NaN, as strings or floats, with None. Canonical JSON can't hold them."""
    return None if str(value).lower().lstrip("-") in ("infinity", "inf", "nan") else value


Figure = Annotated[float | None, BeforeValidator(_finite_or_none)]


class Definition(Signature):
    op_type: Label
    tags: Any = None
    ignored = frozenset({"description", "constraints", "reference"})

    def usable_tags(self) -> list[str]:
        """Return the tags that are printable text. No result depends on them, so a flawed one is passed over."""
        tags = self.tags if isinstance(self.tags, list) else []
        return list(dict.fromkeys(tag for tag in tags if isinstance(tag, str) and tag and tag.isprintable()))


class BuildSpec(Wire):
    language: str | None = None
    target_hardware: list[str] | None = None
    entry_point: str | None = None
    ignored = frozenset({"dependencies", "destination_passing_style", "binding"})


class SourceText(Wire):
    path: Label
    content: str | None = None


class Solution(Wire):
    name: Label
    definition: Label
    author: str | None = None
    spec: BuildSpec
    sources: list[SourceText] = Field(default_factory=list)
    description: Any = None

    @property
    def is_machine_written(self) -> bool:
        """Tell whether the description has the mark of the harness's generator. False means unknown."""
        mark = rf" optimized kernel for {re.escape(self.definition)} \(round [0-9]"
        return isinstance(self.description, str) and bool(re.search(mark, self.description))


class Input(Wire):
    type: str
    value: Any = None
    ignored = frozenset({"path", "tensor_key"})


class Workload(Wire):
    uuid: Label
    axes: dict[str, int]
    inputs: dict[str, Input] = Field(default_factory=dict)


class Environment(Wire):
    hardware: Label
    libs: dict[str, str] | None = None


class Errors(Wire):
    max_absolute_error: Figure = None
    max_relative_error: Figure = None
    ignored = frozenset({"extra"})


class Performance(Wire):
    latency_ms: float
    reference_latency_ms: Figure = None
    speedup_factor: Figure = None


class Evaluation(Wire):
    status: Literal[
        "PASSED",
        "INCORRECT_SHAPE",
        "INCORRECT_NUMERICAL",
        "INCORRECT_DTYPE",
        "RUNTIME_ERROR",
        "COMPILE_ERROR",
        "TIMEOUT",
    ]
    environment: Environment
    timestamp: str
    log: str | None = None
    correctness: Errors | None = None
    performance: Performance | None = None


class Trace(Wire):
    definition: Label
    workload: Workload
    solution: str | None = None
    evaluation: Evaluation | None = None
