"""`ingest audit`: the catalog's results that their own sources now contradict."""

from typing import TypedDict

from ingest.questions.answers import Provenance, closing_lines, scoring_in
from ingest.questions.copies import disagreement
from ingest.questions.results import Result
from ingest.questions.view import View
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, count, joined
from manifests.record import Record
from store import records
from store.hints import hint
from store.versions import Version


class AuditRow(TypedDict):
    """A catalog's copy that its source contradicts. `twin` is the original, and `why` is its state or `changed`."""

    key: str
    twin: str
    why: str
    reason: str | None
    benchmark: str
    value: float | None
    twin_value: float | None
    unit: str | None


class Audit(Provenance):
    """What `audit` prints. `compared` counts the copies whose originals are in the store."""

    rows: list[AuditRow]
    compared: int


def _row(copy: Record, twin: Version, why: str) -> AuditRow:
    return {
        "key": copy.key,
        "twin": twin.record.key,
        "why": why,
        "reason": twin.reason,
        "benchmark": twin.record.benchmark,
        "value": copy.value,
        "twin_value": twin.record.value,
        "unit": copy.unit,
    }


def audit(view: View) -> Audit:
    """List the results that a catalog still publishes, though their own source now contradicts them."""
    catalogs = list(filter(view.is_catalog, view.sources))
    rows: list[AuditRow] = []
    compared, partitions, listed = 0, set(), []
    for source in catalogs:
        for copy in records.stream(view.store, view.upto, source, active_only=False):
            record = copy.record
            partitions.add(copy.partition_id)
            if record.state == "active" and (original := Result(view, copy).original()):
                compared += 1
                if why := disagreement(view, copy, original.version):
                    rows.append(_row(record, original.version, why))
                    listed.append(record)
    provenance = view.provenance(catalogs, partitions, listed)
    provenance["catalogs"] = view.catalog_ages(catalogs, partitions, ())  # all of it was audited, not only the rows
    return {"rows": rows, "compared": compared, **provenance}


def audit_report(answer: Audit) -> list[Block]:
    lines: list[list[str]] = []
    for row in answer["rows"]:
        measure = scoring_in(answer, row["key"].partition("/")[0]).measure_in(row["unit"])
        values = [amount(measure, row["value"]), amount(measure, row["twin_value"])]
        why = joined(row["why"], row["reason"], by=": ")
        lines.append([row["key"], row["twin"], row["benchmark"], *values, why])
    if not answer["credit"]:
        return [Paragraph(f"There is no catalog to audit: {hint('sources')} lists those that can be loaded.")]
    compared = count(answer["compared"], "result")
    summary = f"Compared {compared} of the catalog with their own source: {len(lines):,} now differ."
    listed = [table(["Catalog's copy", "Original", "Benchmark", ">Catalog", ">Source", "Why"], lines)] if lines else []
    return [*listed, Paragraph(summary), *closing_lines(answer)]
