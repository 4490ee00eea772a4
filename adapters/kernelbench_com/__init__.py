"""kernelbench.com, where AI models write GPU kernels. A partition is one file of results."""

from pathlib import Path
from urllib.parse import quote

from adapters.common.contract import Adapter
from adapters.common.flags import Flag
from adapters.kernelbench_com.scores import REPOSITORY, SCORING, SOURCE
from manifests.record import Record

_HOME = "https://kernelbench.com"
_FLAGS = {
    "suspect": Flag("The site's audit found this run suspect, but did not reject it.", is_warning=True),
    "unaudited": Flag("The site has published no audit of this run.", is_warning=True),
}


def _page(record: Record) -> str:
    run_id = record.key.split("/", 3)[3]
    return f"{_HOME}/runs/{record.gpu}/{quote(run_id, safe='')}"


def _remarks(record: Record) -> list[str]:
    no_verdict = "Removal is no verdict: the site also drops a run for a better one, or with its model or GPU."
    return [no_verdict] if record.state == "removed" else []


ADAPTER = Adapter(
    name=SOURCE,
    title="kernelbench.com",
    base_url="https://raw.githubusercontent.com/Infatoshi/kernelbench.com/master",
    homepage=_HOME,
    credit="kernelbench.com",
    terms="MIT, whose notice must go with any copy. For the mega bench that is an inference: its table is outside "
    f"the licensed folders of {REPOSITORY}.",
    notice=Path(__file__).with_name("LICENSE").read_text(encoding="utf-8"),
    checked="Three revisions, the last of 2026-08-07, give the expected results, boards and standings. KernelIndex "
    "doesn't have this source, so there are no digests to match. Never run against the live host.",
    rate=4,
    reads_folders=True,
    options="adapters.kernelbench_com.files:KernelBenchComOptions",
    scoring=SCORING,
    page=_page,
    flags=_FLAGS,
    remarks=_remarks,
    unpublished=("its shapes and timings", "its code", "the tolerances of its checks", "how many tries it took"),
    partitions="adapters.kernelbench_com.files:partitions",
    fetch="adapters.kernelbench_com.files:fetch",
    normalise="adapters.kernelbench_com.normalise:normalise",
)
