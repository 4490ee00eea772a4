"""The site's files, in batches. Each batch has a stamp: a hash of its data that says whether it is out of date."""

import hashlib
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from importlib.metadata import distributions, entry_points
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from adapters.common import registry
from ingest.config import Config
from ingest.questions.competitors import directory
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.results import namesakes_in
from ingest.questions.upkeep import marks
from ingest.questions.upkeep.marks import hashed
from ingest.questions.view import View
from ingest.web import competitor_pages, paths, search_index
from ingest.web.operator_pages import pages_of_additions
from ingest.web.site import ASSETS


class FileBatch(NamedTuple):
    name: str
    stamp: str | None
    """It is None for files that are always written, because they are few or depend on the time."""
    paths: list[str]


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
    return hashed(code.hexdigest(), sys.version, libraries, marks.mark_of_the_store(view), private)


def _of_runs(view: View) -> Iterator[FileBatch]:
    for hold, mark in marks.marks_of_holds(view):
        yield FileBatch(f"hold {hold}", None if mark is None else hashed(mark), [f"holds/{hold}.html"])
    for run, added, mark in marks.marks_of_runs(view):
        more = (paths.additions_path(run, page) for page in range(2, 2 + pages_of_additions(added)))
        yield FileBatch(f"run {run}", hashed(mark), [*more, f"runs/{run}.html"])


def every_batch(view: View) -> Iterator[FileBatch]:
    """Yield the batches, each page after those that it links to, so that a half-written site has few dead links."""
    parts = view.cached(marks.marks_of_parts)()
    of_source = {name: hashed([part.mark for part in parts.values() if part.source == name]) for name in view.sources}

    def stamp_of(targets: Iterable[FoundBenchmark]) -> str:
        return hashed([parts[partition, target.id].mark for target in targets for partition in target.partitions])

    yield FileBatch("assets", None, list(ASSETS))
    for (partition, benchmark_id), part in parts.items():
        files = [paths.record_path(key, kind) for key in part.keys for kind in ("json", "html")]
        yield FileBatch(f"records {partition} {benchmark_id}", part.mark, files)
    for target in every_benchmark(view):
        others = (other for name in view.repeaters for other in namesakes_in(view, target, name))
        path = paths.benchmark_path(target.source, target.id)
        yield FileBatch(f"page {path}", stamp_of([target, *others]), [path])
    users = view.cached(directory.users)()
    for source in directory.competitive_sources(view):
        own = (paths.user_path(source, user["author"]) for user in users if user["source"] == source)
        stamp = hashed(of_source[source], marks.mark_of_moves(view, source))
        yield FileBatch(f"users of {source}", stamp, list(filter(None, own)))
    for row in directory.collections(view):
        targets = (t for t in every_benchmark(view, row["source"]) if row["collection"] in t.collections)
        path = paths.collection_path(row["source"], row["collection"])
        yield FileBatch(f"page {path}", stamp_of(targets), [path])
    yield from _of_runs(view)
    yield FileBatch("search", hashed(of_source), list(search_index.shard_paths(view)))
    yield FileBatch("lists", hashed(of_source), ["search-index.js", "benchmarks.html", "competitors.html"])
    yield FileBatch("overview", None, ["holds.html", "runs.html", "last-day.html", "find.html", "index.html"])


_OWN_MARKS: dict[re.Pattern[str], Callable[..., object]] = {
    re.compile(r"(users|names)/([^/]+)/(.+)\.html"): competitor_pages.mark_of_user,
    re.compile(r"records/by-(digest|number)-([0-9a-f]{0,2})\.js"): search_index.mark_of_shard,
    re.compile(r"search-index\.js"): search_index.mark_of_index,
}
"""The pages that can tell whether they have changed for much less than it costs to make them."""


def stamp_of_page(view: View, path: str) -> str | None:
    """Return a page's own stamp, if it has one. It is worked out only when its batch is out of date."""
    for pattern, mark in _OWN_MARKS.items():
        if match := pattern.fullmatch(path):
            return hashed(mark(view, *map(paths.decoded, match.groups())), view.cached(marks.mark_of_people)())
    return None
