"""`ingest audit`: the catalog's results that their own sources now contradict."""

from typing import TypedDict

from ingest.questions.answers import Provenance, closing_lines, scoring_in
from ingest.questions.catalogs import disagreement, twins_under
from ingest.questions.view import View
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount, count, joined
from store import ledger, records
from store.hints import hint


class AuditRow(TypedDict):
    """A catalog's run that its source contradicts. `why` is the twin's state, or `changed`."""

    key: str
    twin: str
    why: str
    reason: str | None
    benchmark: str
    value: float | None
    twin_value: float | None
    unit: str | None


class Audit(Provenance):
    """What `audit` prints. `compared` counts the runs that have a twin."""

    rows: list[AuditRow]
    compared: int


def audit(view: View) -> Audit:
    """The runs that a catalog still publishes, though their own source now says otherwise."""
    catalogs = [source for source in ledger.sources(view.store) if view.adapter(source).second_hand]
    rows: list[AuditRow] = []
    compared, partitions = 0, set()
    twins: dict[str, dict[str, str]] = {}
    for source in catalogs:
        for copy in records.stream(view.store, view.upto, source, active_only=False):
            record = copy.record
            partitions.add(copy.partition_id)
            if record.comparison_key not in twins:
                twins[record.comparison_key] = twins_under(view, record.comparison_key)
            if record.state != "active" or not (key := twins[record.comparison_key].get(record.key)):
                continue
            twin, compared = records.with_keys(view.store, [key], view.upto)[key], compared + 1
            if why := disagreement(view, copy, twin):
                rows.append(
                    {
                        "key": record.key,
                        "twin": key,
                        "why": why,
                        "reason": twin.reason,
                        "benchmark": twin.record.benchmark,
                        "value": record.value,
                        "twin_value": twin.record.value,
                        "unit": record.unit,
                    }
                )
    return {"rows": rows, "compared": compared, **view.provenance(catalogs, partitions)}


def audit_report(answer: Audit) -> list[Block]:
    lines: list[list[str]] = []
    for row in answer["rows"]:
        measure = scoring_in(answer, row["key"].partition("/")[0]).measure_in(row["unit"])
        values = [amount(measure, row["value"]), amount(measure, row["twin_value"])]
        why = joined(row["why"], row["reason"], by=": ")
        lines.append([row["key"], row["twin"], row["benchmark"], *values, why])
    if not answer["credit"]:
        return [Paragraph(f"There is no catalog to audit: load it with {hint('backfill --source kernelindex')}.")]
    summary = (
        f"{len(lines):,} of {count(answer['compared'], 'run')} that this store has also read first-hand now differ."
    )
    listed = [table(["Catalog's run", "Twin", "Benchmark", ">Catalog", ">Source", "Why"], lines)] if lines else []
    return [*listed, Paragraph(summary), *closing_lines(answer)]
