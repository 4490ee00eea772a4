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
from adapters.common.kernels import kebab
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


def mode_of(file: str) -> str:
    return MODES.get(file) or kebab(file.removeprefix("baseline_time_").removesuffix(".json"))


def _local_files(get: Get, out: Listing) -> list[str]:
    """List a folder's timing files, and report the JSON files that can't be read as one.

    Those are the files that are not directly in a host's folder, or would give the same keys as another. A file that
    has never had an entry is skipped too, when it is normalised.
    """
    found = [unquote(path).removeprefix(f"{_FOLDER}/") for path in get.files(_FOLDER) if path.endswith(".json")]
    chosen: dict[tuple[str, str], str] = {}
    for name in sorted(found, key=lambda name: name.rpartition("/")[2] not in MODES):
        host, _, file = name.partition("/")
        if not re.fullmatch(_FILE, name):
            why = f"it is not directly in a host's folder, {_FOLDER}/<host>/"
        elif (first := chosen.setdefault((host, mode_of(file)), name)) != name:
            why = f"its results would have the same keys as those of {first}: rename it"
        else:
            continue
        out.report("unrecognised-file", f"a file was skipped because {why}", f"{_FOLDER}/{name}")
    if not chosen:
        raise SourceError(f"it has no {_FOLDER}/<host>/*.json")
    return sorted(chosen.values())


def partitions(get: Get) -> Listing:
    """List the timing files. Only an imported commit is a complete list: elsewhere, other files may still exist."""
    commit = get.revision or TABLE["commit"]
    out = Listing(complete=bool(get.imported_at and get.revision))
    date = get.imported_at or get.options.date
    if date is None and commit != TABLE["commit"]:
        date = get.committed_at()
    data = {
        "root": "" if get.local else f"{commit}/",
        "date": date or TABLE["observedAt"],
        "hash_modules": get.local or commit != TABLE["commit"],
    }
    if get.imported_at:
        data["imported"] = True
    activity = None if get.local else f"{commit} {data['date']}"
    names = _local_files(get, out) if get.local else get.options.files
    out.partitions = [Partition(name, name, activity=activity, data=data) for name in names]
    return out


def is_local(partition: Partition) -> bool:
    return not partition.data["root"]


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
    return ((f"{level}/{name}", entry) for level, entries in levels.items() for name, entry in entries.items())


def fetch(get: Get, partition: Partition) -> None:
    """Fetch a timing file and, unless it is served from the table's commit, its modules. They are never run."""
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
