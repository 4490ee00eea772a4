"""The site's files, in batches. Each batch has a stamp: a hash of its data that says whether it is out of date."""

import hashlib
import sys
from collections.abc import Iterator
from importlib.metadata import distributions, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

import orjson

from adapters.common import registry
from ingest.config import Config
from ingest.questions.competitors import directory
from ingest.questions.lookup import every_benchmark
from ingest.questions.upkeep import marks
from ingest.questions.view import View
from ingest.web import paths
from ingest.web.operator_pages import pages_of_additions
from ingest.web.search_index import shard_paths
from ingest.web.site import ASSETS


class FileBatch(NamedTuple):
    name: str
    stamp: str | None
    """It is None for files that are always written, because they are few or depend on the time."""
    paths: list[str]


def _stamp(*parts: object) -> str:
    return hashlib.sha256(orjson.dumps(parts)).hexdigest()[:20]


def _code_files() -> Iterator[Path]:
    """Yield the files of ingest's own packages, and of each package that provides an outside adapter."""
    outside = {point.module.partition(".")[0] for point in entry_points(group=registry.ENTRY_POINT_GROUP)}
    for spec in filter(None, map(find_spec, ["ingest", "adapters", "store", "manifests", *sorted(outside)])):
        if spec.submodule_search_locations:
            for folder in spec.submodule_search_locations:
                yield from sorted(Path(folder).rglob("*"))
        elif spec.origin:
            yield Path(spec.origin)


def stamp_of_everything(view: View, config: Config) -> str:
    """Stamp what every page depends on: the code and its libraries, the adapters, the store and the settings."""
    code = hashlib.sha256()
    for file in _code_files():
        if file.suffix != ".pyc" and file.is_file():
            code.update(file.read_bytes())
    libraries = sorted({f"{found['Name']} {found['Version']}" for found in (d.metadata for d in distributions())})
    files = [str(path.absolute()) for path in (config.db, config.path) if path]
    private = None if view.is_public else (files, config.watch)
    return _stamp(code.hexdigest(), sys.version, libraries, marks.mark_of_the_store(view), private)


def _of_runs(view: View) -> Iterator[FileBatch]:
    for hold, mark in marks.marks_of_holds(view):
        yield FileBatch(f"hold {hold}", None if mark is None else _stamp(mark), [f"holds/{hold}.html"])
    for run, added, mark in marks.marks_of_runs(view):
        more = (paths.additions_path(run, page) for page in range(2, 2 + pages_of_additions(added)))
        yield FileBatch(f"run {run}", _stamp(mark), [*more, f"runs/{run}.html"])


def every_batch(view: View) -> Iterator[FileBatch]:
    """Yield the batches, each page after those that it links to, so that a half-written site has few dead links."""
    partitions = marks.marks_of_partitions(view)
    stamps = {number: _stamp(partition.mark) for number, partition in partitions.items()}
    of_source = {
        source: _stamp([stamps[number] for number, partition in partitions.items() if partition.source == source])
        for source in view.sources
    }
    yield FileBatch("assets", None, list(ASSETS))
    for number, partition in partitions.items():
        files = [paths.record_path(key, kind) for key in partition.keys for kind in ("json", "html")]
        yield FileBatch(f"partition {number}", stamps[number], files)
    repeaters = [of_source[source] for source in view.repeaters]
    for target in every_benchmark(view):
        path = paths.benchmark_path(target.source, target.id)
        yield FileBatch(path, _stamp([stamps[partition] for partition in target.partitions], repeaters), [path])
    users = view.cached(directory.users)()
    for source in directory.competitive_sources(view):
        own = (paths.user_path(source, user["author"]) for user in users if user["source"] == source)
        stamp = _stamp(of_source[source], marks.mark_of_moves(view, source))
        yield FileBatch(f"users of {source}", stamp, list(filter(None, own)))
    for row in directory.collections(view):
        targets = (t for t in every_benchmark(view, row["source"]) if row["collection"] in t.collections)
        path = paths.collection_path(row["source"], row["collection"])
        yield FileBatch(path, _stamp([stamps[partition] for t in targets for partition in t.partitions]), [path])
    yield from _of_runs(view)
    yield FileBatch("search", _stamp(of_source), list(shard_paths(view)))
    yield FileBatch("lists", _stamp(of_source), ["search-index.js", "benchmarks.html", "competitors.html"])
    yield FileBatch("overview", None, ["holds.html", "runs.html", "last-day.html", "find.html", "index.html"])
