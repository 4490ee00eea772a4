"""The files of one commit of the dataset, as the hub lists them."""

from typing import Annotated, Any, NamedTuple
from urllib.parse import quote, urljoin

from pydantic import Field

from adapters.common.contract import Get, Listing, SourceError
from adapters.common.parsing import json_of
from adapters.common.wire import Count, ReplyGuard, Required, RowGuard, Wire
from manifests.source import Reply

DATASET = "flashinfer-ai/flashinfer-trace"
FOLDERS = {"definitions": ".json", "solutions": ".json", "traces": ".jsonl"}
"""Those that are read, each with the ending of its files."""

_MOST_PAGES = 400


class Dataset(Wire):
    sha: Annotated[str, Field(pattern=r"^[0-9a-f]{40}$")]


class Entry(Wire):
    path: str
    oid: Annotated[str, Field(min_length=1)]
    size: Count = 0


class File(NamedTuple):
    oid: str | None = None
    size: int = 0


def newest_revision(get: Get) -> str:
    reply = get(f"api/datasets/{DATASET}")
    with Required(reply):
        dataset = Dataset.model_validate(json_of(reply))  # the hub's many other fields say nothing of results
    return dataset.sha


def _entries(reply: Reply) -> list[Any]:
    if not isinstance(entries := json_of(reply), list):
        raise SourceError("a page of the listing is not an array")
    return entries


def _files_among(entries: list[Any], reply: Reply, out: Listing) -> dict[str, File]:
    files = {}
    for raw in entries:
        with RowGuard(out, reply.path, raw):
            if not isinstance(raw["type"], str):
                raise ValueError("type: Input should be a valid string")
            entry = Entry.model_validate(raw) if raw["type"] == "file" else None
            if entry and entry.path.partition("/")[0] in FOLDERS and "/." not in entry.path:
                files[quote(entry.path)] = File(entry.oid, entry.size)
    return files


def _next_path(reply: Reply, seen: set[str]) -> str | None:
    if reply.next_link is None:
        return None
    base, link = reply.url.removesuffix(reply.path), urljoin(reply.url, reply.next_link)
    if not link.startswith(base):
        raise SourceError("the listing is cut off: its next page is on another host")
    if link.removeprefix(base) in seen or len(seen) >= _MOST_PAGES:
        raise SourceError("the listing is cut off: its pages repeat, or never end")
    return link.removeprefix(base)


def list_tree(get: Get, revision: str, out: Listing) -> dict[str, File]:
    """By path, quoted as in a URL. If it is cut off, `out` is no longer whole."""
    files: dict[str, File] = {}
    seen: set[str] = set()
    waiting = [f"api/datasets/{DATASET}/tree/{revision}?recursive=true&expand=false"]
    while waiting:
        reply, entries = get(waiting.pop()), None
        with ReplyGuard(out, reply) if seen else Required(reply):
            entries = _entries(reply)
        seen.add(reply.path)
        if entries is not None:
            files |= _files_among(entries, reply, out)
            with ReplyGuard(out, reply):
                waiting += filter(None, [_next_path(reply, seen)])
    return files
