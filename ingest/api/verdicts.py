"""An operator's verdicts and notes. A verdict returns one run for each source that it touched."""

from collections.abc import Callable
from typing import Literal, TypedDict

from ingest.api.arguments import Location, actor
from ingest.config import Config
from ingest.errors import UsageError
from ingest.opening import opened
from ingest.operate.webhook import alerts
from ingest.pipeline.verdicts import Decider, decide_holds, set_retraction
from ingest.questions.changes.diff import Summary
from ingest.questions.lookup import find_author, find_record, records_by
from ingest.questions.view import View
from store import history
from store.database import Store
from store.hints import hint
from store.versions import Version


class Noted(TypedDict):
    """What `note` prints."""

    key: str
    actor: str
    text: str


def _require_text(text: str | None, what: str) -> None:
    if text is not None and not text.strip():
        raise UsageError(f"{what} must say something")


def _give_verdict(config: Config, reason: str | None, verdict: Callable[[Store], list[Summary]]) -> list[Summary]:
    _require_text(reason, "--reason")
    with opened(config.db, write=True) as store:
        done = verdict(store)
        for summary in done:
            alerts.after_run(store, config, summary["source"])
    return done


def _decide(
    verdict: Literal["approve", "reject"],
    holds: tuple[int, ...],
    run: int | None,
    every: bool,
    reason: str | None,
    by: str | None,
    config: Config,
) -> list[Summary]:
    if [bool(holds), run is not None, every].count(True) != 1:
        raise UsageError(f"say what to {verdict}: hold ids, or --run N, or --all (see {hint('review')})")
    return _give_verdict(
        config, reason, lambda store: decide_holds(store, verdict, holds, run, Decider(actor(by), reason))
    )


def approve(
    *holds: int,
    run: int | None = None,
    all: bool = False,
    reason: str | None = None,
    by: str | None = None,
    db: Location = None,
    config: Location = None,
) -> list[Summary]:
    """Apply these holds, or a `run`'s, or `all` that are open, exactly as they were shown."""
    return _decide("approve", holds, run, all, reason, by, Config.find(config, db))


def reject(
    *holds: int,
    reason: str,
    run: int | None = None,
    all: bool = False,
    by: str | None = None,
    db: Location = None,
    config: Location = None,
) -> list[Summary]:
    """Drop these holds, or a `run`'s, or `all` that are open. Their changes stay out of later proposals."""
    return _decide("reject", holds, run, all, reason, by, Config.find(config, db))


def _set_retraction(
    verdict: Literal["retract", "reinstate"],
    record: str | int | None,
    user: str | int | None,
    source: str | None,
    reason: str | None,
    by: str | None,
    config: Config,
) -> list[Summary]:
    if (record is None) == (user is None):
        raise UsageError(f"say what to {verdict}: a record, or --user ID")

    def find(view: View) -> list[Version]:
        if user is None:
            return [find_record(view, str(record), source)]
        return records_by(view, find_author(view, str(user), source, exact=True))

    return _give_verdict(
        config, reason, lambda s: set_retraction(s, verdict, lambda: find(View(s)), Decider(actor(by), reason))
    )


def retract(
    record: str | int | None = None,
    *,
    reason: str,
    user: str | int | None = None,
    source: str | None = None,
    by: str | None = None,
    db: Location = None,
    config: Location = None,
) -> list[Summary]:
    """Take a record, or all that a `user` now has, out of the active results. Later runs don't undo it."""
    return _set_retraction("retract", record, user, source, reason, by, Config.find(config, db))


def reinstate(
    record: str | int | None = None,
    *,
    user: str | int | None = None,
    reason: str | None = None,
    source: str | None = None,
    by: str | None = None,
    db: Location = None,
    config: Location = None,
) -> list[Summary]:
    """Undo the retraction of a record, or of all of a `user`'s."""
    return _set_retraction("reinstate", record, user, source, reason, by, Config.find(config, db))


def note(
    record: str | int,
    text: str,
    *,
    source: str | None = None,
    by: str | None = None,
    db: Location = None,
    config: Location = None,
) -> Noted:
    """Add a note, which is shown with the record."""
    _require_text(text, "a note")
    with opened(Config.find(config, db).db, write=True) as store, store.writing(durable=True):
        key = find_record(View(store), str(record), source).record.key
        history.add_note(store, key, actor(by), text)
    return {"key": key, "actor": actor(by), "text": text}
