"""The manifest kinds of a kernel benchmark."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from manifests.canonical import Json, digest_of
from manifests.spec import Digest, Instant, Measurement, Name, Part, SourceNative, Spec

Status = Literal[
    "passed", "incorrect_shape", "incorrect_numerical", "incorrect_dtype", "runtime_error", "compile_error", "timeout"
]


class Axis(Part):
    role: Literal["variable", "constant", "derived"]
    type: Literal["integer"] = "integer"
    value: int | None = None
    expression: str | None = None


class TensorData(Part):
    generator: Name


class Tensor(Part):
    shape: list[int | str]
    dtype: Name
    data: TensorData | None = None


class Scalar(Part):
    dtype: Name
    value: int | float | None = None


class Argument(Part):
    name: Name
    tensor: Tensor | None = None
    scalar: Scalar | None = None


class Semantics(Part):
    expression: str | None = None
    mutation: str = "none"
    determinism: str = "unspecified"


class Artifact(Part):
    uri: Name
    digest: Digest


class Reference(Part):
    language: Name
    artifact: Artifact | None = None


class OperationSpec(Spec):
    family: Name
    axes: dict[str, Axis]
    inputs: list[Argument]
    outputs: list[Argument]
    semantics: Semantics
    reference: Reference | None = None


class Correctness(Part):
    comparator: Name
    description: str | None = None
    reference: str | None = None
    maximum_absolute_error: float | None = None
    maximum_relative_error: float | None = None


class SuiteCase(Part):
    external_id: Name
    axes: dict[str, int]


class Aggregation(Part):
    metric: Name
    statistic: Name


class WorkloadSuite(Spec):
    operation_spec_digest: Digest
    cases: list[SuiteCase]
    correctness: Correctness
    aggregation: Aggregation


class WorkloadCase(Spec):
    operation_spec_digest: Digest
    axes: dict[str, int]
    scalars: dict[str, Scalar] | None = None
    tensors: dict[str, Tensor]
    correctness: Correctness


class ProjectRevision(Part):
    version: str | None = None
    repository: str | None = None
    commit: str | None = None


class OperationLink(Part):
    spec_digest: Digest


class EntryPoint(Part):
    language: Name
    path: str | None = None
    symbol: str | None = None
    interface: str | None = None


class Support(Part):
    hardware_architectures: list[str]
    products_tested: list[str] | None = None
    dtypes: list[str]


class SourceFile(Part):
    content_digest: Digest
    file_name: Name
    size_bytes: int


class Licensing(Part):
    declared: str | None = None
    concluded: str | None = None


class Install(Part):
    kind: Name
    package: Name


class BuildVariant(Part):
    name: Name
    install: Install


class ImplementationRevision(Spec):
    project_revision: ProjectRevision
    operation: OperationLink
    callable: EntryPoint
    support: Support
    source: SourceFile | None = None
    licensing: Licensing
    build_variants: list[BuildVariant] | None = None


class Harness(Part):
    name: Name
    version: str | None = None
    repository: str | None = None


class Method(Part):
    timer: Name = "harness_reported"
    primary_statistic: Name


class Comparability(Part):
    family: Name
    notes: str | None = None


class BenchmarkProtocol(Spec):
    harness: Harness
    measurement: Method
    correctness: Correctness | None = None
    comparability: Comparability | None = None


class Hardware(Part):
    vendor: Name
    product: Name
    architecture: Name
    form_factor: str | None = None


class Framework(Part):
    name: Name
    version: Name


class Software(Part):
    cuda_toolkit: str | None = None
    framework: Framework | None = None
    libraries: dict[str, str] | None = None


class ExecutionEnvironment(Spec):
    hardware: Hardware
    software: Software


Nanoseconds = Annotated[int, Field(ge=0)]


class Latency(Part):
    mean: Nanoseconds | None = None
    median: Nanoseconds | None = None
    minimum: Nanoseconds | None = None
    maximum: Nanoseconds | None = None
    confidence95: Annotated[list[Nanoseconds], Field(min_length=2, max_length=2)] | None = None


class Timing(Part):
    primary_statistic: Literal["mean", "median"] = "mean"
    samples: Annotated[int, Field(gt=0)] | None = None
    latency_ns: Latency

    @model_validator(mode="after")
    def _has_its_statistic(self) -> Self:
        if getattr(self.latency_ns, self.primary_statistic) is None:
            raise ValueError(f"the timing lacks its {self.primary_statistic}")
        return self


class Evidence(Part):
    logs: Artifact


class BenchmarkRun(Spec):
    implementation_digest: Digest
    workload_digest: Digest
    protocol_digest: Digest
    environment_digest: Digest
    status: Status
    correctness: Correctness | None = None
    timing: Timing | None = None
    measurements: list[Measurement] | None = None
    source_native: SourceNative
    evidence: Evidence | None = None
    observed_at: Instant


def comparison_key(
    *,
    operation: str,
    workload: str,
    protocol: str,
    environment: str,
    correctness: Correctness | Json,
    metric: str = "latency:mean:ns",
) -> str:
    """Compute the key that comparable kernel runs share, from four digests and the workload's correctness rule."""
    return digest_of(
        {
            "v": 1,
            "operation": operation,
            "workload": workload,
            "protocol": protocol,
            "environment": environment,
            "correctness": digest_of(
                {"correctness": correctness.as_json() if isinstance(correctness, Part) else correctness}
            ),
            "metric": metric,
        }
    )
