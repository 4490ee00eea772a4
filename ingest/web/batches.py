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
from adapters.common.description import describe
from ingest.config import Config
from ingest.questions.catalogs import is_catalog
from ingest.questions.competitors import directory
from ingest.questions.competitors.user import default_start
from ingest.questions.lookup import every_benchmark
from ingest.questions.view import View
from ingest.web import paths
from ingest.web.operator_pages import pages_of_additions
from ingest.web.search_index import shard_paths
from ingest.web.site import ASSETS
from store import holds, inventory, ledger, partitions
from store.hints import command_line
from store.ledger import identity_of


class Batch(NamedTuple):
    name: str
    stamp: str | None
    """It is None for files that are always written, because they are few or depend on the time."""
    paths: list[str]


def _stamp(*marks: object) -> str:
    return hashlib.sha256(orjson.dumps(marks)).hexdigest()[:20]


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
    sources = [(describe(view.adapter(name)), bool(registry.find(name))) for name in ledger.sources(view.store)]
    store = identity_of(view.store.connection), inventory.pruning_mark(view.store)
    files = [str(path.absolute()) for path in (config.db, config.path) if path]
    private = files, command_line(""), config.watch
    data = sources, store, view.catalog_ages(ledger.sources(view.store), (), ())  # pages give a catalog's age
    return _stamp(code.hexdigest(), sys.version, libraries, data, view.is_public or private)


def _of_runs(view: View) -> Iterator[Batch]:
    store = view.store
    names, every = inventory.renaming_mark(store), holds.every(store)
    for hold in every:
        stamp = None if hold.state == "open" else _stamp(names, hold.state)
        yield Batch(f"hold {hold.id}", stamp, [f"holds/{hold.id}.html"])
    for run in ledger.recent_runs(store):
        states = [hold.state for hold in every if hold.run <= run.id <= (hold.closed_run or run.id)]
        more = range(2, 2 + pages_of_additions(run.tally.get("changes", {}).get("added", 0)))
        files = [*(paths.additions_path(run.id, page) for page in more), f"runs/{run.id}.html"]
        yield Batch(f"run {run.id}", _stamp(names, run.outcome, run.tally, states), files)


def every_batch(view: View) -> Iterator[Batch]:
    """Yield the batches, each page after those that it links to, so that a half-written site has few dead links."""
    store = view.store
    stamps = {partition: _stamp(marks) for partition, marks in inventory.partition_marks(store).items()}
    of_source = {
        source: _stamp([stamps[partition.id] for partition in partitions.of_source(store, source).values()])
        for source in ledger.sources(store)
    }
    yield Batch("assets", None, list(ASSETS))
    for partition, keys in inventory.keys_by_partition(store).items():
        files = [paths.record_path(key, kind) for key in keys for kind in ("json", "html")]
        yield Batch(f"partition {partition}", stamps[partition], files)
    catalogs = [stamp for source, stamp in of_source.items() if is_catalog(view, source)]
    for target in every_benchmark(view):
        path = paths.benchmark_path(target.source, target.id)
        yield Batch(path, _stamp([stamps[partition] for partition in target.partitions], catalogs), [path])
    users = view.cached(directory.users)()
    for source in directory.competitive_sources(view):
        since = inventory.first_change_after(store, default_start(view, source))
        own = (paths.user_path(source, user["author"]) for user in users if user["source"] == source)
        yield Batch(f"users of {source}", _stamp(of_source[source], since), list(filter(None, own)))
    for row in directory.collections(view):
        targets = (t for t in every_benchmark(view, row["source"]) if row["collection"] in t.collections)
        path = paths.collection_path(row["source"], row["collection"])
        yield Batch(path, _stamp([stamps[partition] for t in targets for partition in t.partitions]), [path])
    yield from _of_runs(view)
    yield Batch("search", _stamp(of_source), list(shard_paths(view)))
    yield Batch("lists", _stamp(of_source), ["search-index.js", "benchmarks.html", "competitors.html"])
    yield Batch("overview", None, ["holds.html", "runs.html", "last-day.html", "find.html", "index.html"])
