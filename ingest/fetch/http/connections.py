"""Sending single HTTP requests, each with a deadline from start to finish.

httpx times only each wait, so a reply that trickles in never times out. Here every thread has connections of its own,
and a watchdog shuts the sockets of any thread that is past its deadline.
"""

import math
import re
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from functools import lru_cache
from typing import Any
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import httpx
from socksio import SOCKSError

from ingest import __version__
from ingest.fetch.http.limits import RequestFailed, TransientError, is_loopback, read_body

USER_AGENT = f"leaderboard-ingest/{__version__} (an automated mirror of public benchmark results)"
_HEADERS = {"User-Agent": USER_AGENT, "Accept": "*/*", "Accept-Encoding": "gzip"}
_CONNECT_SECONDS = 6


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes
    next_link: str | None


class _ThreadConnections:
    """One thread's connections, and the deadline of its current request."""

    def __init__(self) -> None:
        self.transports: dict[str | None, httpx.HTTPTransport] = {}
        """One transport for each proxy, since a redirect may lead to a host that has another proxy, or none."""
        self.deadline = math.inf
        self._sockets: list[socket.socket] = []

    def trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            still_open = [sock for sock in self._sockets if sock.fileno() >= 0]
            self._sockets = [*still_open, info["return_value"].get_extra_info("socket")]

    def abort(self) -> None:
        for sock in self._sockets:
            with suppress(OSError, TypeError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # bypass TLS, which the reading thread is using

    def close(self) -> None:
        for transport in list(self.transports.values()):
            transport.close()


def proxy_for(url: str) -> str | None:
    """Return the proxy that HTTPS_PROXY, NO_PROXY and their like give a URL. Loopback never goes through one.

    The standard library reads these variables. httpx's client would raise on an IPv6 range in NO_PROXY, and would
    ignore `host:443` there.
    """
    parts = urlsplit(url)
    port = parts.port or (443 if parts.scheme == "https" else 80)
    if is_loopback(url) or proxy_bypass(f"{parts.hostname}:{port}"):
        return None
    proxies = getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy


def _next_link(reply: httpx.Response) -> str | None:
    return next((link["url"] for link in reply.links.values() if "next" in link.get("rel", "").lower().split()), None)


def _certificate_fault(error: BaseException | None) -> str | None:
    if error is None or isinstance(error, ssl.SSLCertVerificationError):
        return error.verify_message if error else None
    return _certificate_fault(error.__cause__ or error.__context__)


class Connections:
    """Thread-safe connections to one URL's origin, and to the hosts that it redirects to.

    It uses httpx's transport without its client, which would keep cookies and log each URL, even a webhook's.
    """

    def __init__(self, url: str, timeout: float, when_late: str = "") -> None:
        """Set up the connections. `when_late` is advice that is added to the message of a timeout."""
        self._timeout, self._late = timeout, f"no complete reply within {timeout:g} s{when_late}"
        self._timeouts = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)).as_dict()
        self._by_thread: dict[int, _ThreadConnections] = {}
        self._lock, self._proxy_of_origin = threading.Lock(), lru_cache(64)(proxy_for)
        # Loading the certificates takes a while, and plain HTTP on loopback never needs them.
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT) if url.startswith("http:") and is_loopback(url) else None
        self.closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self.closed.wait(0.1):
            for thread in list(self._by_thread.values()):
                if time.monotonic() > thread.deadline:
                    thread.abort()

    def close(self) -> None:
        """Close the connections, ending any request in flight at once."""
        self.closed.set()
        for thread in list(self._by_thread.values()):
            thread.abort()
            if thread.deadline == math.inf:
                thread.close()

    def _transport(self, thread: _ThreadConnections, url: str) -> httpx.HTTPTransport:
        proxy = self._proxy_of_origin("/".join(url.split("/", 3)[:3]))
        if proxy not in thread.transports:
            try:
                with self._lock:
                    self._tls = self._tls or httpx.create_ssl_context()
                thread.transports[proxy] = httpx.HTTPTransport(self._tls, proxy=proxy)
            except OSError as error:
                raise RequestFailed(f"SSL_CERT_FILE or SSL_CERT_DIR can't be used ({error.strerror})") from None
            except (ValueError, httpx.InvalidURL):  # not quoted, as it may hold a password
                forms = "http://, https://, socks5:// or socks5h://"
                raise RequestFailed(f"HTTPS_PROXY, HTTP_PROXY or ALL_PROXY must be an {forms} address") from None
        return thread.transports[proxy]

    def exchange(self, method: str, url: str, headers: Mapping[str, str], content: bytes | None = None) -> Response:
        """Send one request, without following redirects. Raises RequestFailed, whose message never has the URL."""
        late = TransientError(self._late)
        thread = self._by_thread.setdefault(threading.get_ident(), _ThreadConnections())
        transport = self._transport(thread, url)
        deadline = thread.deadline = time.monotonic() + self._timeout
        try:
            extensions = {"timeout": self._timeouts, "trace": thread.trace}
            request = httpx.Request(
                method, url, headers={**_HEADERS, **headers}, content=content, extensions=extensions
            )
            if request.url.userinfo:
                request = next(httpx.BasicAuth(request.url.username, request.url.password).auth_flow(request))
            with closing(transport.handle_request(request)) as reply:
                body = read_body(reply.iter_raw(), reply.headers.get("Content-Encoding", ""))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            if why := _certificate_fault(error):
                remedy = "if your network has its own certificate authority, set SSL_CERT_FILE to its bundle"
                raise RequestFailed(f"the server's certificate is not trusted ({why}): {remedy}") from None
            raise TransientError(f"can't connect ({error}); check the network", unreachable=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
            raise RequestFailed("not a valid address") from None
        except (httpx.HTTPError, SOCKSError) as error:  # httpx doesn't wrap SOCKSError
            raise late if time.monotonic() >= deadline else TransientError(f"the connection broke ({error})") from None
        finally:
            thread.deadline = math.inf
            if self.closed.is_set():
                thread.close()
        if time.monotonic() >= deadline:  # a body with no stated length just ends when its socket is shut
            raise late
        return Response(reply.status_code, reply.headers, body, _next_link(reply))


def asked_wait(status: int, headers: Mapping[str, str]) -> float:
    """Return the seconds that a server asks us to wait, in Retry-After (seconds or a date) or RateLimit."""
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    if until := _date(value):
        return max(0, (until - (_date(headers.get("Date", "")) or datetime.now(UTC))).total_seconds())
    resets = re.findall(r"\b(?:t|reset)=([0-9]+)", headers.get("RateLimit", "")) if status == 429 else []
    return max(map(float, resets), default=0)


def _date(text: str) -> datetime | None:
    try:
        moment = parsedate_to_datetime(text)
    except (ValueError, OverflowError):
        return None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
