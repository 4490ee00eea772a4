"""When a request may start."""

import re
import threading
import time
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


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
