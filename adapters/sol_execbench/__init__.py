"""NVIDIA's SOL-ExecBench. A partition is one kernel.

A kernel's results come from its boards, which show each user's best, and from its "window", the API's list of its
latest 50 submissions.
"""

from datetime import timedelta
from urllib.parse import quote

from adapters.common.contract import Adapter
from adapters.common.flags import Flag
from adapters.sol_execbench.scores import SCORING
from manifests.record import Record

_HOME = "https://research.nvidia.com/benchmarks/sol-execbench"


def _page(record: Record) -> str:
    """Return the address of a result's board, since a submission has no public page."""
    return f"{_HOME}/leaderboard/kernel/{record.benchmark_id}/{quote(record.gpu, safe='')}"


def _remarks(record: Record) -> list[str]:
    other_digest = (
        "Its digest is not KernelIndex's: it was seen only on a board, which lacks the finish time that "
        "KernelIndex's digest covers."
    )
    return [] if record.memory["windowed"] else [other_digest]


ADAPTER = Adapter(
    name="sol-execbench",
    title="SOL-ExecBench",
    base_url=f"{_HOME}/api",
    homepage=_HOME,
    credit="NVIDIA SOL-ExecBench",
    terms="NVIDIA's website terms: non-commercial use, and automated collection only by means that the site offers.",
    checked="600 digests and comparison keys equal KernelIndex's, and captured replies parse. A result seen only on "
    "a board has another digest than KernelIndex's. Never run against the live site.",
    rate=4,
    activity_lag=timedelta(hours=7),  # the site holds a result back for up to six
    options=f"{__name__}.api:SolOptions",
    scoring=SCORING,
    saved=f"{__name__}.saved:SAVED_REPLIES",
    page=_page,
    flags={
        "below-sol-bound": Flag(
            "It is faster than the source's own bound for the hardware, so the result or the bound is wrong.",
            is_warning=True,
            doubt="faster than the hardware bound",
        )
    },
    remarks=_remarks,
    unpublished=("its correctness policy (tolerances and test inputs)", "the submitted code", "timings by case"),
    partitions=f"{__name__}.api:partitions",
    fetch=f"{__name__}.api:fetch",
    normalise=f"{__name__}.normalise:normalise",
)
