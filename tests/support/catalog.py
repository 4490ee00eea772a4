"""A made-up export in the shape of KernelIndex's."""

import hashlib
import json

import zstandard

from manifests.references import references

_TABLES = {
    "OperationSpec": ("operations", "semanticDigest"),
    "WorkloadSuite": ("workloads", "workloadDigest"),
    "WorkloadCase": ("workloads", "workloadDigest"),
    "ImplementationRevision": ("implementations", "implementationDigest"),
    "ModelRevision": ("model_revisions", "modelDigest"),
    "ServingStackRevision": ("serving_stack_revisions", "stackDigest"),
    "ServingConfiguration": ("serving_configurations", "configurationDigest"),
    "ServingWorkload": ("serving_workloads", "workloadDigest"),
}
_COLUMNS = {
    "operationSpec": "operationId",
    "spec": "operationId",
    "workload": "workloadId",
    "implementation": "implementationId",
    "model": "modelRevisionId",
    "configuration": "configurationId",
    "stack": "stackRevisionId",
}


def _row(digest, document):
    links = references(json.dumps(document["spec"], separators=(",", ":")).encode())
    return {"id": digest[-12:], **{_COLUMNS[part]: links[part][-12:] for part in _COLUMNS.keys() & links}}


def catalog_of(tool):
    """Build the lines of an export that republishes a store's records."""
    policy = {"attribution": "Made-up Credit", "license": "CC0-1.0"}
    lines = [("sources", {"id": "s", "slug": tool.source, "name": "Made-up", "policy": policy})]
    lines += [("projects", {"id": "p", "name": "Made-up Project"}), ("a_new_table", {"no": "id"})]
    for line in map(json.loads, tool("export", "--manifests").out.splitlines()):
        digest, document = line["digest"], line["manifest"]
        if table := _TABLES.get(document["kind"]):
            row = {table[1]: digest, "manifest": document, "name": document["metadata"].get("title"), "projectId": "p"}
            lines.append((table[0], _row(digest, document) | row))
    for record in tool.records().values():
        run = record["manifest"]["run"]
        row = _row(record["digest"], run) | {"sourceId": "s", "runDigest": record["digest"], "retractedAt": None}
        if run["kind"] == "ServingRun":
            lines.append(("serving_runs", row | {"manifest": run}))
        else:
            row |= {"comparisonKey": record["comparison_key"], "hardwareModel": f"NVIDIA {record['gpu']}"}
            row |= {"manifest": record["manifest"], "primaryValue": record["value"], "primaryUnit": record["unit"]}
            lines.append(("benchmark_runs", row))
    return [{"table": table, "row": row} for table, row in lines]


def runs_in(lines):
    return [line["row"] for line in lines if line["table"].endswith("_runs")]


def export_files(lines, /, **pointer):
    packed = zstandard.compress(
        b"".join((n if isinstance(n, bytes) else json.dumps(n).encode()) + b"\n" for n in lines)
    )
    digest = hashlib.sha256(packed).hexdigest()
    name = f"catalog-{digest[:8]}.jsonl.zst"
    return {
        "registry/exports/latest.json": {"file": name, "sha256": digest, "lines": len(lines), **pointer},
        f"registry/exports/{name}": packed,
    }
