"""Listing and fetching the files: a JSON board for each bench and GPU, a table for the mega bench, and the index."""

import re
from typing import Annotated

from pydantic import Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.optional_files import get_optional
from adapters.common.options import Options
from adapters.kernelbench_com import MAIN_GPU, MEGA
from manifests.canonical import Json, sha256
from manifests.source import Partition

INDEX = "public/data/models.json"
LICENCE = "benchmarks/hard/LICENSE"
_OTHER_GPUS = {"hard": ("rtx3090", "h100", "b200"), "cuda": ("h100", "b200")}
_NOT_A_GPU = "fresh-preview"


class KernelBenchComOptions(Options):
    gpus: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]] = Field(default_factory=list)
    """More GPUs to look for, as the files `leaderboard.<gpu>.json` spell them."""


def path_of(partition: Partition) -> str:
    if partition.id == MEGA:
        return "public/data/mega/results.csv"
    bench, gpu = partition.id.split("/")
    return f"benchmarks/{bench}/results/leaderboard{'' if gpu == MAIN_GPU else f'.{gpu}'}.json"


def _report_other_boards(get: Get, bench: str, gpus: list[str], out: Listing) -> None:
    """Report each board in a local folder whose GPU is not among those that are read."""
    folder = f"benchmarks/{bench}/results"
    for path in get.files(folder):
        match = re.fullmatch(rf"{folder}/leaderboard\.([^/]+)\.json", path)
        if match and match[1] not in (*gpus, _NOT_A_GPU):
            out.report("unrecognised-file", "it was not read: if it is a GPU's board, add the GPU to `gpus`", path)


def _index_data(get: Get) -> Json:
    """Fetch the index, once for the whole run. Return what a partition needs in order to ask for the same reply."""
    reply = get(INDEX, optional=True)
    if reply.ok:
        return {"index": sha256(reply.body)}
    return {"index_error": reply.error} if reply.error else {}


def partitions(get: Get) -> Listing:
    """List every file that may exist. The listing is never complete, since the host lists no folders."""
    if get.revision and not get.local:
        raise SourceError("it follows the branch master: for another commit, put that in --base-url, or use --from")
    out, data = Listing(complete=False), _index_data(get)
    for bench, others in _OTHER_GPUS.items():
        # The main board comes last, because the last partition to have a benchmark says which collection it is in.
        gpus = [gpu for gpu in dict.fromkeys([*others, *get.options.gpus]) if gpu != MAIN_GPU] + [MAIN_GPU]
        out.partitions += [Partition(f"{bench}/{gpu}", f"{bench}/{gpu}", [bench, gpu], data=data) for gpu in gpus]
        _report_other_boards(get, bench, gpus, out)
    out.partitions.append(Partition(MEGA, MEGA, [MEGA], data=data))
    return out


def fetch(get: Get, partition: Partition) -> None:
    if error := partition.data.get("index_error"):
        raise SourceError(error, INDEX)
    get_optional(get, path_of(partition), LICENCE)
    if content_id := partition.data.get("index"):
        get(INDEX, content_id=content_id)
