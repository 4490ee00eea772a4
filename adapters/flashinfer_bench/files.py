"""The dataset's files: which there are, and fetching a definition's."""

import re
from collections import defaultdict
from typing import Annotated, Any
from urllib.parse import quote, unquote

from pydantic import Field

from adapters.contract import Get, Listing, SourceError
from adapters.parsing import json_of
from adapters.wire import Required, RowGuard, Wire
from manifests.source import Partition, Reply

DATASET = "flashinfer-ai/flashinfer-trace"

# Each names its definition. Solutions and traces are also taken without the author's folder, as local runs write them.
_LAYOUT = {
    "definitions": re.compile(r"definitions/(?:[^/]+/)*(?P<name>[^/]+)\.json"),
    "solutions": re.compile(r"solutions/(?:[^/]+/)+(?P<name>[^/]+)/[^/]+\.json"),
    "traces": re.compile(r"traces/(?:[^/]+/)*(?P<name>[^/]+)\.jsonl"),
}


class Dataset(Wire):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]
    siblings: list[Any]


class Sibling(Wire):
    rfilename: str


def _dataset(get: Get, path: str) -> tuple[Reply, Dataset]:
    reply = get(path)
    with Required(reply):
        dataset = Dataset.model_validate(json_of(reply))  # the hub's many other fields say nothing of results
    return reply, dataset


def _listed(get: Get, out: Listing) -> tuple[str | None, list[str]]:
    """The revision, and the files' paths as they stand in a URL."""
    if get.local:
        paths = [path for folder in _LAYOUT for path in get.files(folder)]
        if not paths:
            raise SourceError("it has no definitions/, solutions/ or traces/ with files in them")
        return get.revision, paths
    reply, dataset = _dataset(get, f"api/datasets/{DATASET}")
    if get.revision not in (None, dataset.sha):
        reply, dataset = _dataset(get, f"{reply.path}/revision/{get.revision}")
    paths = []
    for sibling in dataset.siblings:
        with RowGuard(out, reply.path, sibling):
            paths.append(quote(Sibling.model_validate(sibling).rfilename))
    return dataset.sha, sorted(path for path in set(paths) if "/." not in path)


def partitions(get: Get) -> Listing:
    out = Listing()
    revision, paths = _listed(get, out)
    files: dict[str, dict[str, list[str]]] = defaultdict(lambda: {kind: [] for kind in _LAYOUT})
    for path in paths:
        kind = path.partition("/")[0]
        if kind in _LAYOUT and (match := _LAYOUT[kind].fullmatch(path)):
            files[unquote(match["name"])][kind].append(path)
    root = "" if get.local else f"datasets/{DATASET}/resolve/{revision}/"
    for name, own in files.items():
        if own["definitions"]:
            tags = [unquote(step) for step in own["definitions"][0].split("/")[1:-1]]
            data = {"root": root, "revision": revision, **own}
            out.partitions.append(Partition(name, name, tags, activity=None if get.local else revision, data=data))
        for path in [] if own["definitions"] else own["traces"]:
            out.fault("definition-missing", "a trace file has no definition of its name", path)
    return out


def fetch(get: Get, partition: Partition) -> None:
    data = partition.data
    definitions = [get(data["root"] + path, immutable=True) for path in data["definitions"]]
    if any(reply.ok for reply in definitions):
        for path in data["solutions"] + data["traces"]:
            get(data["root"] + path, immutable=True)
