"""Serving the site over HTTP, read-only and on loopback."""

import logging
import re
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote

from ingest.config import Config
from ingest.errors import IngestError, NotFound
from ingest.opening import opened_for_reading
from ingest.questions.view import View
from ingest.web.rendering import Page, as_page
from ingest.web.site import content
from store.errors import StoreError
from store.read_only import ReadOnlyStore

log = logging.getLogger(__name__)

_TYPES = {"html": "text/html", "json": "application/json", "css": "text/css", "js": "text/javascript"}
_OUR_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:[0-9]+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


class _Views:
    """Gives each request a view. Requests take turns with the temporary copy of an outdated store, to make it once."""

    def __init__(self) -> None:
        self._lock, self._kept = threading.Lock(), ExitStack()
        self._copy: ReadOnlyStore | None = None

    @contextmanager
    def opened(self, path: Path) -> Iterator[View]:
        with ExitStack() as stack:
            store = stack.enter_context(opened_for_reading(path))
            if store.is_copy:  # none has been made yet: that happens at the first read
                stack.enter_context(self._lock)
                if self._copy is None or self._copy.path != path or not self._copy.is_copy:
                    self._kept.close()
                    self._copy = self._kept.enter_context(opened_for_reading(path))
                store = self._copy
            elif self._copy:
                self.close()
            yield stack.enter_context(View.opened(store))

    def close(self) -> None:
        with self._lock:
            self._copy = None
            self._kept.close()


def _answer(views: _Views, settings: Callable[[], Config], host: str, target: str) -> tuple[HTTPStatus, str, bytes]:
    if not _OUR_HOST.fullmatch(host):  # another site's name that was made to resolve to this machine
        return HTTPStatus.FORBIDDEN, "text/plain", b"These pages are served only as localhost or 127.0.0.1.\n"
    quoted, _, query = target.partition("?")
    path = unquote(quoted).removeprefix("/") or "index.html"
    try:
        config = settings()
        with views.opened(config.db) as view:
            return HTTPStatus.OK, _TYPES.get(path.rpartition(".")[2], ""), content(view, config, path, query)
    except (IngestError, StoreError) as error:
        status = HTTPStatus.NOT_FOUND if isinstance(error, NotFound) else HTTPStatus.SERVICE_UNAVAILABLE
        page = Page("error.html", {"title": status.phrase, "message": str(error)})
    return status, "text/html", as_page(page, path).encode()


def review_server(settings: Callable[[], Config], port: int) -> ThreadingHTTPServer:
    """Create the server. It calls `settings` for each request, so an edit to them takes effect at once."""
    views = _Views()

    class Server(ThreadingHTTPServer):
        def server_close(self) -> None:
            super().server_close()
            views.close()

    class Handler(BaseHTTPRequestHandler):
        timeout = 30
        disable_nagle_algorithm = True

        def do_GET(self) -> None:
            status, media_type, body = _answer(views, settings, self.headers.get("Host", ""), self.path)
            self.send_response(status)
            self.send_header("Content-Type", f"{media_type}; charset=utf-8")
            self.send_header("Content-Length", str(len(body)))
            for name, value in _HEADERS.items():
                self.send_header(name, value)
            with suppress(ConnectionError):
                self.end_headers()
                self.wfile.write(body if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, format: str, *args: object) -> None:
            log.info(format, *args, extra={"event": "request"})

    with opened_for_reading(settings().db):  # a missing store is an error now, not on each page
        pass
    try:
        return Server(("127.0.0.1", port), Handler)
    except OSError as error:
        raise IngestError(f"can't listen on port {port} ({error.strerror}): choose another with --port") from None
