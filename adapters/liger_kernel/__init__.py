"""LinkedIn's Liger-Kernel: time and peak memory of training kernels. A partition is one of its three tables."""

from pathlib import Path

from adapters.common.contract import Adapter
from adapters.common.flags import NOT_IN_KERNELINDEX, Flag
from adapters.common.scoring import Metric, Scoring
from adapters.liger_kernel.facts import case_of, facts_of, mode_of, settings_of
from manifests.canonical import Json
from manifests.record import Record

SOURCE = "liger-kernel"
FOLDER = "benchmark/data"
FILES = {
    "main": f"{FOLDER}/all_benchmark_data.csv",
    "cutile": f"{FOLDER}/all_benchmark_data_cutile.csv",
    "cutedsl": f"{FOLDER}/all_benchmark_data_cutedsl.csv",
}

_HOME = "https://github.com/linkedin/Liger-Kernel"
_DOUBTFUL = (
    "Its manifest lists ready-made logits as inputs, but the script also timed the projection from hidden states. "
    "It may also be ranked with the other GRPO loss, whose manifests are the same."
)


def _summarise(fields: Json) -> str:
    prefix, unit = ("ms", "ms") if "ms_50" in fields else ("mb", "MiB")
    median, low, high = (fields.get(f"{prefix}_{percentile}") for percentile in (50, 20, 80))
    spread = (
        "no spread was recorded"
        if low == high and low in (None, median)
        else f"{low:.4g} to {high:.4g} {unit} (p20 to p80)"
    )
    return f"{fields['pass']} pass · median {median:.4g} {unit} · {spread} · Liger {fields['liger_version']}"


def _group(record: Record) -> str:
    what = "peak memory" if record.unit == "bytes" else "time"
    return f"{mode_of(record)} {what} · {record.details['shape']} · {record.gpu}"


def _remarks(record: Record) -> list[str]:
    label = record.fields["pass"]
    both = f"Liger's table calls this the {label} pass, but its script measured forward and backward together."
    return [] if mode_of(record) == label else [both]


ADAPTER = Adapter(
    name=SOURCE,
    title="Liger-Kernel",
    version="2",
    base_url="https://raw.githubusercontent.com/linkedin/Liger-Kernel/main",
    homepage=_HOME,
    credit="LinkedIn Liger-Kernel",
    terms="BSD-2-Clause, whose notice must go with any copy.",
    notice=Path(__file__).with_name("LICENSE").read_text(encoding="utf-8"),
    checked="The tables of 2026-08-21 give 3,897 results. The 2,890 digests that could be checked are right, those "
    "of speed rows as KernelIndex's importer computes them. Never run against the live host.",
    reads_folders=True,
    scoring=Scoring(
        measure=Metric("latency_ns", "Latency", "ns"),
        other_measures=(Metric("peak_memory", "Peak memory", "bytes"),),
        columns=(Metric("liger_version", "Liger"),),
        explanation="Median time and peak memory, as contributors measured them on their own GPUs. Lower is better. "
        "A name is the provider of the code. Results in one table can be of different Liger versions and dates.",
        people=None,
        summarise=_summarise,
        group=_group,
        footnote=lambda records, retrieved: (
            "Liger-Kernel's tables are Copyright 2024 LinkedIn Corporation, under the BSD 2-Clause License "
            f"({_HOME}/blob/main/LICENSE), whose notice must go with any copy."
        ),
    ),
    page=lambda record: f"{_HOME}/blob/main/{FILES[record.key.split('/')[1]]}",
    flags={"signature-doubtful": Flag(_DOUBTFUL, is_warning=True), "not-in-kernelindex": NOT_IN_KERNELINDEX},
    unpublished=("any check of correctness (“passed” means that it ran)", "CUDA, driver and PyTorch versions"),
    remarks=_remarks,
    facts=facts_of,
    settings=settings_of,
    same_case=case_of,
    facts_version=2,
    partitions=f"{__name__}.tables:partitions",
    fetch=f"{__name__}.tables:fetch",
    normalise=f"{__name__}.tables:normalise",
)
