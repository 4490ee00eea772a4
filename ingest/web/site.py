"""The site as paths and their contents, which the server and the static report share."""

import re
from collections.abc import Iterator

from ingest.config import Config
from ingest.errors import NotFound
from ingest.queries import lookup, showing
from ingest.queries.exporting import Exporter
from ingest.queries.view import View
from ingest.reports.data import json_line
from ingest.web import pages
from ingest.web.paths import decoded, encoded
from ingest.web.rendering import Piece, as_page, asset
from store import holds, ledger
from store.records import stream, with_keys

_ASSETS = ("style.css", "search.js")


def content(view: View, config: Config, path: str) -> bytes:
    """Raises NotFound for a path that is no page."""
    if path in _ASSETS:
        return asset(path).encode()
    if match := re.fullmatch(r"records/(.+)\.(html|json)", path):
        for version in with_keys(view.store, [decoded(match[1])], view.upto).values():
            shown = showing.show(view, version)
            return (
                json_line(shown)
                if match[2] == "json"
                else as_page(pages.record_page(view, version, shown), path).encode()
            )
    return as_page(_pieces(view, config, path), path).encode()


def _pieces(view: View, config: Config, path: str) -> list[Piece]:
    if path == "index.html":
        return pages.overview(view, config)
    if path == "runs.html":
        return pages.run_list(view)
    if path == "benchmarks.html":
        return pages.benchmark_list(view)
    if match := re.fullmatch(r"(runs|holds)/([0-9]{1,18})\.html", path):
        return (pages.run_page if match[1] == "runs" else pages.hold_page)(view, int(match[2]))
    if match := re.fullmatch(r"benchmarks/([^/]+)/(.+)\.html", path):
        return pages.benchmark_page(view, lookup.benchmark_with_id(view, decoded(match[1]), decoded(match[2])))
    raise NotFound("there is no such page")


def every_file(view: View, config: Config) -> Iterator[tuple[str, bytes]]:
    """A page comes after those that it leads to, so a site that is being rewritten has few dead links."""
    exporter = Exporter(view)
    for version in stream(view.store, view.upto, None, active_only=False):
        shown, stem = showing.show(view, version, exporter=exporter), f"records/{encoded(version.record.key)}"
        yield f"{stem}.json", json_line(shown)
        yield f"{stem}.html", as_page(pages.record_page(view, version, shown), stem).encode()
    paths = [
        *_ASSETS,
        *(f"benchmarks/{encoded(f'{target.source}/{target.id}')}.html" for target in lookup.every_benchmark(view)),
        *(f"holds/{hold.id}.html" for hold in holds.every(view.store)),
        *(f"runs/{run.id}.html" for run in ledger.recent_runs(view.store)),
        *("benchmarks.html", "runs.html", "index.html"),
    ]
    for path in paths:
        yield path, content(view, config, path)
