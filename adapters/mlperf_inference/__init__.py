"""MLCommons' MLPerf Inference: closed datacenter results of language models. A partition is one round."""

from collections.abc import Sequence

from adapters.common.contract import Adapter, Evidence
from adapters.common.flags import NOT_IN_KERNELINDEX, Flag
from adapters.common.mlperf_notice import AVAILABILITY, Quoted, footnote
from adapters.common.scoring import Metric, Scoring
from adapters.mlperf_inference.chips import count_chips
from manifests.canonical import Json
from manifests.record import Record

SOURCE = "mlperf-inference"


def _footnote(records: Sequence[Record], retrieved: str) -> str:
    ours = (record for record in records if record.key.startswith(f"{SOURCE}/"))
    return footnote(
        (Quoted(r.stack, r.benchmark, r.fields["Scenario"], r.external_id.partition("/")[2]) for r in ours), retrieved
    )


def _summarise(fields: Json) -> str:
    chips = f" · {fields['Chips']} chips" if "Chips" in fields else ""
    return f"{fields['Scenario']} · {fields['System']}{chips}"


def _group(record: Record) -> str:
    fields = record.fields
    return f"{record.stack} {fields['Scenario']} · {fields['Nodes']} × {fields['a#']} {record.gpu}"


def _facts(record: Record, evidence: Evidence) -> Json:
    """Give the true number of accelerators, which the manifest overstates where the last node is not full."""
    fields = record.fields  # an earlier release's `Chips` can be wrong for a system of several models
    return {"gpu_count": count_chips(fields["Accelerator"], fields["a#"], fields["Nodes"])}


_FLAGS = {
    **AVAILABILITY,
    "inferred": Flag("MLCommons' file marks it as inferred, and does not say how."),
    "unit-mislabelled": Flag(
        "MLCommons' file gives its unit as Queries/s, but the figure is in tokens a second.", is_warning=True
    ),
    "not-in-kernelindex": NOT_IN_KERNELINDEX,
}
_THROUGHPUT = Metric("Performance_Result", "Throughput", "tokens/s", 2, higher_wins=True)

ADAPTER = Adapter(
    name=SOURCE,
    title="MLPerf® Inference",
    base_url="https://raw.githubusercontent.com/mlcommons",
    homepage="https://github.com/mlcommons",
    credit="MLCommons, MLPerf® Inference",
    terms="The files are under Apache-2.0. Quoting results falls under MLCommons' Results Messaging Guidelines.",
    checked="532 digests of v5.1 and v6.0 equal KernelIndex's, and their pages agree. Of v6.1, for which KernelIndex "
    "has no digests, 24 rows were read. Never run against the live host.",
    rate=4,
    reads_folders=True,
    options=f"{__name__}.rounds:MlperfOptions",
    scoring=Scoring(
        measure=_THROUGHPUT,
        columns=(_THROUGHPUT, Metric("System", "System"), Metric("Chips", "Chips", "chips", 0), Metric("ID", "Entry")),
        explanation="Whole-system throughput, where higher is better. Results compare only when the model, scenario, "
        "round, accelerators and accuracy target are all the same.",
        people="submitter",
        versions="round",
        summarise=_summarise,
        group=_group,
        footnote=_footnote,
    ),
    page=lambda record: record.details.get("link"),
    flags=_FLAGS,
    facts=_facts,
    facts_version=2,
    partitions=f"{__name__}.rounds:partitions",
    fetch=f"{__name__}.rounds:fetch",
    normalise=f"{__name__}.normalise:normalise",
)
