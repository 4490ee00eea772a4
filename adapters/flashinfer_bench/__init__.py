"""FlashInfer-Bench's trace dataset: per-shape timings and failures. A partition is one definition."""

from collections.abc import Sequence
from urllib.parse import quote

from adapters.common.contract import Adapter, Evidence
from adapters.common.flags import FAILED, Flag
from adapters.common.scoring import Metric, Scoring
from manifests.canonical import Json
from manifests.record import Record

SOURCE = "flashinfer-bench"
DATASET = "flashinfer-ai/flashinfer-trace"
_NEW_TIMER = (
    "FlashInfer-Bench changed its timer in February 2026, and some results that are compared here span that month. "
    "Part of their difference may be the timer's."
)


def _summarise(fields: Json) -> str:
    speedup = f" · {fields['speedup_factor']:.2f}× reference" if fields.get("speedup_factor") else ""
    return f"{fields['status']}{speedup}"


def _group(record: Record) -> str:
    return " ".join([record.gpu, *(f"{name}={size}" for name, size in record.details["axes"].items())])


def timer_caveat(records: Sequence[Record]) -> str | None:
    """Warn if some of the records may have been timed before the harness changed, and others after."""
    days = {record.observed_at[:10] for record in records}
    return _NEW_TIMER if len(days) > 1 and min(days)[:7] <= "2026-02" <= max(days)[:7] else None


def _on_the_hub(path: str) -> str:
    return f"https://huggingface.co/{path.replace('/resolve/', '/blob/', 1)}"


def _page(record: Record) -> str | None:
    """Return the address of a result's trace file, if it came from the hub."""
    path = record.reply or ""
    return _on_the_hub(path) if path.startswith("datasets/") else None


def _facts(record: Record, evidence: Evidence) -> Json:
    """Give the solution's name, and its licence and address only if it came from the hub.

    Every manifest claims the dataset's licence, but a folder may hold anybody's code.
    """
    solution, published = record.fields["solution"], [path for path in evidence.paths() if path.startswith("datasets/")]
    files = (path for path in published if "/solutions/" in path and path.endswith(f"/{quote(solution)}.json"))
    facts = {"implementation": solution, "code_url": next(map(_on_the_hub, files), None)}
    return facts if published else facts | {"licence": None}


def _remarks(record: Record) -> list[str]:
    vendor = record.details.get("vendor", "nvidia")
    other = f"Its GPU is {vendor.upper()}'s. The manifest says otherwise, only so that its digest equals KernelIndex's."
    return [] if vendor in ("nvidia", "unknown") else [other]


ADAPTER = Adapter(
    name=SOURCE,
    title="FlashInfer-Bench",
    version="2",
    base_url="https://huggingface.co",
    homepage=f"https://huggingface.co/datasets/{DATASET}",
    credit="FlashInfer-Bench",
    terms="Apache-2.0. The hub allows 3,000 anonymous file requests in five minutes.",
    checked="156 operations, and three runs given their code's hashes, equal KernelIndex's digests. "
    "Failed runs' digests are unchecked. Never run against the live hub.",
    rate=8,
    redirect_origins=("https://*.huggingface.co", "https://*.hf.co"),  # where the hub keeps large files
    reads_folders=True,
    scoring=Scoring(
        measure=Metric("latency_ns", "Latency", "ns"),
        columns=(
            Metric("latency_ms", "Latency", "ms"),
            Metric("speedup_factor", "Speed-up", "×", 2),
            Metric("solution", "Solution"),
        ),
        explanation="Each run times one solution on one workload, and lower is better. Runs compare only on the same "
        "workload, GPU and library versions. Failed runs are kept, and never ranked.",
        people="author",
        summarise=_summarise,
        group=_group,
        caveat=timer_caveat,
    ),
    unpublished=("the tolerances that each run was checked against",),
    page=_page,
    flags={
        "failed": FAILED,
        "machine-written": Flag(
            "Its description says that a model wrote the code. Code without this flag may be a model's too."
        ),
    },
    remarks=_remarks,
    series=lambda record: record.key.rpartition("/")[0],  # a key ends in the time of the run
    facts=_facts,
    facts_version=2,
    partitions=f"{__name__}.files:partitions",
    fetch=f"{__name__}.files:fetch",
    normalise=f"{__name__}.normalise:normalise",
)
