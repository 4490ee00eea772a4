"""Models of the export's columns that are used. Other columns are ignored, and manifests are stored unchanged."""

from typing import Annotated, Any

from pydantic import Field

from adapters.common.wire import Label, Positive, Wire
from manifests.spec import Digest


class Policy(Wire):
    attribution: str | None = None
    license: str | None = None


class Source(Wire):
    slug: Annotated[str, Field(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*$")]
    name: Label
    policy: Policy | None = None


class Native(Wire):
    external_id: str | None = Field(None, alias="externalId")
    scenario: str | None = None
    metrics: dict[str, Any] | None = None


class RunSpec(Wire):
    status: Label
    observed_at: str = Field(alias="observedAt")
    native: Native = Field(default_factory=Native, alias="sourceNative")
    caveats: list[str] | None = None


class Run(Wire):
    id: Label
    digest: Digest = Field(alias="runDigest")
    manifest: dict[str, Any]
    source: str = Field(alias="sourceId")
    workload: str = Field(alias="workloadId")
    retracted_at: str | None = Field(alias="retractedAt")  # no default: a renamed column must not restore a run
    retraction_reason: Any = Field(None, alias="retractionReason")


class KernelRun(Run):
    implementation: str = Field(alias="implementationId")
    comparison_key: Digest = Field(alias="comparisonKey")
    hardware: Label = Field(alias="hardwareModel")
    value: float | None = Field(alias="primaryValue")
    unit: Label | None = Field(alias="primaryUnit")


class ServingRun(Run):
    configuration: str = Field(alias="configurationId")


class Harness(Wire):
    version: str | None = None


class Topology(Wire):
    accelerator: Label = Field(alias="acceleratorModel")
    per_node: int | None = Field(None, alias="acceleratorsPerNode")
    nodes: int | None = Field(None, alias="nodeCount")


class Measurement(Wire):
    value: Positive
    unit: Label


class ServingSpec(Wire):
    harness: Harness
    topology: Topology
    measurements: Annotated[list[Measurement], Field(min_length=1)]
