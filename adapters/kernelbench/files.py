"""Listing and fetching the timing files and the problems' modules."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote, unquote

from pydantic import AfterValidator, Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.options import Options
from adapters.common.parsing import json_of
from manifests.canonical import Json
from manifests.instants import instant
from manifests.source import Partition, Reply

TABLE: Json = json.loads(Path(__file__).with_name("problems.json").read_bytes())
"""The shipped table of the problems at one commit, with their hashes and shapes."""
MODES = {
    "baseline_time_torch.json": "torch",
    "baseline_time_torch_compile_inductor_default.json": "torch-compile-inductor",
}
_FOLDER = "results/timing"
_FILE = r"[^/]+/[^/]+\.json"
_DEFAULT_FILES = [f"{host}/{name}" for host in ("H100_Modal", "H100_PCIe_LambdaLabs") for name in MODES]
_PROBLEM = re.compile(r"[^/.][^/]*/[^/.][^/]*")


def _as_instant(date: str) -> str:
    try:
        return instant(date)
    except (ValueError, OverflowError):
        raise ValueError("must be a time in quotes, such as 2026-03-05T08:38:15Z") from None


class KernelBenchOptions(Options):
    date: Annotated[str, AfterValidator(_as_instant)] | None = None
    """The date of the commit that `revision` names. Entries carry no date of their own."""
    files: list[Annotated[str, Field(pattern=f"^{_FILE}$")]] = Field(default_factory=_DEFAULT_FILES.copy)


def partitions(get: Get) -> Listing:
    """List the timing files. The listing is never complete, since files that were not asked for may still exist."""
    commit, names = get.revision or TABLE["commit"], get.options.files
    if get.local:
        found = (unquote(path).removeprefix(f"{_FOLDER}/") for path in get.files(_FOLDER))
        names = [name for name in found if re.fullmatch(_FILE, name)]
        if not names:
            raise SourceError(f"it has no {_FOLDER}/<host>/*.json")
    data = {
        "root": "" if get.local else f"{commit}/",
        "date": get.options.date or TABLE["observedAt"],
        "hash_modules": not get.local and commit != TABLE["commit"],
    }
    activity = None if get.local else f"{commit} {data['date']}"
    return Listing(partitions=[Partition(name, name, activity=activity, data=data) for name in names], complete=False)


def timings_path(partition: Partition) -> str:
    return f"{partition.data['root']}{_FOLDER}/{quote(partition.id)}"


def licence_path(partition: Partition) -> str:
    """Return the path of LICENSE. Every commit has one, so it tells a deleted file from a mistyped commit."""
    return f"{partition.data['root']}LICENSE"


def module_path(partition: Partition, problem: str) -> str:
    if not _PROBLEM.fullmatch(problem):
        raise ValueError("its name is not a module's")
    return f"{partition.data['root']}KernelBench/{quote(problem)}"


def entries_of(reply: Reply) -> Iterator[tuple[str, Any]]:
    """Yield each problem with its entry. Raise SourceError for a file of another shape."""
    levels = json_of(reply)
    if not isinstance(levels, dict) or not all(isinstance(level, dict) for level in levels.values()):
        raise SourceError("it is not an object of levels, each with its problems once")
    if not any(levels.values()):
        raise SourceError("it has no entries")
    return ((f"{level}/{name}", entry) for level, entries in levels.items() for name, entry in entries.items())


def fetch(get: Get, partition: Partition) -> None:
    """Fetch a timing file and, for a commit other than the table's, its modules. They are hashed, never run."""
    timings = get(timings_path(partition), optional=not get.local, immutable=True)
    if timings.status == 404 and not get.local:
        get(licence_path(partition), immutable=True)
    if not partition.data["hash_modules"]:
        return
    failures = 0
    with suppress(SourceError):  # `normalise` reports it
        for problem, entry in entries_of(timings):
            with suppress(ValueError):
                if entry is not None and failures < 5:  # after that, the host is down or refusing us
                    path = module_path(partition, problem)
                    failures = failures + 1 if get(path, optional=True, immutable=True, content_id=path).error else 0
