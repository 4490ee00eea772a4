"""Mapping a row of Liger's tables to KernelIndex's manifests."""

import json
import math
from functools import lru_cache
from typing import Any, NamedTuple

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab, nanoseconds, token, vendor_of
from adapters.common.results import NOT_ASSERTED, kernel_result
from adapters.liger_kernel.binding import TABLE, Binding
from adapters.liger_kernel.facts import settings_of_case
from adapters.liger_kernel.rows import Row
from manifests import kernel
from manifests.canonical import Manifest, canonical
from manifests.spec import Measurement, SourceNative

_HARNESS = kernel.Harness(name="Liger-Kernel benchmark scripts", repository="https://github.com/linkedin/Liger-Kernel")
_MISDESCRIBED = ("fused_linear_grpo_loss_sequence", "fused_linear_grpo_loss_token")


class _Problem(NamedTuple):
    operation: Manifest
    workload: kernel.WorkloadCase
    case: str
    """The case as the external id spells it."""
    shape: str
    """The case as it is shown to people."""


def _arguments(listed: list[Any]) -> list[kernel.Argument]:
    return [kernel.Argument(name=name, tensor=kernel.Tensor(shape=shape, dtype=dtype)) for name, shape, dtype in listed]


@lru_cache
def _listed_operation(name: str) -> Manifest:
    entry = TABLE["kernels"][name]
    sizes = (size for _, shape, _ in entry["inputs"] + entry["outputs"] for size in shape)
    axes = {size: kernel.Axis(role="variable") for size in sizes if isinstance(size, str)}
    axes |= {axis: kernel.Axis(role="derived", expression=text) for axis, text in entry.get("derived", {}).items()}
    return kernel.OperationSpec(
        family=entry["family"],
        axes=axes,
        inputs=_arguments(entry["inputs"]),
        outputs=_arguments(entry["outputs"]),
        semantics=kernel.Semantics(),
    ).seal(name=kebab(f"liger-{name}"), title=name)


def _notes(row: Row) -> dict[str, str]:
    """Return what a record must remember of its row for its settings to be worked out."""
    return {"sweep": row.sweep, "point": row.point, "config": json.dumps(row.config, sort_keys=True)}


def _problem_with_shapes(row: Row, binding: Binding) -> _Problem:
    operation = _listed_operation(row.kernel)
    workload = kernel.WorkloadCase(
        operation_spec_digest=operation.digest,
        axes=binding.axes,
        tensors={name: kernel.Tensor(shape=shape, dtype=dtype) for name, shape, dtype in binding.inputs()},
        scalars={name: kernel.Scalar(dtype="fp32", value=value) for name, value in binding.scalars.items()} or None,
        correctness=NOT_ASSERTED,
    )
    case = "-".join([*(f"{name}{size}" for name, size in sorted(binding.axes.items())), binding.dtype])
    settings = settings_of_case("main", row.kernel, **_notes(row))
    shape = " ".join([*(f"{name}={value}" for name, value in settings.items()), binding.dtype])
    return _Problem(operation, workload, case, shape)


def _problem_without_shapes(row: Row) -> _Problem:
    """Build a placeholder operation for a row whose shapes are unknown."""
    is_number = row.point.isascii() and row.point.isdigit()
    described = {"kernel": row.kernel, "sweep": row.sweep, "config": row.config}
    operation = kernel.OperationSpec(
        family=kebab(row.kernel),
        axes={name: kernel.Axis(role="variable") for name in ("x", "in", "out")},
        inputs=_arguments([("in", ["in"], "unknown")]),
        outputs=_arguments([("out", ["out"], "unknown")]),
        semantics=kernel.Semantics(
            expression=canonical(described | ({} if is_number else {"point": row.point})).decode()
        ),
    ).seal(name=kebab(f"liger-{row.kernel}"), title=row.kernel)
    axes = {"x": int(row.point)} if is_number else {}
    workload = kernel.WorkloadCase(
        operation_spec_digest=operation.digest, axes=axes, tensors={}, correctness=NOT_ASSERTED
    )
    settings = {name: value for name, value in row.config.items() if name != "mode"}  # `mode` can contradict the pass
    shape = " ".join(f"{name}={value}" for name, value in [(row.sweep, row.point), *settings.items()])
    return _Problem(operation, workload, row.id, shape)


@lru_cache(256)
def _implementation(provider: str, operation: str) -> Manifest:
    known = TABLE["providers"].get(provider, {})
    pip = known.get("pip") and kernel.BuildVariant(name="pip", install=kernel.Install(kind="pip", package=known["pip"]))
    return kernel.ImplementationRevision(
        project_revision=kernel.ProjectRevision(),
        operation=kernel.OperationLink(spec_digest=operation),
        callable=kernel.EntryPoint(
            language=known.get("language", "unknown"), interface=None if known else token(provider)
        ),
        support=kernel.Support(hardware_architectures=[], dtypes=[]),
        licensing=kernel.Licensing(declared=known.get("declared"), concluded=known.get("concluded")),
        build_variants=[pip] if pip else None,
    ).seal(name=kebab(f"liger-{known.get('project', provider)}"))  # two providers can share one digest


@lru_cache
def _protocol(timed_pass: str, is_memory: bool) -> Manifest:
    timer, family = "cuda_events", "liger_kernel_bench"
    notes = TABLE["notes"].replace("<pass>", TABLE["passes"].get(timed_pass, timed_pass))
    if is_memory:
        timer, family = "torch_max_memory_allocated", "liger_kernel_memory"
        notes = f"Peak allocated memory, pass {timed_pass}."
    return kernel.BenchmarkProtocol(
        harness=_HARNESS,
        measurement=kernel.Method(timer=timer, primary_statistic="median"),
        comparability=kernel.Comparability(family=family, notes=notes),
    ).seal(name=kebab(f"{family}-{timed_pass}"))


def _flags(row: Row, binding: Binding | None) -> list[str]:
    listed = row.provider in TABLE["providers"] and row.timed_pass in TABLE["passes"] and is_listed_gpu(row.gpu)
    flags = []
    if not (binding and listed and row.metric == "speed"):
        flags.append("not-in-kernelindex")
    if binding and row.kernel in _MISDESCRIBED:
        flags.append("signature-doubtful")
    return flags


def _bytes(mebibytes: float) -> int:
    return math.floor(mebibytes * 2**20 + 0.5)


def add_result(out: Normalised, key: str, row: Row, binding: Binding | None) -> None:
    problem, is_memory = (
        _problem_with_shapes(row, binding) if binding else _problem_without_shapes(row),
        row.metric == "memory",
    )
    metric, unit, prefix, convert = (
        ("peak_memory", "bytes", "mb", _bytes) if is_memory else ("latency", "ns", "ms", nanoseconds)
    )
    spread = dict(zip((20, 80), row.spread or (), strict=False))
    metrics = {f"{prefix}_{percentile}": value for percentile, value in ({50: row.median} | spread).items()}
    steps = (row.kernel, row.timed_pass, row.provider, kebab(row.gpu), problem.case, kebab(row.timestamp))
    external_id, name = "/".join(steps), kebab(f"liger-{row.kernel}-{row.id}")
    if is_memory:
        external_id += "/memory"
    kernel_result(
        out,
        key,
        benchmark=row.kernel,
        value=convert(row.median),
        observed_at=row.observed_at,
        unit=unit,
        metric=metric,
        statistic="median",
        gpu=row.gpu,
        operation=problem.operation,
        workload=problem.workload.seal(name=kebab(f"liger-{row.kernel}-{problem.shape}")),
        implementation=_implementation(row.provider, problem.operation.digest),
        protocol=_protocol(row.timed_pass, is_memory),
        environment=gpu_environment(row.gpu),
        measurements=[
            Measurement(metric=metric, unit=unit, statistic=f"p{p}", value=convert(v)) for p, v in spread.items()
        ],
        native=SourceNative(
            source="liger-kernel-bench",
            benchmark=f"{row.kernel}/{row.timed_pass}",
            external_id=external_id,
            metrics={**metrics},
        ),
        external_id=external_id,
        author_name=row.provider,
        fields=metrics
        | {"pass": row.timed_pass, "provider": row.provider, "liger_version": row.version, "timestamp": row.timestamp},
        metadata={"name": name, "title": f"{row.kernel} · {row.timed_pass}", "labels": {"liger_version": row.version}},
        flags=_flags(row, binding),
        details={"shape": problem.shape},
        memory=_notes(row),
    )


def is_listed_gpu(gpu: str) -> bool:
    return gpu in TABLE["gpus"]


@lru_cache
def gpu_environment(gpu: str) -> Manifest:
    """Describe a GPU by the name that its driver gives. KernelIndex maps KernelBench's GPUs in the same way."""
    facts = TABLE["gpus"].get(gpu, {})
    hardware = kernel.Hardware(
        vendor=facts.get("vendor", vendor_of(gpu)),
        product=facts.get("product", gpu),
        architecture=facts.get("architecture", "unknown"),
        form_factor=facts.get("formFactor"),
    )
    return kernel.ExecutionEnvironment(hardware=hardware, software=kernel.Software()).seal(name=kebab(gpu), title=gpu)
