"""KernelIndex's public catalog: results that their own sources may no longer serve.

A partition is one benchmark, or the few that share a name.
"""

import re
from collections.abc import Callable, Hashable, Sequence

from adapters.common.catalog import Catalog
from adapters.common.contract import Evidence, SourceError
from adapters.common.durations import duration
from adapters.common.flags import FAILED, Flag
from adapters.common.mlperf_notice import AVAILABILITY, SUBMITTER, Quoted, footnote
from adapters.common.parsing import json_of
from adapters.common.scoring import Metric, Scoring
from adapters.flashinfer_bench import timer_caveat
from adapters.liger_kernel.facts import code_facts, true_mode
from manifests.canonical import Json
from manifests.instants import instant
from manifests.record import Record
from manifests.source import Reply

SOURCE = "kernelindex"
FOLDER = "registry/exports"
POINTER = f"{FOLDER}/latest.json"
_FRONT_PAGE = re.compile(r"https?://(huggingface\.co/datasets|github\.com)/[^/]+/[^/]+(/tree/[^/]+)?/?")


def export_date(pointer: Reply) -> str | None:
    try:
        return instant(json_of(pointer)["generatedAt"])
    except (SourceError, ValueError, LookupError, TypeError, OverflowError):
        return None


def _footnote(records: Sequence[Record], retrieved: str) -> str:
    quoted = [
        Quoted(r.stack, r.benchmark, r.details.get("scenario", "").capitalize(), r.external_id.partition("/")[2])
        for r in records
        if r.key.startswith(f"{SOURCE}/mlperf-inference/")
    ]
    return footnote(quoted, retrieved, "KernelIndex (https://kernelindex.com)") if quoted else ""


def _caveat(records: Sequence[Record]) -> str | None:
    return timer_caveat(records) if any(r.key.startswith(f"{SOURCE}/flashinfer-bench/") for r in records) else None


_FIGURES: dict[str, Callable[[float], str]] = {
    "sol_score": "SOL score {:.4f}".format,
    "avg_speedup": "{:.2f}× baseline".format,
    "speedup_factor": "{:.2f}× reference".format,
    "leaderboard_score_s": lambda seconds: f"{duration(seconds, 's')} on the leaderboard",
}
"""How to word those of the original sources' figures that a record's value may not give."""


def _summarise(fields: Json) -> str:
    figures = ((in_words, fields.get(name)) for name, in_words in _FIGURES.items())
    return " · ".join(in_words(figure) for in_words, figure in figures if isinstance(figure, int | float))


def _group(record: Record) -> str:
    facts = (record.gpu, record.stack, *(record.details.get(name) for name in ("scenario", "machines", "shape")))
    return " · ".join(filter(None, facts))


def _code_url(evidence: Evidence) -> str | None:
    """Return the implementation's first link, unless that leads only to a dataset or a repository."""
    links = evidence.code_metadata().get("sourceRefs") or [{}]
    url = links[0].get("url")
    return url if isinstance(url, str) and not _FRONT_PAGE.fullmatch(url) else None


def _facts(record: Record, evidence: Evidence) -> Json:
    """Give the link to the code, and what tells apart the runs of one project, such as eager and compiled PyTorch."""
    facts: Json = {"code_url": _code_url(evidence)}
    origin, steps = record.key.split("/")[1], record.external_id.split("/")
    if origin == "flashinfer-bench":  # two solutions can share an implementation's manifest
        facts["implementation"] = record.metadata.get("title", "").rpartition(" · ")[0]
    elif origin == "kernelbench" and len(steps) > 2:  # <host>/<implementation>/<level>/<module>
        facts["implementation"] = steps[1]
    elif origin.startswith("liger") and len(steps) > 3:  # <kernel>/<pass>/<provider>/<GPU>/<case>/<time>
        kernel, timed_pass, provider = steps[:3]
        facts |= {"implementation": provider, "mode": true_mode("main", kernel, "speed", timed_pass)}
        facts |= code_facts("main", kernel, provider)  # the catalog goes by the provider's name, which is often wrong
    return facts


def _original_author(record: Record) -> str | None:
    """Return an author's name as the original source has it. Other sources' runs are filed under a project's name."""
    if record.key.split("/")[1] in ("flashinfer-bench", "kernelbench") or record.key.startswith(f"{SOURCE}/liger"):
        return None
    return record.author_name and record.author_name.removesuffix(SUBMITTER)


def _series(record: Record) -> Hashable:
    """Tell a FlashInfer run's series by its title, which has the solution, and its name, which has the workload."""
    is_trace = record.key.startswith(f"{SOURCE}/flashinfer-bench/")
    return (record.metadata.get("title"), record.metadata.get("name", record.key)) if is_trace else record.key


ADAPTER = Catalog(
    name=SOURCE,
    title="KernelIndex's catalog",
    base_url="https://raw.githubusercontent.com/SamMausberg/KernelIndex/main",
    homepage="https://kernelindex.com",
    credit="KernelIndex",
    terms="Each result keeps its original source's terms. Credit KernelIndex and that source together.",
    checked="All 5,125 runs of a cut of the export of 2026-08-16 load under their stated digests. "
    "Never run against the live host.",
    timeout=600,  # enough for the largest reply that is accepted, 64 MiB, at 1 Mbit/s
    reads_folders=True,
    dated_path=POINTER,
    date_in=export_date,
    original_author=_original_author,
    flags={
        "from-kernelindex": Flag("It was read from KernelIndex's catalog, and not at its own source.", is_routine=True),
        "failed": FAILED,
        **AVAILABILITY,
    },
    page=lambda record: record.details.get("page"),
    scoring=Scoring(
        measure=Metric("latency_ns", "Latency", "ns"),
        other_measures=(Metric("time_s", "Time", "s"), Metric("throughput", "Throughput", "tokens/s", 2, True)),
        explanation="Results as KernelIndex published them. They rank only under one comparison key, and a result "
        "that this store has also read from its own source gives way to that reading.",
        people="author",
        versions="version",
        summarise=_summarise,
        group=_group,
        caveat=_caveat,
        footnote=_footnote,
    ),
    series=_series,
    facts=_facts,
    facts_version=3,
    partitions=f"{__name__}.export:partitions",
    normalise=f"{__name__}.normalise:normalise",
)
