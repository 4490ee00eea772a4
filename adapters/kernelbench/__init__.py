"""Stanford's KernelBench: how long PyTorch takes on its problems. A partition is one file of timings."""

from pathlib import Path

from adapters.common.contract import Adapter, Evidence
from adapters.common.flags import NOT_IN_KERNELINDEX, Flag
from adapters.common.scoring import Metric, Scoring
from manifests.canonical import Json
from manifests.record import Record

SOURCE = "kernelbench"
HOME = "https://github.com/ScalingIntelligence/KernelBench"


def _facts(record: Record, evidence: Evidence) -> Json:
    """Give the mode, and the module's address unless the module is not the one that upstream has there."""
    url = None if "other_module" in record.details else record.details.get("module")
    return {"implementation": record.author_name, "code_url": url}


def _remarks(record: Record) -> list[str]:
    other = "Its module is not the pinned commit's, so its shapes are unknown, and its page may show other code."
    return [other] if "other_module" in record.details else []


def _settings(record: Record) -> Json:
    other = record.details.get("other_module")
    return {"another_module": f"sha256:{other['sha256'][:8]}"} if other else {}


def _group(record: Record) -> str:
    return " · ".join([record.gpu, *(f"{name}={value}" for name, value in _settings(record).items())])


ADAPTER = Adapter(
    name=SOURCE,
    title="KernelBench",
    version="2",
    base_url="https://raw.githubusercontent.com/ScalingIntelligence/KernelBench",
    homepage=HOME,
    credit="KernelBench, Scaling Intelligence Lab, Stanford University",
    terms="MIT, whose notice must go with any copy.",
    notice=Path(__file__).with_name("LICENSE").read_text(encoding="utf-8"),
    checked="The files of 2026-03-05 give 1,000 results. The 744 digests that could be checked are right, nearly all "
    "as KernelIndex's importer computes them. Never run against the live host.",
    rate=4,
    reads_folders=True,
    options=f"{__name__}.files:KernelBenchOptions",
    scoring=Scoring(
        measure=Metric("latency_ns", "Latency", "ns"),
        columns=(Metric("host", "Host"),),
        explanation="PyTorch's own mean time, eager and compiled, which generated kernels are measured against. "
        "Lower is better. No submitted kernel is in the data, and a name is the mode in which PyTorch ran.",
        people=None,
        summarise=lambda f: f"{f['mean_ms']:g} ± {f['std_ms']:g} ms over {f['num_trials']} trials on {f['host']}",
        group=_group,
        footnote=lambda records, retrieved: (
            "KernelBench is Copyright (c) 2023 Anne Ouyang, Simon Guo, Azalia Mirhoseini, under the MIT License "
            f"({HOME}/blob/main/LICENSE), whose notice must go with any copy."
        ),
    ),
    page=lambda record: record.details.get("module"),
    flags={
        "module-changed-since-timing": Flag(
            "Its problem's module was changed after it was timed, so its manifests describe a later version.",
            is_warning=True,
        ),
        "not-in-kernelindex": NOT_IN_KERNELINDEX,
    },
    remarks=_remarks,
    unpublished=("when it was timed (its date is a commit's)", "software versions", "any check of correctness"),
    facts=_facts,
    settings=_settings,
    partitions=f"{__name__}.files:partitions",
    fetch=f"{__name__}.files:fetch",
    normalise=f"{__name__}.normalise:normalise",
)
