"""Sending one message. The address is a secret, and is never logged."""

import time
from contextlib import closing
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from ingest import __version__
from ingest.fetch.http.body import RequestFailed
from ingest.fetch.http.pacing import asked_wait

INTERVAL = 1.0
"""The least seconds between two messages."""

_SECONDS, _SHORT_WAIT, _TRIES = 10, 30, 3
# Discord refuses any other form. The project has no address of its own, so this is a reserved one.
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"DiscordBot (https://ingest.invalid, {__version__})"}


class Outcome(NamedTuple):
    status: int | None
    problem: str | None
    wait: float = 0
    """The seconds for which the other end wants to be left alone."""

    @property
    def is_refusal(self) -> bool:
        """Sending the same again would not help."""
        return self.status is not None and 400 <= self.status < 500 and self.status != 429


def _address(webhook: str) -> str:
    """Discord reports a message that it lost only if it is asked to wait."""
    parts = urlsplit(webhook)
    is_discord = parts.path.startswith("/api/") and "/webhooks/" in parts.path
    if is_discord and "wait" not in dict(parse_qsl(parts.query)):
        return parts._replace(query="&".join(filter(None, (parts.query, "wait=true")))).geturl()
    return webhook


def post(webhook: str, message: str) -> Outcome:
    """After a short Retry-After, it sends again."""
    from ingest.fetch.http.connections import Connections

    with closing(Connections(webhook, _SECONDS)) as connections:
        for tries_left in reversed(range(_TRIES)):
            try:
                reply = connections.exchange("POST", _address(webhook), _HEADERS, message.encode())
            except RequestFailed as error:
                return Outcome(None, str(error))
            wait = asked_wait(reply.status, reply.headers)
            asks_again = reply.status in (429, 503) and "Retry-After" in reply.headers
            if not (asks_again and tries_left and wait <= _SHORT_WAIT):
                break
            time.sleep(max(wait, INTERVAL))
    return Outcome(reply.status, None if reply.status < 300 else f"HTTP {reply.status}", wait)
