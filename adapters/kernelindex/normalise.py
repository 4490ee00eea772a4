"""Turning an excerpt of the export into records and benchmarks.

A run is a bad row if it, or anything that it refers to, is missing or has another digest than the stated one. A run
whose value is missing, is zero or less, or is not in `ns`, `s` or `bytes` is kept, but not ranked.
"""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from adapters.common.contract import Known, Normalised, Replies
from adapters.common.kernels import kebab, measured
from adapters.common.parsing import as_bytes
from adapters.common.scoring import present
from adapters.common.wire import RowGuard
from adapters.kernelindex import SOURCE, rows
from adapters.kernelindex.export import RUNS, parse_line
from manifests.board import Benchmark
from manifests.canonical import Json, Manifest, canonical, digest_of, sha256
from manifests.instants import instant
from manifests.record import Record
from manifests.references import referenced_digests
from manifests.source import Finding, Partition

_DIGEST_COLUMNS = {
    "operations": "semanticDigest",
    "workloads": "workloadDigest",
    "implementations": "implementationDigest",
    "model_revisions": "modelDigest",
    "serving_stack_revisions": "stackDigest",
    "serving_configurations": "configurationDigest",
    "serving_workloads": "workloadDigest",
}
_LOWER_WINS = ("ns", "s", "bytes")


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
    out.records = list(records.values())
    _part_namesakes(out, excerpt.operations, partition, known)
    ids = sorted({record.benchmark_id for record in out.records}) or [partition.id]
    out.benchmarks = [Benchmark(id_, partition.name) for id_ in ids]
    if partition.data["whole"]:
        out.remove_the_rest(known, "the catalog no longer has it")
    return out


def _part_namesakes(out: Normalised, operations: dict[str, str], partition: Partition, known: Known) -> None:
    """Give each operation its own benchmark id, where several share a name. `operations` has digests by record key.

    An operation keeps any id that it alone has had, even the bare name, so that a new namesake breaks no link.
    """
    holders: dict[str, set[str]] = defaultdict(set)
    for key, old in {**known.records, **known.later}.items():
        if key in operations:
            holders[old.benchmark_id].add(operations[key])
    ids = {min(digests): id_ for id_, digests in sorted(holders.items()) if len(digests) == 1}
    was_shared = any(old.benchmark_id != partition.id for old in known.records.values())
    if was_shared or len({operations.get(record.key) for record in out.records}) > 1:
        for digest in set(operations.values()) - ids.keys():
            label = out.manifests[digest].metadata.get("name") or partition.name
            ids[digest] = f"{kebab(str(label)) or 'operation'}-{digest[7:13]}"
    for record in out.records:
        record.benchmark_id = ids.get(operations.get(record.key, ""), partition.id)


def _why_unranked(run: rows.KernelRun) -> tuple[str, str] | None:
    """Return a finding's code and message if a run's primary measurement can't be ranked."""
    if run.value is None:
        return "unreadable-value", "a run passed but has no value, so it is not ranked"
    if run.unit not in _LOWER_WINS:
        return "unknown-unit", f"it is not known which way the unit {run.unit!r} wins, so its runs are not ranked"
    if run.value <= 0:
        return "impossible-score", "a run has a value of zero or less, so it is not ranked"
    return None


def _why_retracted(reason: Any) -> str:
    if isinstance(reason, dict) and isinstance(reason.get("reason"), str):
        reason = reason["reason"]
    if reason and not isinstance(reason, str):
        reason = canonical(reason).decode()
    return reason or "retracted by KernelIndex"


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
        self.operations: dict[str, str] = {}
        """The digest of each kernel run's operation, by the run's record key."""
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
        project = row.get("projectId")
        name = self.rows.get(("projects", project or ""), {}).get("name")
        if isinstance(name, str):
            return name
        if project is not None:
            self.out.report(
                "unreadable-value", "a project is missing or has no name, so its runs have no author", str(project)
            )
        return None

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
            record.state, record.reason = "removed", _why_retracted(run.retraction_reason)
        elif run.id in self.partition.data["superseded"]:
            record.state, record.reason = "removed", "superseded by another run in the catalog"
        self.out.keep(Manifest(manifest.kind, manifest.digest, manifest.body, {}))  # its record has the metadata
        return record

    def kernel_run(self, row: Json) -> Record:
        run = rows.KernelRun.model_validate(row)
        for part in ("protocol", "environment"):
            self._keep_setting(run.manifest[part])
        workload = self._row("workloads", run.workload)["manifest"]["spec"]
        axes = workload.get("axes") or {}
        record = self._record(
            run,
            run.manifest["run"],
            "runs",
            {"shape": " ".join(f"{name}={size}" for name, size in axes.items()) or None},
            comparison_key=run.comparison_key,
            value=run.value,
            unit=run.unit or "ns",
            higher_wins=False,
            author_name=self._author(self._row("implementations", run.implementation)),
            gpu=run.hardware,
            stack=rows.Harness.model_validate(run.manifest["protocol"]["spec"]["harness"]).version or "",
        )
        if "failed" not in record.flags and (problem := _why_unranked(run)):
            record.value = None
            self.out.add(Finding(*problem, record.key, as_bytes(row)))
        if (operation := workload.get("operationSpecDigest")) in self.out.manifests:
            self.operations[record.key] = operation
        return record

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
