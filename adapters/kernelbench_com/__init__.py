"""kernelbench.com, where AI models write GPU kernels. A partition is one file of results."""

from pathlib import Path
from urllib.parse import quote

from adapters.common.contract import Adapter, Evidence
from adapters.common.flags import Flag
from adapters.kernelbench_com.scores import REPOSITORY, SCORING, SOURCE
from manifests.canonical import Json
from manifests.record import Record

MEGA = "mega"
FROZEN = "hard"
MAIN_GPU = "rtxpro6000"
FLAGGED_VERDICTS = ("suspect", "bug", "megakernel_not_authentic")

_HOME = "https://kernelbench.com"
_OFF_THE_BOARD = "so it is on no official board."


def _audit_found(what: str, doubt: str) -> Flag:
    return Flag(f"The site's audit found {what}, {_OFF_THE_BOARD}", is_warning=True, doubt=doubt)


_FLAGS = {
    "suspect": _audit_found("this run suspect", "its audit says suspect"),
    "bug": _audit_found("a bug in this run", "its audit found a bug"),
    "megakernel_not_authentic": _audit_found("that this is no true megakernel", "its audit says it is no megakernel"),
    "ineligible": _audit_found("this run ineligible, as when it used the wrong card", "its audit says ineligible"),
    "unaudited": Flag(f"The site has published no audit of this run, {_OFF_THE_BOARD}", is_warning=True),
}


def _page(record: Record) -> str | None:
    run_id = record.key.split("/", 3)[3]
    return f"{_HOME}/runs/{record.gpu}/{quote(run_id, safe='')}" if record.memory.get("has_page") else None


def _code_path(record: Record) -> str | None:
    """Return where the site keeps a run's code. Most runs that have left their file have none."""
    _, bench, gpu, run_id = record.key.split("/", 3)
    if record.state == "removed" or record.memory.get("has_left"):
        return record.memory.get("code")
    if bench == MEGA:
        return f"/data/mega/code/{run_id}.solution.py.txt"
    return f"/runs/{'' if gpu == MAIN_GPU else f'{gpu}/'}{run_id}_solution.py.txt"


def _facts(record: Record, evidence: Evidence) -> Json:
    path = _code_path(record)
    facts = {"code_url": path and f"{REPOSITORY}/blob/master/public{quote(path)}"}
    return facts | {"gpu_variant": "SXM5"} if record.memory.get("is_sxm") else facts


def _remarks(record: Record) -> list[str]:
    remarks = []
    if record.state == "removed":
        remarks.append("Removal is no verdict: the site also drops a run for a better one, or with its model or GPU.")
    if record.memory.get("is_sxm"):
        remarks.append("Its audit suggests that it ran on an H100 SXM5, which is faster than the PCIe card.")
    if record.benchmark_id.startswith(f"{FROZEN}/"):
        remarks.append(f"The site froze the {FROZEN} bench on 2026-11-23, and keeps it as an archive.")
    return remarks


ADAPTER = Adapter(
    name=SOURCE,
    title="kernelbench.com",
    version="2",
    base_url="https://raw.githubusercontent.com/Infatoshi/kernelbench.com/master",
    homepage=_HOME,
    credit="kernelbench.com",
    terms="MIT, whose notice must go with any copy. For the mega bench's table and the index that is an inference: "
    f"they are outside the licensed folders of {REPOSITORY}. The kernels' code has no stated licence.",
    notice=Path(__file__).with_name("LICENSE").read_text(encoding="utf-8"),
    checked="Four revisions, the last of 2026-08-07, give the expected results, boards and standings. KernelIndex "
    "doesn't have this source, so there are no digests to match. Never run against the live host.",
    rate=4,
    reads_folders=True,
    options="adapters.kernelbench_com.files:KernelBenchComOptions",
    scoring=SCORING,
    page=_page,
    flags=_FLAGS,
    remarks=_remarks,
    unpublished=(
        "its shapes and timings",
        "its code's licence",
        "the tolerances of its checks",
        "how many tries it took",
    ),
    facts=_facts,
    partitions="adapters.kernelbench_com.files:partitions",
    fetch="adapters.kernelbench_com.files:fetch",
    normalise="adapters.kernelbench_com.normalise:normalise",
)
