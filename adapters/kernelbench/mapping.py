"""A problem and its timing as KernelIndex's manifests."""

import math
from functools import lru_cache
from typing import Annotated, Any, NamedTuple
from urllib.parse import quote

from pydantic import BeforeValidator, Field

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab, nanoseconds, token
from adapters.common.results import NOT_ASSERTED, kernel_result
from adapters.common.scoring import present
from adapters.common.wire import Count, Positive, Wire
from adapters.kernelbench import HOME, SOURCE
from adapters.kernelbench.files import MODES, TABLE, mode_of
from adapters.liger_kernel.mapping import gpu_environment, is_listed_gpu
from manifests import kernel
from manifests.canonical import Json, Manifest, sha256
from manifests.facts import dtype_name
from manifests.record import Record
from manifests.spec import Measurement, SourceNative

_HOSTS = _MODAL, _LAMBDA = "H100_Modal", "H100_PCIe_LambdaLabs"
_COMMITTED_ON = {_MODAL: "2025-12-31", _LAMBDA: "2025-07-21"}
_NO_SHAPES = {"family": "other", "axes": {}, "inputs": [["in", ["in"], "unknown"]]}
_CHANGED_SINCE_TIMING = {
    "level1/12_Matmul_with_diagonal_matrices_.py": _HOSTS,
    "level1/97_ScaledDotProductAttention.py": _HOSTS,
    "level1/92_cumsum_exclusive.py": (_LAMBDA,),
}


class Entry(Wire):
    """One problem's timing, in milliseconds."""

    mean: Positive
    std: Annotated[float, Field(ge=0)]
    min: Positive
    max: Positive
    num_trials: Annotated[
        Count, Field(gt=0), BeforeValidator(lambda n: int(n) if type(n) is float and n % 1 == 0 else n)
    ]
    hardware: Annotated[str, Field(pattern=r"\S")]
    precision: str | None = None
    ignored = frozenset({"device"})

    @property
    def dtype(self) -> str | None:
        """Return the precision that a fork timed it in, or None if that is the module's own."""
        name = token(dtype_name((self.precision or "").strip()))
        return None if name in ("", "fp32", "float") else name


class Module(NamedTuple):
    """A problem's Python module, and whether it is the one that the shipped table describes."""

    problem: str
    sha256: str
    size: int
    is_listed: bool

    @property
    def facts(self) -> Json:
        """Return its family and shapes, or placeholders if it is not the table's."""
        facts: Json = TABLE["problems"][self.problem] if self.is_listed else _NO_SHAPES
        return facts

    def inputs(self, precision: str | None) -> list[tuple[str, list[Any], str]]:
        """Return each input's name, shape and dtype. A precision replaces all but the integer and boolean dtypes."""
        return [
            (name, shape, precision if precision and dtype.startswith(("fp", "bf", "unknown")) else dtype)
            for name, shape, dtype in self.facts["inputs"]
        ]

    @property
    def uri(self) -> str:
        return f"{HOME}/blob/{TABLE['commit'] if self.is_listed else 'main'}/KernelBench/{self.problem}"


def module_of(problem: str, code: bytes | None) -> Module:
    """Look a module up in the table. Without `code` it is assumed to match. One that doesn't match has no shapes."""
    if listed := TABLE["problems"].get(problem):
        wanted = f"sha256:{listed['sha256']}"
        # Git on Windows checks files out with CRLF.
        if code is None or wanted in (sha256(code), sha256(code.replace(b"\r\n", b"\n"))):
            return Module(problem, listed["sha256"], listed["bytes"], is_listed=True)
    if code is None:
        raise ValueError("its problem is not in the adapter's table, and KernelBench/ has no module of that name")
    return Module(problem, sha256(code).removeprefix("sha256:"), len(code), is_listed=False)


@lru_cache(1024)
def _operation(module: Module, precision: str | None) -> Manifest:
    facts = module.facts
    arguments = [
        kernel.Argument(name=name, tensor=kernel.Tensor(shape=[*shape], dtype=dtype))
        for name, shape, dtype in (*module.inputs(precision), ("out", ["out"], "float"))
    ]
    axes = [*facts["axes"], "out"] if module.is_listed else ["in", "out"]
    return kernel.OperationSpec(
        family=facts["family"],
        axes={name: kernel.Axis(role="variable") for name in axes},
        inputs=arguments[:-1],
        outputs=arguments[-1:],
        semantics=kernel.Semantics(),
        reference=kernel.Reference(
            language="python", artifact=kernel.Artifact(uri=module.uri, digest=f"sha256:{module.sha256}")
        ),
    ).seal(name=kebab(f"kernelbench-{module.problem}"), title=module.problem)


@lru_cache(1024)
def _workload(module: Module, precision: str | None, operation: str) -> Manifest:
    axes, inputs = module.facts["axes"], module.inputs(precision) if module.is_listed else []
    scalars = {
        name: kernel.Scalar(dtype="fp32" if value % 1 else "int32", value=value)
        for name, value in module.facts.get("scalars", {}).items()
    }
    return kernel.WorkloadCase(
        operation_spec_digest=operation,
        axes=axes,
        tensors={
            name: kernel.Tensor(shape=[axes.get(s, s) for s in shape], dtype=dtype) for name, shape, dtype in inputs
        },
        scalars=scalars or None,
        correctness=NOT_ASSERTED,
    ).seal(name=kebab(f"kernelbench-{module.problem}-case"))


def _implementation(module: Module, mode: str, operation: str) -> Manifest:
    return kernel.ImplementationRevision(
        project_revision=kernel.ProjectRevision(),
        operation=kernel.OperationLink(spec_digest=operation),
        callable=kernel.EntryPoint(
            language="python", symbol="Model.forward", interface="torch_eager" if mode == "torch" else token(mode)
        ),
        support=kernel.Support(hardware_architectures=[], dtypes=[]),
        source=kernel.SourceFile(
            content_digest=f"sha256:{module.sha256}",
            file_name=module.problem.rpartition("/")[2],
            size_bytes=module.size,
        ),
        licensing=kernel.Licensing(declared="MIT", concluded="MIT"),
    ).seal(name=kebab(f"kernelbench-{mode}-{module.problem}"))


@lru_cache
def _protocol(trials: int) -> Manifest:
    notes = TABLE["notes"].replace("100", str(trials))
    return kernel.BenchmarkProtocol(
        harness=kernel.Harness(name="KernelBench timing scripts", repository=HOME),
        measurement=kernel.Method(timer="cuda_events", primary_statistic="mean"),
        comparability=kernel.Comparability(family="kernelbench_baseline_timing", notes=notes),
    ).seal(name=f"kernelbench-timing-{trials}")


def _timing(entry: Entry) -> kernel.Timing:
    half = (1.96 * entry.std) / math.sqrt(entry.num_trials)
    # KernelIndex clamps only the lower end.
    interval = [nanoseconds(max(entry.mean - half, entry.min)), nanoseconds(entry.mean + half)]
    mean, least, most = map(nanoseconds, (entry.mean, entry.min, entry.max))
    latency = kernel.Latency(mean=mean, minimum=least, maximum=most, confidence95=interval)
    return kernel.Timing(samples=entry.num_trials, latency_ns=latency)


def add_result(out: Normalised, key: str, partition: str, module: Module, entry: Entry, observed_at: str) -> Record:
    host, _, file = partition.partition("/")
    operation, mode = _operation(module, entry.dtype), mode_of(file)
    is_default = observed_at == TABLE["observedAt"] and file in MODES and module.is_listed
    metrics = {"mean_ms": entry.mean, "std_ms": entry.std, "min_ms": entry.min, "max_ms": entry.max}
    usual = host in _HOSTS and file in MODES and entry.num_trials == 100 and is_listed_gpu(entry.hardware)
    flags = []
    if entry.dtype or not usual or not module.is_listed or module.facts.get("ours"):
        flags.append("not-in-kernelindex")
    if is_default and host in _CHANGED_SINCE_TIMING.get(module.problem, ()):
        flags.append("module-changed-since-timing")
    return kernel_result(
        out,
        key,
        benchmark=module.problem.removesuffix(".py"),
        value=nanoseconds(entry.mean),
        observed_at=observed_at,
        gpu=entry.hardware,
        operation=operation,
        workload=_workload(module, entry.dtype, operation.digest),
        implementation=_implementation(module, mode, operation.digest),
        protocol=_protocol(entry.num_trials),
        environment=gpu_environment(entry.hardware),
        timing=_timing(entry),
        measurements=[Measurement(metric="latency", unit="ns", statistic="std", value=nanoseconds(entry.std))],
        native=SourceNative(source=SOURCE, benchmark=partition, external_id=key.partition("/")[2], metrics={**metrics}),
        author_name=mode,
        fields=metrics | {"num_trials": entry.num_trials, "host": host} | present(precision=entry.dtype),
        metadata={"name": kebab(key), "title": f"{module.problem} · {host}"},
        flags=flags,
        details=present(
            module=quote(module.uri, safe=":/"),
            other_module=None if module.is_listed else {"sha256": module.sha256, "bytes": module.size},
            file_committed_on=_COMMITTED_ON.get(host) if is_default else None,
        ),
    )
