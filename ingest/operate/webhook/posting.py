"""Posting one message, to a web address or through Apprise. The address is a secret, and is never logged."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from contextvars import copy_context
from typing import NamedTuple, TypeVar
from urllib.parse import parse_qsl, urlsplit

import orjson

from ingest import __version__
from ingest.fetch.http.limits import RequestFailed

INTERVAL = 1.0
"""The shortest time between two messages, in seconds."""

_TIMEOUT, _APPRISE_TIMEOUT, _SHORT_WAIT = 10, 30, 30  # seconds
_TRIES = 3
# Discord refuses any other form. The project has no address of its own, so this is a reserved one.
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"DiscordBot (https://ingest.invalid, {__version__})"}
_LOGGERS_OF_ADDRESSES = ("apprise", "urllib3", "oauthlib", "requests_oauthlib")

_T = TypeVar("_T")


class Outcome(NamedTuple):
    """The result of posting one message."""

    status: int | None
    problem: str | None
    wait: float = 0
    """The seconds that the webhook asked us to wait before the next message."""
    unusable: bool = False
    """Whether nothing can be sent to this address until the operator corrects the set-up."""

    @property
    def is_refusal(self) -> bool:
        """Tell whether the webhook rejected the message, so that sending it again would not help."""
        return bool(self.problem) and self.status is not None and self.status < 500 and self.status != 429

    @property
    def stops_all(self) -> bool:
        """Tell whether no other message should be tried for now."""
        return self.unusable or self.status == 429 or self.wait > 0


def within(seconds: float, work: Callable[[], _T]) -> _T | None:
    """Return the result of some work, or None if it raises or takes too long. Late work can't delay the exit."""
    results: list[_T] = []

    def attempt() -> None:
        with suppress(Exception):  # its traceback could show the address
            results.append(work())

    thread = threading.Thread(target=copy_context().run, args=(attempt,), daemon=True)
    thread.start()
    thread.join(seconds)
    return results[0] if results else None


def post(webhook: str, message: str) -> Outcome:
    """Send one message, which is a JSON body. A service that Apprise reaches gets only its text."""
    if webhook.lower().startswith(("http:", "https:")):
        return _post_json(webhook, message)
    with _libraries_silenced():
        outcome = within(_APPRISE_TIMEOUT, lambda: _notify(webhook, orjson.loads(message)["text"]))
    return outcome or Outcome(None, "Apprise did not finish sending the message")


def _address(webhook: str) -> str:
    """Add `wait=true` to a Discord address. Without it, Discord doesn't report a message that it lost."""
    parts = urlsplit(webhook)
    is_discord = parts.path.startswith("/api/") and "/webhooks/" in parts.path
    if is_discord and "wait" not in dict(parse_qsl(parts.query)):
        return parts._replace(query="&".join(filter(None, (parts.query, "wait=true")))).geturl()
    return webhook


def _post_json(webhook: str, message: str) -> Outcome:
    """Post a message, and try again if the webhook asks for only a short wait."""
    from ingest.fetch.http.connections import Connections, asked_wait  # httpx is slow to import

    with closing(Connections(webhook, _TIMEOUT)) as connections:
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
    delivered = reply.status < 300 or reply.status in (302, 303)  # those two point to the result of an accepted POST
    return Outcome(reply.status, None if delivered else f"HTTP {reply.status}", wait)


@contextmanager
def _libraries_silenced() -> Iterator[None]:
    """Turn off the logs of Apprise and of the libraries under it, which quote addresses and tokens."""
    levels = {logger: logger.level for logger in map(logging.getLogger, _LOGGERS_OF_ADDRESSES)}
    try:
        for logger in levels:
            logger.setLevel(logging.CRITICAL + 1)
        yield
    finally:
        for logger, level in levels.items():
            logger.setLevel(level)


def _notify(address: str, text: str) -> Outcome:
    try:
        import apprise
    except ImportError:
        remedy = "run `pip install apprise`, or install the `apprise` extra"
        return Outcome(None, f"an address that is not http or https needs Apprise: {remedy}", unusable=True)
    services = apprise.Apprise(asset=apprise.AppriseAsset(async_mode=False))
    if not services.add(address):
        return Outcome(None, "it is not an address that Apprise can use", unusable=True)
    sent = services.notify(text, title="ingest", body_format=apprise.NotifyFormat.TEXT)
    return Outcome(None, None if sent else "Apprise could not deliver the message")
