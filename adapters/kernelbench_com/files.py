"""Listing and fetching the files: a JSON board for each bench and GPU, and one table for the mega bench."""

import re
from typing import Annotated

from pydantic import Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.optional_files import get_optional
from adapters.common.options import Options
from manifests.source import Partition

MEGA = "mega"
LICENCE = "benchmarks/hard/LICENSE"
_MAIN_GPU = "rtxpro6000"
_OTHER_GPUS = {"hard": ("rtx3090", "h100", "b200"), "cuda": ("h100", "b200")}
_NOT_A_GPU = "fresh-preview"


class KernelBenchComOptions(Options):
    gpus: list[Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]*$")]] = Field(default_factory=list)
    """More GPUs to look for, as the files `leaderboard.<gpu>.json` spell them."""


def path_of(partition: Partition) -> str:
    if partition.id == MEGA:
        return "public/data/mega/results.csv"
    bench, gpu = partition.id.split("/")
    return f"benchmarks/{bench}/results/leaderboard{'' if gpu == _MAIN_GPU else f'.{gpu}'}.json"


def _report_other_boards(get: Get, bench: str, gpus: list[str], out: Listing) -> None:
    """Report each board in a local folder whose GPU is not among those that are read."""
    folder = f"benchmarks/{bench}/results"
    for path in get.files(folder):
        match = re.fullmatch(rf"{folder}/leaderboard\.([^/]+)\.json", path)
        if match and match[1] not in (*gpus, _NOT_A_GPU):
            out.report("unrecognised-file", "it was not read: if it is a GPU's board, add the GPU to `gpus`", path)


def partitions(get: Get) -> Listing:
    """List every file that may exist. The listing is never complete, since the host lists no folders."""
    if get.revision and not get.local:
        raise SourceError("it follows the branch master: for another commit, put that in --base-url, or use --from")
    out = Listing(complete=False)
    for bench, others in _OTHER_GPUS.items():
        # The main board comes last, because the last partition to have a benchmark says which collection it is in.
        gpus = [gpu for gpu in dict.fromkeys([*others, *get.options.gpus]) if gpu != _MAIN_GPU] + [_MAIN_GPU]
        out.partitions += [Partition(f"{bench}/{gpu}", f"{bench}/{gpu}", [bench, gpu]) for gpu in gpus]
        _report_other_boards(get, bench, gpus, out)
    out.partitions.append(Partition(MEGA, MEGA, [MEGA]))
    return out


def fetch(get: Get, partition: Partition) -> None:
    get_optional(get, path_of(partition), LICENCE)
