"""An MLPerf result as KernelIndex's serving manifests."""

import re

from adapters.common.contract import Normalised
from adapters.common.kernels import kebab
from adapters.common.mlperf_notice import SUBMITTER
from adapters.common.scoring import present
from adapters.mlperf_inference import SOURCE
from adapters.mlperf_inference.chips import VENDORS, count_chips
from adapters.mlperf_inference.rows import TASKS, ResultRow
from manifests import serving
from manifests.kernel import Harness, ProjectRevision
from manifests.record import Record
from manifests.spec import Measurement, SourceNative


def word(text: str) -> str:
    return re.sub(r"^[^a-z]+", "", re.sub(r"[^a-z0-9]+", "_", text.lower())).rstrip("_") or "unknown"


def _cut(text: str, length: int) -> str:
    """Shorten a text to a length in UTF-16 units, as KernelIndex's JavaScript does."""
    return text.encode("utf-16-le")[: 2 * length].decode("utf-16-le", errors="ignore")


def _workload(row: ResultRow) -> serving.ServingWorkload:
    task = TASKS[row.model]
    dataset = serving.Named(name=task.dataset)
    if row.scenario == "Offline":
        return serving.ServingWorkload(dataset=dataset, streaming=False, load_generation="offline")
    bounds = task.server if row.scenario == "Server" else task.interactive
    objectives = [
        serving.Objective(metric=metric, statistic="p99", value=bound, unit="ms")
        for metric, bound in zip(("ttft_ms", "tpot_ms"), bounds or (), strict=False)
    ]
    return serving.ServingWorkload(
        dataset=dataset, streaming=True, load_generation="open_loop", arrival="poisson", slo=objectives or None
    )


def _configuration(row: ResultRow, out: Normalised) -> serving.ServingConfiguration:
    stack = serving.ServingStackRevision(
        project=serving.Named(name=row.submitter + SUBMITTER),
        revision=ProjectRevision(version=_cut(row.software.strip(), 120)),
        api_protocol="loadgen_sut",
    ).seal(name=kebab(f"mlperf-{row.submitter}-stack"))
    options = present(system=row.system, software=row.software, availability=row.availability, notes=row.notes or None)
    return serving.ServingConfiguration(
        stack_digest=out.keep(stack),
        dtype=word(row.weight_data_types) if row.weight_data_types else None,
        options={name: _cut(text, 500) for name, text in options.items()},
    )


def _topology(row: ResultRow) -> serving.Topology:
    accelerator = re.sub(r"\(x[0-9]+\)\s*$", "", row.accelerator).strip()
    first_word = "".join(accelerator.lower().split()[:1])
    return serving.Topology(
        accelerator_model=accelerator,
        accelerator_vendor=first_word if first_word in VENDORS else None,
        accelerators_per_node=row.per_node,
        node_count=row.nodes,
    )


def record_from_row(row: ResultRow, round_name: str, date: str, out: Normalised) -> Record:
    task, scenario, entry = TASKS[row.model], word(row.scenario), f"{round_name}/{row.id}"
    model = serving.ModelRevision(model=f"{task.model} (MLPerf reference)").seal(name=kebab(task.model))
    run = serving.ServingRun(
        model_digest=out.keep(model),
        configuration_digest=out.keep(
            _configuration(row, out).seal(name=kebab(f"mlperf-{row.submitter}-{row.system}"))
        ),
        workload_digest=out.keep(_workload(row).seal(name=kebab(f"mlperf-{task.model}-{scenario}"))),
        topology=_topology(row),
        harness=Harness(name="mlperf_loadgen", version=round_name),
        quality_policy="mlperf_closed_99_9" if row.model == "llama2-70b-99.9" else "mlperf_closed_99",
        measurements=[
            Measurement(metric="output_token_throughput_tps", unit="tokens_s", statistic="reported", value=row.result)
        ],
        source_native=SourceNative(
            source=SOURCE,
            benchmark=row.model,
            scenario=scenario,
            division="closed",
            category="datacenter",
            external_id=entry,
            metrics={"performance_result": row.result, "performance_units": row.units},
        ),
        caveats=None if row.availability == "available" else [f"Availability: {row.availability}"],
        observed_at=date,
    )
    name = f"{entry}/{row.model}/{scenario}"  # an ID names a system, not a result
    metadata = {"name": kebab(f"mlperf-{name}"), "title": f"{row.system} · {row.model} · {row.scenario}"}
    flags = ["inferred"] if row.inferred else []
    if row.availability not in ("available", ""):
        flags.append(row.availability)
    return Record(
        key=f"{SOURCE}/{name}",
        external_id=entry,
        benchmark=row.model,
        benchmark_id=row.model,
        digest=out.keep(run.seal()),
        comparison_key=run.comparison_key(),
        observed_at=date,
        value=row.result,
        author_name=row.submitter,
        gpu=run.topology.accelerator_model,
        stack=round_name,
        fields=row.model_dump(by_alias=True, exclude_none=True, include=_DIFFED)
        | {"Chips": count_chips(row.accelerator, row.per_node, row.nodes)},
        metadata={**metadata, "labels": {"inferred": "true"}} if row.inferred else metadata,
        flags=flags,
        details=present(system=row.system, scenario=row.scenario, accuracy=row.accuracy, link=row.link),
    )


_DIFFED = {
    *("id", "result", "submitter", "system", "scenario", "accelerator", "per_node", "nodes", "availability"),
    *("software", "notes", "weight_data_types"),
}
