"""The table of routes, which the server and the static report share."""

import re
from collections.abc import Callable
from urllib.parse import parse_qsl

from ingest.config import Config
from ingest.errors import NotFound
from ingest.questions.view import View
from ingest.web import competitor_pages, operator_pages, result_pages, search_index, search_pages
from ingest.web.find_page import find_page
from ingest.web.paths import decoded
from ingest.web.rendering import Page, as_page, asset

ASSETS = ("style.css", "site.js", "search.css", "search.js", "runs.js")
COPY_NOTICE = "copy.css"
"""The file that says when a static copy was written. All pages share it, so that they needn't be rewritten."""

_LIVE_NOTICE = b"/* ingest: these pages are live. */\n:root { --if-served: block; --if-copied: none; }\n"
_FIND = "find.html"
"""The one page that reads its query string. The list of benchmarks leaves that to its script."""
_NUMBER = "([0-9]{1,18})"
_ROUTES: dict[str, Callable[..., Page | bytes]] = {
    r"records/(.+)\.html": result_pages.record_page,
    r"records/(.+)\.json": result_pages.record_json,
    r"benchmarks/([^/]+)/(.+)\.html": result_pages.benchmark_page,
    r"benchmarks\.html": search_pages.list_page,
    r"search-index\.js": search_index.search_index,
    r"records/by-(digest|number)-([0-9a-f]{0,2})\.js": search_index.shard,
    r"users/([^/]+)/(.+)\.html": competitor_pages.user_with_id,
    r"names/([^/]+)/(.+)\.html": competitor_pages.user_with_name,
    r"collections/([^/]+)/(.+)\.html": competitor_pages.collection_page,
    r"competitors\.html": competitor_pages.competitor_list,
    r"index\.html": operator_pages.overview,
    r"last-day\.html": operator_pages.last_day_page,
    r"runs\.html": operator_pages.run_list,
    rf"runs/{_NUMBER}\.html": operator_pages.run_page,
    rf"runs/{_NUMBER}/added-([1-9][0-9]{{0,8}})\.html": operator_pages.run_page,
    r"holds\.html": operator_pages.hold_list,
    rf"holds/{_NUMBER}\.html": operator_pages.hold_page,
    f"({'|'.join(map(re.escape, ASSETS))})": lambda view, config, name: asset(name).encode(),
    re.escape(COPY_NOTICE): lambda view, config: _LIVE_NOTICE,
}
_PATTERNS = [(re.compile(pattern), make) for pattern, make in _ROUTES.items()]


def is_route(path: str) -> bool:
    return path == _FIND or any(pattern.fullmatch(path) for pattern, _ in _PATTERNS)


def content(view: View, config: Config, path: str, query: str = "") -> bytes:
    """Render the file at a path of the site. Raises NotFound if there is no such page."""
    if path == _FIND:
        return as_page(find_page(view, dict(parse_qsl(query, keep_blank_values=True))), path).encode()
    for pattern, make in _PATTERNS:
        if match := pattern.fullmatch(path):
            made = make(view, config, *map(decoded, match.groups()))
            return made if isinstance(made, bytes) else as_page(made, path).encode()
    raise NotFound("there is no such page")
