"""GPU MODE's kernel competitions. A partition is one board."""

from adapters.common.contract import Adapter
from adapters.common.scoring import Metric, Scoring
from adapters.gpumode.api import GpuModeOptions, fetch, partitions
from adapters.gpumode.mapping import SOURCE
from adapters.gpumode.normalise import normalise

_TIME = Metric("score", "Time", "s")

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
    options=GpuModeOptions,
    scoring=Scoring(
        measure=_TIME,
        score=_TIME,
        columns=(_TIME,),
        explanation="The score is a time, and lower wins. By board, it is the geometric mean over the cases, "
        "or the last case alone. Each runner has its own ranking.",
        summarise=lambda fields: f"{fields['score']:.6g} s on the leaderboard",
    ),
    page=lambda record: f"https://www.gpumode.com/leaderboard/{record.benchmark_id}",
    unpublished=("its correctness policy", "the submitted code", "timings by case", "software versions"),
    partitions=partitions,
    fetch=fetch,
    normalise=normalise,
)
