"""Turning one benchmark's excerpt of the export into records."""

from contextlib import suppress
from typing import Any

from adapters.common.contract import Known, Normalised, Replies
from adapters.common.kernels import measured
from adapters.common.scoring import present
from adapters.common.wire import RowGuard
from adapters.kernelindex import SOURCE, rows
from adapters.kernelindex.export import RUNS, parse_line
from manifests.board import Benchmark
from manifests.canonical import Json, Manifest, canonical, digest_of, sha256
from manifests.instants import instant
from manifests.record import Record
from manifests.references import referenced_digests
from manifests.source import Partition

_DIGEST_COLUMNS = {
    "operations": "semanticDigest",
    "workloads": "workloadDigest",
    "implementations": "implementationDigest",
    "model_revisions": "modelDigest",
    "serving_stack_revisions": "stackDigest",
    "serving_configurations": "configurationDigest",
    "serving_workloads": "workloadDigest",
}


def normalise(partition: Partition, replies: Replies, known: Known) -> Normalised:
    out, (reply,) = Normalised(), replies.values()
    excerpt = _Excerpt(partition, out)
    records: dict[str, Record] = {}
    for line in reply.body.split(b"\n"):
        with RowGuard(out, reply.path, line):
            table, row = parse_line(line)
            if table not in RUNS:
                excerpt.add(table, row)
                continue
            record = excerpt.kernel_run(row) if table == "benchmark_runs" else excerpt.serving_run(row)
            record.reply = reply.path
            if record.key not in records or record.state == "active":  # one run may have been published twice
                records[record.key] = record
    out.records, out.benchmarks = list(records.values()), [Benchmark(partition.id, partition.name)]
    if partition.data["whole"]:
        out.remove_the_rest(known, "the catalog no longer has it")
    return out


def _sealed(document: Json) -> Manifest:
    body = canonical({part: document[part] for part in ("apiVersion", "kind", "spec")})
    metadata = document.get("metadata") or {}
    if not (isinstance(document["kind"], str) and isinstance(document["spec"], dict) and isinstance(metadata, dict)):
        raise ValueError("manifest: it is not a manifest")
    return Manifest(document["kind"], sha256(body), body, metadata)


class _Excerpt:
    """The rows of an excerpt that have been read so far. Each row comes after those that it refers to."""

    def __init__(self, partition: Partition, out: Normalised) -> None:
        self.partition, self.out = partition, out
        self.rows: dict[tuple[str, str], Json] = {}
        self._settings: list[Json] = []

    def add(self, table: str, row: Json) -> None:
        """Remember a row and store its manifest. An invalid manifest is left out, so runs that use it are bad rows."""
        self.rows[table, row["id"]] = row
        if table in _DIGEST_COLUMNS:
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                self.out.keep(self._checked(row["manifest"], row[_DIGEST_COLUMNS[table]]))

    def _checked(self, document: Json, stated: str) -> Manifest:
        manifest = _sealed(document)
        if manifest.digest != stated:
            raise ValueError("its manifest does not have the stated digest")
        if not self.out.manifests.keys() >= referenced_digests(manifest.body):
            raise ValueError("a manifest that it refers to is missing, or does not have the stated digest")
        return manifest

    def _keep_setting(self, document: Json) -> None:
        """Store a protocol or environment. Runs repeat these, and comparing is quicker than hashing."""
        if document not in self._settings:
            self.out.keep(self._checked(document, _sealed(document).digest))
            self._settings = [document, *self._settings[:7]]

    def _row(self, table: str, id_: Any) -> Json:
        if (table, id_) not in self.rows:
            raise ValueError(f"it refers to a row of {table} that the export lacks")
        return self.rows[table, id_]

    def _author(self, row: Json) -> str | None:
        name = self.rows.get(("projects", row.get("projectId", "")), {}).get("name")
        return name if isinstance(name, str) else None

    def _record(self, run: rows.Run, document: Json, page: str, details: Json, **facts: Any) -> Record:
        manifest, spec = self._checked(document, run.digest), rows.RunSpec.model_validate(document["spec"])
        source = rows.Source.model_validate(self._row("sources", run.source))
        policy, external_id = source.policy or rows.Policy(), spec.native.external_id
        categories = [text.removeprefix("Availability: ") for text in spec.caveats or () if "Availability: " in text]
        aliases = [run.id] if external_id else []
        if external_id and external_id.isdigit():
            aliases.append(f"submission/{external_id}")
        flags = ["from-kernelindex"]
        if spec.status not in ("passed", "valid"):
            flags.append("failed")
        record = Record(
            key=f"{SOURCE}/{source.slug}/{run.digest[7:23]}",
            external_id=external_id or run.id,
            aliases=aliases,
            benchmark=self.partition.name,
            benchmark_id=self.partition.id,
            digest=run.digest,
            observed_at=instant(spec.observed_at),
            fields=measured(spec.native.metrics or {}),
            metadata=manifest.metadata,
            flags=flags + categories,
            details=present(
                credit=policy.attribution or source.name,
                licence=policy.license,
                page=f"https://kernelindex.com/{page}/{run.id}",
                scenario=spec.native.scenario,
                **details,
            ),
            **facts,
        )
        if "failed" in record.flags:
            record.value = None
        if run.retracted_at:
            reason = run.retraction_reason
            in_words = reason if isinstance(reason, str) else reason and canonical(reason).decode()
            record.state, record.reason = "removed", in_words or "retracted by KernelIndex"
        elif run.id in self.partition.data["superseded"]:
            record.state, record.reason = "removed", "superseded by another run in the catalog"
        self.out.keep(Manifest(manifest.kind, manifest.digest, manifest.body, {}))  # its record has the metadata
        return record

    def kernel_run(self, row: Json) -> Record:
        run = rows.KernelRun.model_validate(row)
        for part in ("protocol", "environment"):
            self._keep_setting(run.manifest[part])
        axes = self._row("workloads", run.workload)["manifest"]["spec"].get("axes") or {}
        return self._record(
            run,
            run.manifest["run"],
            "runs",
            {"shape": " ".join(f"{name}={size}" for name, size in axes.items()) or None},
            comparison_key=run.comparison_key,
            value=run.value if run.unit else None,
            unit=run.unit or "ns",
            higher_wins=False,
            author_name=self._author(self._row("implementations", run.implementation)),
            gpu=run.hardware,
            stack=rows.Harness.model_validate(run.manifest["protocol"]["spec"]["harness"]).version or "",
        )

    def serving_run(self, row: Json) -> Record:
        run = rows.ServingRun.model_validate(row)
        stated = run.manifest["spec"]
        spec = rows.ServingSpec.model_validate(stated)
        configuration = self._row("serving_configurations", run.configuration)
        compared = {name: stated[name] for name in ("harness", "topology", "qualityPolicy")}
        topology, measurement = spec.topology, spec.measurements[0]
        return self._record(
            run,
            run.manifest,
            "serving-runs",
            {"machines": f"{topology.nodes} × {topology.per_node}" if topology.nodes and topology.per_node else None},
            comparison_key=digest_of(
                {"v": 1, "model": stated["modelDigest"], "workload": stated["workloadDigest"], **compared}
            ),
            value=measurement.value,
            unit=measurement.unit.replace("_", "/"),
            higher_wins=True,
            author_name=self._author(self._row("serving_stack_revisions", configuration["stackRevisionId"])),
            gpu=topology.accelerator,
            stack=spec.harness.version or "",
        )
