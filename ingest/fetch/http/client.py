"""Fetching from one source: politely, with retries, and only from where its adapter allows."""

import logging
import re
import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from urllib.parse import urljoin, urlsplit

import tenacity

from ingest.fetch.http.connections import Connections, Response, asked_wait
from ingest.fetch.http.limits import RequestFailed, TransientError, is_loopback, is_within
from manifests.source import Reply

log = logging.getLogger(__name__)

LONGEST_WAIT = 330
"""The longest pause, in seconds, that a run waits out. If a source asks for more, the run stops asking it."""
_MOST_REDIRECTS = 5
_RAISE_THE_TIMEOUT = ": on a slow link, raise the source's `timeout` setting, or give --timeout"
_BACK_OFF = tenacity.wait_exponential(multiplier=0.5, max=30) + tenacity.wait_random(0, 0.5)
_GIVE_UP = tenacity.stop_before_delay(1200)
_GIVE_UP_IF_UNREACHABLE = tenacity.stop_before_delay(20)


def _fault(state: tenacity.RetryCallState) -> TransientError:
    fault = state.outcome and state.outcome.exception()
    assert isinstance(fault, TransientError)
    return fault


class Client:
    """The transport for a source on the network. It is thread-safe."""

    local = False

    def __init__(
        self,
        base_url: str,
        *,
        rate: float,
        timeout: float,
        retries: int,
        redirect_origins: Sequence[str] = (),
        wait_for_network: float = 0,
        sleep: Callable[[float], object] | None = None,
        now: Callable[[], float] = time.monotonic,
    ) -> None:
        self.requests = 0
        self._base_url, self._retries = base_url, retries
        # A stand-in on loopback, which may be read with no rate limit, can't send us on to real hosts.
        named = [origin for origin in redirect_origins if is_loopback(origin) or not is_loopback(base_url)]
        self._origins = [base_url, *named]
        self._connections = Connections(base_url, timeout, when_late=_RAISE_THE_TIMEOUT)
        self._sleep = sleep or self._connections.closed.wait
        self._pacer = Pacer(rate, self._sleep, now)
        self._lock = threading.Lock()
        self._refusal: str | None = None
        self._now, self._wait_for_network_until = now, now() + wait_for_network

    def close(self) -> None:
        self._connections.close()

    def url(self, path: str) -> str:
        return f"{self._base_url}/{path.lstrip('/')}" if path else self._base_url

    def get(self, path: str, stored: Reply | None = None) -> Reply:
        """Fetch a path, conditionally if there is a stored reply. A failure is returned as a reply with an error."""
        url = self.url(path)
        conditions = {"If-None-Match": stored.etag, "If-Modified-Since": stored.last_modified} if stored else {}
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(TransientError),
            wait=lambda state: max(_fault(state).wait, _BACK_OFF(state)),
            stop=self._has_tried_enough,
            sleep=lambda seconds: self._back_off(path, seconds),
            reraise=True,
        )
        try:
            response = retrying(self._follow, url, {name: value for name, value in conditions.items() if value})
        except RequestFailed as error:
            return Reply(path, url, None, error=str(error))
        age = _age(response)
        if response.status == 304 and stored:
            return replace(stored, path=path, age=age)
        if response.status != 200:
            return Reply(path, url, response.status, error=f"HTTP {response.status}", age=age)
        etag, modified = (_ascii(response.headers.get(name)) for name in ("ETag", "Last-Modified"))
        link = response.next_link
        return Reply(path, url, 200, response.body, etag=etag, last_modified=modified, next_link=link, age=age)

    def _has_tried_enough(self, state: tenacity.RetryCallState) -> bool:
        if _fault(state).unreachable and self._now() < self._wait_for_network_until:
            return False
        out_of_time = _GIVE_UP_IF_UNREACHABLE if _fault(state).unreachable else _GIVE_UP
        return state.attempt_number > self._retries or out_of_time(state)

    def _back_off(self, path: str, seconds: float) -> None:
        log.info("trying %s again in %.1f s", path, seconds, extra={"event": "retry"})
        self._sleep(seconds)

    def _follow(self, url: str, headers: dict[str, str]) -> Response:
        for _ in range(_MOST_REDIRECTS + 1):
            response = self._request(url, headers)
            if response.status not in (301, 302, 303, 307, 308) or "Location" not in response.headers:
                return response
            try:
                url = urljoin(url, response.headers["Location"])
                if not is_within(url, self._origins):
                    host = urlsplit(url).netloc.rpartition("@")[2]
                    raise RequestFailed(f"redirected to {host}, which this source's adapter does not name")
            except ValueError:
                raise RequestFailed("redirected to an address that is not valid") from None
        raise RequestFailed("redirected too many times")

    def _request(self, url: str, headers: dict[str, str]) -> Response:
        if not self._refusal:
            self._pacer.wait()
        if self._refusal or self._connections.closed.is_set():
            raise RequestFailed(self._refusal or "the run was stopped")
        with self._lock:
            self.requests += 1
        response = self._connections.exchange("GET", url, headers)
        self._wait_for_network_until = 0  # the network is up
        if response.status not in (408, 429) and response.status < 500:
            return response
        wait = asked_wait(response.status, response.headers)
        if wait > LONGEST_WAIT:
            self._refusal = (
                f"HTTP {response.status}, and the source asks for a pause of {wait:.0f} s; run again after it"
            )
            raise RequestFailed(self._refusal)
        self._pacer.pause(wait)
        raise TransientError(f"HTTP {response.status}", wait=wait)


def _age(response: Response) -> int:
    seconds = response.headers.get("Age", "").partition(",")[0].strip()
    return int(seconds) if re.fullmatch("[0-9]{1,10}", seconds) else 0


def _ascii(header: str | None) -> str | None:
    """Drop a validator that is not ASCII, since it could not be sent back in a request."""
    return header if header and header.isascii() else None


class Pacer:
    """A rate limiter that spaces requests evenly across all threads."""

    def __init__(
        self, rate: float, sleep: Callable[[float], object], now: Callable[[], float] = time.monotonic
    ) -> None:
        self._interval = 1 / rate if rate else 0
        self._sleep, self._now = sleep, now
        self._lock = threading.Lock()
        self._next = self._paused_until = 0.0

    def pause(self, seconds: float) -> None:
        with self._lock:
            self._paused_until = max(self._paused_until, self._now() + seconds)

    def wait(self) -> None:
        while True:
            with self._lock:
                now = self._now()
                slot = max(now, self._next, self._paused_until)
                self._next = slot + self._interval
            if slot > now:
                self._sleep(slot - now)
            if self._paused_until <= slot:  # otherwise a pause was asked for while we slept
                return
