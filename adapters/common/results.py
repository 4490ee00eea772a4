"""One call that makes a kernel result: its manifests, its comparison key and its record."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import orjson

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab, vendor_of
from manifests import kernel
from manifests.canonical import Json, Manifest
from manifests.facts import faults_in, usable
from manifests.instants import instant
from manifests.record import Record
from manifests.spec import Measurement, SourceNative, Spec

Given = Manifest | str | None
"""A sealed manifest, the digest of one that is already kept, or None for a minimal default."""

NOT_ASSERTED = kernel.Correctness(comparator="not_asserted")


def _timing(statistic: str, nanoseconds: int) -> kernel.Timing:
    if statistic == "median":
        return kernel.Timing(primary_statistic="median", latency_ns=kernel.Latency(median=nanoseconds))
    return kernel.Timing(latency_ns=kernel.Latency(mean=nanoseconds))


def plain_operation(source: str, benchmark: str, axes: Iterable[str]) -> Spec:
    """Build a placeholder operation that states only the kernel's name and axes."""
    return kernel.OperationSpec(
        family=kebab(benchmark) or "uncategorized",
        axes={name: kernel.Axis(role="variable") for name in axes},
        inputs=[],
        outputs=[],
        semantics=kernel.Semantics(expression=f"{source}:{benchmark}"),
    )


def plain_implementation(external_id: str, operation: str) -> Spec:
    return kernel.ImplementationRevision(
        project_revision=kernel.ProjectRevision(version=external_id),
        operation=kernel.OperationLink(spec_digest=operation),
        callable=kernel.EntryPoint(language="unknown"),
        support=kernel.Support(hardware_architectures=[], dtypes=[]),
        licensing=kernel.Licensing(),
    )


def plain_environment(gpu: str) -> Spec:
    hardware = kernel.Hardware(vendor=vendor_of(gpu), product=gpu or "unknown", architecture="unknown")
    return kernel.ExecutionEnvironment(hardware=hardware, software=kernel.Software())


def kernel_result(
    out: Normalised,
    key: str,
    *,
    benchmark: str,
    value: float,
    observed_at: str,
    unit: str = "ns",
    metric: str = "latency",
    statistic: str = "mean",
    gpu: str = "",
    axes: Mapping[str, int] | None = None,
    operation: Given = None,
    workload: Given = None,
    implementation: Given = None,
    protocol: Given = None,
    environment: Given = None,
    correctness: kernel.Correctness = NOT_ASSERTED,
    timing: kernel.Timing | None = None,
    measurements: Sequence[Measurement] = (),
    native: SourceNative | None = None,
    facts: Mapping[str, Any] | None = None,
    **rest: Any,
) -> Record:
    """Add a passing result and all of its manifests to `out`, and return its record.

    `key` is the source's name, a slash, and an id that stays for life. `value` is the `statistic` of the `metric`, in
    `unit`. Results rank together when their benchmark, `axes`, `gpu` and those three are all the same.

    The other arguments replace what is made by default. `correctness` is the workload's, unless that is a Manifest.
    `measurements` are further ones. `facts` are those of `Facts` that the manifests don't say, such as
    `{"implementation": "mine", "dtypes": ["bf16"]}`, and change no digest. The rest are fields of the Record, such as
    `author_name`, `flags` or `higher_wins`.

    Raises ValueError for a result that no manifest can hold.
    """
    if not (math.isfinite(value) and value > 0):
        raise ValueError(f"its {metric} must be a positive number")
    if "\0" in f"{key}{benchmark}{gpu}":  # SQLite would cut the name short there
        raise ValueError("its id, benchmark or GPU has a NUL character")
    if faults := faults_in(facts or {}):
        raise ValueError(f"facts: {faults[0]} is not a fact, or can't have that value")
    source, _, own_id = key.partition("/")
    external_id, sizes = rest.pop("external_id", own_id), dict(axes or {})

    def kept(given: Manifest | str | Spec) -> str:
        manifest = given.seal(name=kebab(f"{source}-{benchmark}")) if isinstance(given, Spec) else given
        return manifest if isinstance(manifest, str) else out.keep(manifest)

    rule = orjson.loads(workload.body)["spec"]["correctness"] if isinstance(workload, Manifest) else correctness
    if metric == "latency" and unit == "ns" and statistic in ("mean", "median"):
        value = math.floor(value + 0.5)
        timing = timing or _timing(statistic, value)
    else:
        measurements = [Measurement(metric=metric, unit=unit, statistic=statistic, value=value), *measurements]
    method = kernel.Method(primary_statistic=statistic)
    operation = kept(operation or plain_operation(source, benchmark, sizes))
    run = kernel.BenchmarkRun(
        implementation_digest=kept(implementation or plain_implementation(external_id, operation)),
        workload_digest=kept(
            workload
            or kernel.WorkloadCase(operation_spec_digest=operation, axes=sizes, tensors={}, correctness=correctness)
        ),
        protocol_digest=kept(
            protocol or kernel.BenchmarkProtocol(harness=kernel.Harness(name=source), measurement=method)
        ),
        environment_digest=kept(environment or plain_environment(gpu)),
        status="passed",
        timing=timing,
        measurements=list(measurements) or None,
        source_native=native or SourceNative(source=source, benchmark=benchmark, external_id=external_id),
        observed_at=instant(observed_at),
    )
    comparison_key = kernel.comparison_key(
        operation=operation,
        workload=run.workload_digest,
        protocol=run.protocol_digest,
        environment=run.environment_digest,
        correctness=rule,
        metric=f"{metric}:{statistic}:{unit}",
    )
    defaults: Json = {"benchmark_id": benchmark, "fields": dict(run.source_native.metrics or {})}
    defaults["details"] = {"axes": sizes} if sizes else {}
    record = Record(
        key=key,
        external_id=external_id,
        benchmark=benchmark,
        digest=out.keep(run.seal()),
        comparison_key=comparison_key,
        observed_at=run.observed_at,
        value=value,
        unit=unit,
        gpu=gpu,
        facts=usable(facts) if facts else {},
        **(defaults | rest),
    )
    out.records.append(record)
    return record
