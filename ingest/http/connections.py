"""Single exchanges, each with a deadline from start to finish.

httpx times only each wait, so a reply that drips never times out. Here every thread has connections of
its own, and a watchdog shuts the sockets of any thread that is past its deadline.
"""

import logging
import math
import socket
import ssl
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import httpx

from ingest import __version__
from ingest.http.body import PassingFault, RequestFailed, read_body

USER_AGENT = f"leaderboard-ingest/{__version__} (an automated mirror of public benchmark results)"
_CONNECT_SECONDS = 6

# httpx logs each URL, and a webhook's is a secret.
_ours = threading.local()
logging.getLogger("httpx").addFilter(lambda _: not getattr(_ours, "exchanging", False))


@dataclass(frozen=True)
class Response:
    status: int
    headers: Mapping[str, str]
    body: bytes


class _Line:
    """One thread's connections."""

    def __init__(self, client: httpx.Client) -> None:
        self.client = client
        self.deadline = math.inf
        self._sockets: list[socket.socket] = []

    def trace(self, event: str, info: Mapping[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            still_open = [sock for sock in self._sockets if sock.fileno() >= 0]
            self._sockets = [*still_open, info["return_value"].get_extra_info("socket")]

    def cut(self) -> None:
        for sock in self._sockets:
            with suppress(OSError, TypeError):
                socket.socket.shutdown(sock, socket.SHUT_RDWR)  # below TLS, whose state is its reader's


class Connections:
    def __init__(self, timeout: float, *, direct: bool) -> None:
        """`direct` ignores any proxy in the environment."""
        self._timeout, self._direct = timeout, direct
        self._lines: dict[int, _Line] = {}
        self._lock = threading.Lock()
        self._tls: ssl.SSLContext | None = None
        self.closed = threading.Event()
        threading.Thread(target=self._watch, daemon=True).start()

    def _watch(self) -> None:
        while not self.closed.wait(0.1):
            for line in list(self._lines.values()):
                if time.monotonic() > line.deadline:
                    line.cut()

    def close(self) -> None:
        """Requests in flight end at once."""
        self.closed.set()
        for line in list(self._lines.values()):
            line.cut()
            if line.deadline == math.inf:
                line.client.close()

    def _line(self) -> _Line:
        thread = threading.get_ident()
        if thread not in self._lines:
            with self._lock:
                self._tls = self._tls or httpx.create_ssl_context()
            client = httpx.Client(
                headers={"User-Agent": USER_AGENT, "Accept-Encoding": "gzip"},
                timeout=httpx.Timeout(self._timeout, connect=min(self._timeout, _CONNECT_SECONDS)),
                verify=self._tls,
                trust_env=not self._direct,
            )
            self._lines[thread] = _Line(client)
        return self._lines[thread]

    def exchange(self, method: str, url: str, headers: Mapping[str, str], content: bytes | None = None) -> Response:
        """Raises RequestFailed, whose message never holds the URL. Redirects are returned, not followed."""
        late = PassingFault(f"no whole reply within {self._timeout:g} s")
        try:
            line = self._line()
        except (OSError, ValueError, ImportError) as error:
            raise RequestFailed(f"the proxy or certificate settings can't be used ({error})") from None
        deadline = line.deadline = time.monotonic() + self._timeout
        _ours.exchanging = True
        try:
            with line.client.stream(
                method, url, headers=headers, content=content, extensions={"trace": line.trace}
            ) as reply:
                body = read_body(reply.iter_raw(), reply.headers.get("Content-Encoding", ""))
        except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
            raise PassingFault(f"can't connect ({error}); check the network", unreachable=True) from None
        except (httpx.InvalidURL, httpx.UnsupportedProtocol, UnicodeError):
            raise RequestFailed("not a valid address") from None
        except httpx.HTTPError as error:
            raise late if time.monotonic() >= deadline else PassingFault(f"the connection broke ({error})") from None
        finally:
            line.deadline, _ours.exchanging = math.inf, False
            if self.closed.is_set():
                line.client.close()
        if time.monotonic() >= deadline:  # a body with no stated length just ends when its socket is cut
            raise late
        return Response(reply.status_code, reply.headers, body)
