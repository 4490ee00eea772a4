"""The site's files, in batches that need making again only when their stamp differs."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import orjson

from adapters.common.description import describe
from ingest.config import Config
from ingest.questions.competitors import directory
from ingest.questions.competitors.user import default_start
from ingest.questions.lookup import every_benchmark
from ingest.questions.view import View
from ingest.web import paths
from ingest.web.operator_pages import pages_of_additions
from ingest.web.site import ASSETS
from store import holds, inventory, ledger, partitions
from store.identity import identity_of


class Batch(NamedTuple):
    name: str
    stamp: str | None
    """None for files that are always made: they are few, or depend on the time."""
    paths: list[str]


def _stamp(*marks: object) -> str:
    return hashlib.sha256(orjson.dumps(marks)).hexdigest()[:20]


def stamp_of_everything(view: View, config: Config) -> str:
    """Of what every page depends on: the code, the store and where it is, and the settings that pages show."""
    code = hashlib.sha256()
    for package in ("ingest", "adapters"):
        for file in sorted((Path(__file__).parents[2] / package).rglob("*.*")):
            code.update(file.read_bytes() if file.suffix in (".py", ".html", ".css", ".js") else b"")
    sources = [describe(view.adapter(source)) for source in ledger.sources(view.store)]
    files = [str(path.absolute()) for path in (config.db, config.path) if path]
    store = identity_of(view.store.connection), inventory.pruning_mark(view.store)
    return _stamp(code.hexdigest(), sources, files, store, config.watch)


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
    """A page comes after those that it leads to, so a site that is being rewritten has few dead links."""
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
    catalogs = [stamp for source, stamp in of_source.items() if view.is_second_hand(source)]
    for target in every_benchmark(view):
        path = paths.benchmark_path(target.source, target.id)
        yield Batch(path, _stamp([stamps[partition] for partition in target.partitions], catalogs), [path])
    users = view.remembered(directory.users)()
    for source in directory.competitive_sources(view):
        since = inventory.first_change_after(store, default_start(view, source))
        own = (paths.user_path(source, user["author"]) for user in users if user["source"] == source)
        yield Batch(f"users of {source}", _stamp(of_source[source], since), list(filter(None, own)))
    for row in directory.collections(view):
        targets = (t for t in every_benchmark(view, row["source"]) if row["collection"] in t.collections)
        path = paths.collection_path(row["source"], row["collection"])
        yield Batch(path, _stamp([stamps[partition] for t in targets for partition in t.partitions]), [path])
    yield from _of_runs(view)
    yield Batch("lists", _stamp(of_source), ["search-index.js", "benchmarks.html", "competitors.html"])
    yield Batch("overview", None, ["holds.html", "runs.html", "last-day.html", "index.html"])
