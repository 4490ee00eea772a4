"""The manifest kinds of a whole-system serving benchmark."""

from typing import Literal

from pydantic import PositiveInt

from manifests.canonical import digest_of
from manifests.kernel import Harness, ProjectRevision
from manifests.spec import Digest, Instant, Measurement, Name, Part, SourceNative, Spec


class Named(Part):
    name: Name


class ModelRevision(Spec):
    model: Name


class ServingStackRevision(Spec):
    project: Named
    revision: ProjectRevision
    api_protocol: Name


class ServingConfiguration(Spec):
    stack_digest: Digest
    dtype: str | None = None
    options: dict[str, str]


class Objective(Part):
    metric: Name
    statistic: Name
    operator: Literal["<="] = "<="
    value: int
    unit: Name


class ServingWorkload(Spec):
    dataset: Named
    streaming: bool
    load_generation: Literal["offline", "open_loop"]
    arrival: str | None = None
    slo: list[Objective] | None = None


class Topology(Part):
    accelerator_model: Name
    accelerator_vendor: str | None = None
    accelerators_per_node: PositiveInt
    node_count: PositiveInt


class ServingRun(Spec):
    model_digest: Digest
    configuration_digest: Digest
    workload_digest: Digest
    topology: Topology
    harness: Harness
    quality_policy: Name
    status: Literal["valid"] = "valid"
    measurements: list[Measurement]
    source_native: SourceNative
    caveats: list[str] | None = None
    observed_at: Instant

    def comparison_key(self) -> str:
        return digest_of(
            {
                "v": 1,
                "model": self.model_digest,
                "workload": self.workload_digest,
                "harness": self.harness.as_json(),
                "topology": self.topology.as_json(),
                "qualityPolicy": self.quality_policy,
            }
        )
