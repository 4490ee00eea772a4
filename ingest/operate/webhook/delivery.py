"""Queueing each run's notification, and sending it. The webhook's address is a secret, and is never logged."""

import logging
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, urlsplit

from ingest import __version__
from ingest.config import Config
from ingest.fetch.http.limits import RequestFailed
from ingest.operate.webhook.messages import about_run, message
from ingest.questions.changes.diff import diff_of_run, summary_of
from store import authors, ledger, outbox
from store.database import LATEST, Store
from store.errors import StoreError
from store.hints import command_line
from store.locks import lock, lock_folder

log = logging.getLogger(__name__)

INTERVAL = 1.0
"""The shortest time between two messages, in seconds."""

_TIMEOUT, _SHORT_WAIT, _LONGEST_PAUSE = 10, 30, 3600  # seconds
_TRIES = 3
# Discord refuses any other form. The project has no address of its own, so this is a reserved one.
_HEADERS = {"Content-Type": "application/json", "User-Agent": f"DiscordBot (https://ingest.invalid, {__version__})"}


class Outcome(NamedTuple):
    """The result of posting one message."""

    status: int | None
    problem: str | None
    wait: float = 0
    """The seconds that the webhook asked us to wait before the next message."""

    @property
    def is_refusal(self) -> bool:
        """Tell whether the webhook rejected the message, so that sending it again would not help."""
        return self.status is not None and 400 <= self.status < 500 and self.status != 429


def _address(webhook: str) -> str:
    """Add `wait=true` to a Discord address. Without it, Discord doesn't report a message that it lost."""
    parts = urlsplit(webhook)
    is_discord = parts.path.startswith("/api/") and "/webhooks/" in parts.path
    if is_discord and "wait" not in dict(parse_qsl(parts.query)):
        return parts._replace(query="&".join(filter(None, (parts.query, "wait=true")))).geturl()
    return webhook


def post(webhook: str, message: str) -> Outcome:
    """Post one message, and try again if the webhook asks for only a short wait."""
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
    return Outcome(reply.status, None if reply.status < 300 else f"HTTP {reply.status}", wait)


def _message_about(store: Store, config: Config, run: ledger.Run) -> str | None:
    follows_on = (
        run.mode in ("backfill", "sync") and run.outcome != "interrupted" and not (run.filtered and run.outcome == "ok")
    )
    last = ledger.previous_sync(store, run) if follows_on else None
    diff = diff_of_run(store, run.id, brief=True, watch=config.watch, every_leader=True)
    command = command_line("", config.db)
    return about_run(summary_of(run), summary_of(last) if last else None, diff, config.watch, command)


def send_waiting(store: Store, webhook: str) -> tuple[int, str | None]:
    """Send the queued messages, oldest first, until one fails. Return the number sent, and any problem."""
    sent = 0
    with lock(store.path, "_webhook"):
        for run, waiting in outbox.waiting(store):
            pause = outbox.not_before(store) - time.time()
            if 2 * INTERVAL < pause <= _LONGEST_PAUSE:
                return sent, f"it asked for a pause, of which {pause:.0f} s are left"
            time.sleep(min(max(pause, 0), INTERVAL))
            outcome = post(webhook, waiting)
            with store.writing():
                outbox.set_not_before(store, time.time() + min(max(outcome.wait, INTERVAL), _LONGEST_PAUSE))
                if outcome.is_refusal or not outcome.problem:
                    outbox.remove(store, run)
                    outbox.set_refusal(store, outcome.status if outcome.problem else None)
            if outcome.problem:
                then = "the message was dropped" if outcome.is_refusal else "it is tried again after the next run"
                return sent, f"{outcome.problem}; {then}"
            sent += 1
    return sent, None


def _crash_mark(config: Config, source: str) -> Path:
    return lock_folder(config.db) / f"{source}.crashed"


def _warn_of_watched_names(store: Store, config: Config, source: str) -> None:
    if not config.watch:
        return
    known = [(id_, name) for own, id_, name in authors.all_names(store, LATEST) if own == source]
    for id_, name in known:
        if name in config.watch and all(name != other for other, _ in known):
            log.warning("notify.watch takes user ids, so %r is not watched: write %r", name, id_)


def after_run(store: Store, config: Config, source: str) -> None:
    """Queue notifications for the source's last run and any killed run before it, and then send the queue."""
    with suppress(StoreError, OSError):  # this includes SourceBusy, if another process is sending
        with store.writing():
            _warn_of_watched_names(store, config, source)
            for ended in ledger.unannounced_runs(store, source):
                text = config.webhook and _message_about(store, config, ended)
                if config.webhook and _crash_mark(config, source).exists():
                    _crash_mark(config, source).unlink()
                    text = text or message([f"ingest ({source}) can use its store again."], summary=summary_of(ended))
                if text:
                    outbox.add(store, ended.id, text)
                ledger.mark_announced(store, ended.id)
        if config.webhook and (problem := send_waiting(store, config.webhook)[1]):
            log.warning("the webhook failed (%s)", problem, extra={"event": "webhook-failed"})


def about_crash(config: Config, source: str, error: Exception) -> None:
    """Post a crash straight to the webhook, since the store may not be able to queue a message.

    A marker file beside the store keeps a lasting failure from being announced twice.
    """
    mark = _crash_mark(config, source)
    if config.webhook and not mark.exists():
        text = message([f"ingest ({source}) failed: {error}"], summary={"source": source, "outcome": "failed"})
        if not post(config.webhook, text).problem:
            with suppress(OSError):
                mark.parent.mkdir(exist_ok=True)
                mark.touch()
