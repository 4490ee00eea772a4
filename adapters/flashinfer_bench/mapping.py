"""FlashInfer's solutions, workloads and evaluations as KernelIndex's manifests."""

from typing import cast

from adapters.common import kernels
from adapters.common.scoring import present
from adapters.flashinfer_bench import DATASET, SOURCE
from adapters.flashinfer_bench.formats import Definition, Environment, Errors, Evaluation, Solution, Workload
from manifests import kernel
from manifests.canonical import Json, sha256
from manifests.instants import instant
from manifests.spec import SourceNative

CORRECTNESS = kernel.Correctness(comparator="sol_execbench_eval")  # KernelIndex uses this name here too


def _language(name: str) -> str:
    return "cuda" if name == "cuda_cpp" else kernels.token(name)


def operation_from_definition(definition: Definition) -> kernel.OperationSpec:
    return definition.operation(kernels.kebab(definition.op_type), kernel.Reference(language="python"))


def case_from_workload(workload: Workload, definition: Definition, operation: str) -> kernel.WorkloadCase:
    axes = {name.lower(): size for name, size in workload.axes.items()}
    bound = axes | {name.lower(): axis.value for name, axis in definition.axes.items() if axis.type == "const"}

    def size_of(dimension: str | int) -> int:
        size = dimension if isinstance(dimension, int) else bound.get(dimension)
        if size is None:
            raise ValueError(f"workload.axes: {dimension} has no value")
        return size

    scalars, tensors = {}, {}
    for name, operand in definition.inputs.items():
        given, dtype = workload.inputs.get(name), kernels.dtype(operand.dtype)
        if given and given.type == "scalar" and type(given.value) in (int, float):  # a bool is not a number
            scalars[kernels.argument_name(name)] = kernel.Scalar(dtype=dtype, value=given.value)
        elif operand.shape:
            generator = "safetensors" if given and given.type == "safetensors" else "random"
            data = kernel.TensorData(generator=generator) if given else None
            shape: list[int | str] = [size_of(kernels.dimension(size)) for size in operand.shape]
            tensors[kernels.argument_name(name)] = kernel.Tensor(shape=shape, dtype=dtype, data=data)
    return kernel.WorkloadCase(
        operation_spec_digest=operation, axes=axes, scalars=scalars or None, tensors=tensors, correctness=CORRECTNESS
    )


def source_files(solution: Solution) -> dict[str, kernel.SourceFile]:
    """Describe a solution's non-empty source files, by path."""
    contents = {source.path: source.content.encode() for source in solution.sources if source.content}
    return {
        path: kernel.SourceFile(content_digest=sha256(content), file_name=path, size_bytes=len(content))
        for path, content in contents.items()
    }


def implementation_from_solution(
    solution: Solution,
    files: dict[str, kernel.SourceFile],
    definition: Definition,
    operation: str,
    revision: str | None,
) -> kernel.ImplementationRevision:
    entry_file, *symbol = (solution.spec.entry_point or "").split("::")
    paths = [source.path for source in solution.sources]
    main = entry_file if entry_file in paths else next(iter(paths), None)
    machines = [kernels.hardware(name) for name in solution.spec.target_hardware or [] if name != "LOCAL"]
    return kernel.ImplementationRevision(
        project_revision=kernel.ProjectRevision(
            repository=f"https://huggingface.co/datasets/{DATASET}", commit=revision
        ),
        operation=kernel.OperationLink(spec_digest=operation),
        callable=kernel.EntryPoint(
            language=_language(solution.spec.language or "unknown"), path=main, symbol=next(iter(symbol), None) or None
        ),
        support=kernel.Support(
            hardware_architectures=sorted({machine.architecture for machine in machines}) or ["unknown"],
            products_tested=sorted({machine.product for machine in machines}),
            dtypes=definition.input_dtypes(),
        ),
        source=files.get(main or ""),
        licensing=kernel.Licensing(declared="Apache-2.0", concluded="Apache-2.0"),
    )


def protocol() -> kernel.BenchmarkProtocol:
    return kernel.BenchmarkProtocol(
        harness=kernel.Harness(name=SOURCE, repository="https://github.com/flashinfer-ai/flashinfer-bench"),
        measurement=kernel.Method(primary_statistic="mean"),
        correctness=kernel.Correctness(
            reference="definition reference implementation", comparator="flashinfer_bench_eval"
        ),
        comparability=kernel.Comparability(family="flashinfer_bench_trace"),
    )


def environment_from_trace(environment: Environment) -> kernel.ExecutionEnvironment:
    libraries = dict(environment.libs or {})
    cuda, torch = libraries.pop("cuda", None), libraries.pop("torch", None)
    software = kernel.Software(
        cuda_toolkit=cuda or None,
        framework=kernel.Framework(name="pytorch", version=torch) if torch else None,
        libraries={_language(name): version for name, version in libraries.items()} or None,
    )
    return kernel.ExecutionEnvironment(hardware=kernels.hardware(environment.hardware), software=software)


def metrics_of(evaluation: Evaluation) -> Json:
    timed = evaluation.performance
    if timed is None:
        return {}
    return present(
        latency_ms=timed.latency_ms,
        reference_latency_ms=timed.reference_latency_ms,
        speedup_factor=timed.speedup_factor,
    )


def _correctness(errors: Errors) -> kernel.Correctness:
    return kernel.Correctness(
        comparator=CORRECTNESS.comparator,
        maximum_absolute_error=errors.max_absolute_error,
        maximum_relative_error=errors.max_relative_error,
    )


def run_from_evaluation(
    evaluation: Evaluation, benchmark: str, *, implementation: str, workload: str, protocol: str, environment: str
) -> kernel.BenchmarkRun:
    errors, timed = evaluation.correctness, evaluation.performance
    log = sha256(evaluation.log.encode()) if evaluation.log else None
    return kernel.BenchmarkRun(
        implementation_digest=implementation,
        workload_digest=workload,
        protocol_digest=protocol,
        environment_digest=environment,
        status=cast(kernel.Status, evaluation.status.lower()),
        correctness=_correctness(errors) if errors else None,
        timing=kernel.Timing(latency_ns=kernel.Latency(mean=kernels.nanoseconds(timed.latency_ms))) if timed else None,
        source_native=SourceNative(source=SOURCE, benchmark=benchmark, metrics=metrics_of(evaluation) or None),
        evidence=kernel.Evidence(logs=kernel.Artifact(uri=f"kernelindex:artifact/{log}", digest=log)) if log else None,
        observed_at=instant(evaluation.timestamp),  # the harness writes local time with no zone; UTC is assumed
    )
