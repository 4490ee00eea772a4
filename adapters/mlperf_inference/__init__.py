"""MLCommons' MLPerf Inference: closed datacenter results of language models. A partition is one round."""

from collections.abc import Sequence

from adapters.contract import Adapter
from adapters.mlperf_inference.mapping import SOURCE
from adapters.mlperf_inference.normalise import normalise
from adapters.mlperf_inference.rounds import MlperfOptions, fetch, partitions
from adapters.mlperf_notice import Quoted, footnote
from adapters.scoring import Metric, Scoring
from manifests.record import Record


def _footnote(records: Sequence[Record], retrieved: str) -> str:
    ours = (record for record in records if record.key.startswith(f"{SOURCE}/"))
    return footnote((Quoted(r.stack, r.benchmark, r.fields["Scenario"], r.fields["ID"]) for r in ours), retrieved)


def _group(record: Record) -> str:
    fields = record.fields
    return f"{record.stack} {fields['Scenario']} · {fields['Nodes']} × {fields['a#']} {record.gpu}"


_THROUGHPUT = Metric("Performance_Result", "Throughput", "tokens/s", 2, higher_wins=True)

ADAPTER = Adapter(
    name=SOURCE,
    title="MLPerf Inference",
    base_url="https://raw.githubusercontent.com/mlcommons",
    homepage="https://github.com/mlcommons",
    credit="MLCommons, MLPerf® Inference",
    terms="The files are under Apache-2.0. Quoting results falls under MLCommons' Results Messaging Guidelines.",
    checked="532 digests of v5.1 and v6.0 equal KernelIndex's, and their pages agree. Never run against the live host.",
    rate=4,
    reads_folders=True,
    options=MlperfOptions,
    scoring=Scoring(
        measure=_THROUGHPUT,
        columns=(_THROUGHPUT, Metric("System", "System"), Metric("ID", "Entry")),
        explanation="Whole-system throughput, where higher is better. Results compare only when the model, scenario, "
        "round, accelerators and accuracy target are all the same.",
        summarise=lambda fields: f"{fields['Scenario']} · {fields['System']}",
        group=_group,
        footnote=_footnote,
    ),
    page=lambda record: record.details.get("link"),
    partitions=partitions,
    fetch=fetch,
    normalise=normalise,
)
