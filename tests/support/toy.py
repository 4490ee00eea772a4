"""A made-up file-based source, installed as an outside adapter would be."""

import json
import shutil
from unittest import mock

import ingest
from adapters.common import registry
from ingest import kernel
from tests.support.tool import Tool


def normalise(partition, replies, known):
    out, correctness = ingest.Normalised(), kernel.Correctness(comparator="exact")
    spec = kernel.OperationSpec(family="gemm", axes={}, inputs=[], outputs=[], semantics=kernel.Semantics())
    operation = out.keep(spec.seal(name="gemm"))
    for number, team, value, *unit in ingest.json_of(replies[partition.id]):
        parts = {
            "workload": kernel.WorkloadCase(
                operation_spec_digest=operation, axes={}, tensors={}, correctness=correctness
            ),
            "protocol": kernel.BenchmarkProtocol(
                harness=kernel.Harness(name=" ".join(["toy", *unit])),
                measurement=kernel.Method(primary_statistic="mean"),
            ),
            "environment": kernel.ExecutionEnvironment(
                hardware=kernel.Hardware(vendor="toy", product="T1", architecture="t1"), software=kernel.Software()
            ),
        }
        digests = {name: out.keep(part.seal(name="toy")) for name, part in parts.items()}
        implementation = kernel.ImplementationRevision(
            project_revision=kernel.ProjectRevision(version=str(number)),
            operation=kernel.OperationLink(spec_digest=operation),
            callable=kernel.EntryPoint(language="unknown"),
            support=kernel.Support(hardware_architectures=["t1"], products_tested=["T1"], dtypes=[]),
            licensing=kernel.Licensing(),
        )
        run = kernel.BenchmarkRun(
            implementation_digest=out.keep(implementation.seal(name=str(number))),
            **{f"{name}_digest": digest for name, digest in digests.items()},
            status="passed",
            source_native=ingest.SourceNative(source="toy", benchmark="gemm", metrics={"value": value}),
            observed_at="2026-05-01T00:00:00.000Z",
        )
        out.records.append(
            ingest.Record(
                key=f"toy/{number}",
                external_id=str(number),
                benchmark="gemm",
                benchmark_id="gemm",
                digest=out.keep(run.seal()),
                comparison_key=kernel.comparison_key(operation=operation, correctness=correctness, **digests),
                observed_at=run.observed_at,
                value=value,
                unit=next(iter(unit), None),
                author_name=team,
                fields={"value": value},
                reply=partition.id,
            )
        )
    return out


ADAPTER = ingest.Adapter(
    name="toy",
    title="A made-up board",
    base_url="",
    credit="Made-up Credit",
    terms="None",
    reads_folders=True,
    scoring=ingest.Scoring(measure=ingest.Metric("value", "Throughput", "TFLOPS", higher_wins=True)),
    partitions=lambda get: ingest.Listing(partitions=[ingest.Partition(path, path) for path in get.files("boards")]),
    fetch=lambda get, partition: get(partition.id),
    normalise=normalise,
)


class Toy:
    def __init__(self, parent):
        self.folder, self.tool = parent / "toy", Tool(parent / "toy.db", source="toy")
        self._installed = mock.patch.dict(registry.outside().adapters, toy=ADAPTER)

    def __enter__(self):
        self._installed.start()
        return self

    def __exit__(self, *_):
        self._installed.stop()

    def uninstall(self):
        del registry.outside().adapters["toy"]

    def write(self, files):
        """Write the boards. `files` maps each name to rows of (id, team, value) or (id, team, value, unit)."""
        shutil.rmtree(self.folder / "boards", ignore_errors=True)
        (self.folder / "boards").mkdir(parents=True)
        for name, rows in files.items():
            (self.folder / "boards" / f"{name}.json").write_text(json.dumps(rows))

    def read(self, files, expect=0):
        self.write(files)
        return self.tool.json("backfill", "--source", "toy", "--from", self.folder, expect=expect)
