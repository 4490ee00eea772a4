"""GPU MODE's kernel competitions. A partition is one board."""

from adapters.common.contract import Adapter, Evidence
from adapters.common.durations import duration
from adapters.common.scoring import Metric, Scoring
from manifests.canonical import Json
from manifests.record import Record

SOURCE = "gpumode"

_TIME = Metric("score", "Time", "s")


def _facts(record: Record, evidence: Evidence) -> Json:
    """Name the model of the eight-GPU runner, whose manifest has only its label. The runner `MI300` is one of them."""
    return {"gpu_model": "MI300X"} if record.gpu == "MI300x8" else {}


ADAPTER = Adapter(
    name=SOURCE,
    title="GPU MODE",
    base_url="https://www.gpumode.com/api",
    homepage="https://www.gpumode.com",
    credit="GPU Mode and the KernelBot dataset",
    terms="No terms were found for the API. The problem files are under the June 9 Researcher Reciprocity License.",
    checked="Two days of replies from the site's own server, run locally. Its digests can't equal KernelIndex's, "
    "which hash submitted code. Never run against the live site.",
    rate=1,
    options=f"{__name__}.api:GpuModeOptions",
    scoring=Scoring(
        measure=_TIME,
        score=_TIME,
        columns=(_TIME,),
        explanation="The score is a time, and lower wins. By board, it is the geometric mean over the cases, "
        "or the last case alone. Each runner has its own ranking.",
        summarise=lambda fields: f"{duration(fields['score'], 's')} on the leaderboard",
    ),
    page=lambda record: f"https://www.gpumode.com/leaderboard/{record.benchmark_id}",
    unpublished=("its correctness policy", "the submitted code", "timings by case", "software versions"),
    facts=_facts,
    partitions=f"{__name__}.api:partitions",
    fetch=f"{__name__}.api:fetch",
    normalise=f"{__name__}.normalise:normalise",
)
