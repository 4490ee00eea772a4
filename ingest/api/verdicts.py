"""An operator's verdicts and notes. A verdict returns one run for each source that it touched."""

from collections.abc import Callable, Sequence
from typing import Literal, TypedDict

from ingest.api.arguments import Location, actor
from ingest.config import Config
from ingest.errors import IngestError, NotFound, UsageError
from ingest.opening import opened
from ingest.operate.webhook import alerts
from ingest.pipeline.verdicts import Decider, User, decide_holds, set_retraction
from ingest.questions.changes.diff import Summary, summary_of
from ingest.questions.changes.review import hold_numbered
from ingest.questions.doubts import retracted_people
from ingest.questions.lookup import find_author, find_record, records_by
from ingest.questions.view import View, span_of_run
from store import history, holds
from store.database import Store
from store.hints import hint
from store.holds import Hold
from store.ledger import Run
from store.versions import Version


class Noted(TypedDict):
    """What `note` prints."""

    key: str
    actor: str
    text: str


def _require_text(text: str | None, what: str) -> None:
    if text is not None and not text.strip():
        raise UsageError(f"{what} must say something")


def _give_verdict(config: Config, reason: str | None, verdict: Callable[[Store], list[Run]]) -> list[Summary]:
    _require_text(reason, "--reason")
    with opened(config.db, write=True) as store:
        done = verdict(store)
        for run in done:
            alerts.after_run(store, config, run.source)
    return list(map(summary_of, done))


_WHY_CLOSED = {
    "approved": "was already approved",
    "rejected": "was already rejected",
    "replaced": "was replaced when the source proposed other changes",
    "recovered": "closed when the source recovered",
}


def _choose_holds(store: Store, ids: Sequence[int], run: int | None) -> list[Hold]:
    """Return the open holds that `run` proposed, or else those with these ids, or else all that are open."""
    if run is not None:
        proposed = holds.proposed_in(store, span_of_run(store, run))
        if not proposed:
            raise NotFound(f"run {run} held nothing: see {hint('review')}")
        ids = [hold.id for hold in proposed if hold.state == "open"] or [proposed[0].id]
    if not ids:
        return holds.open_holds(store)
    chosen = [hold_numbered(store, number) for number in dict.fromkeys(ids)]
    for hold in chosen:
        if hold.state != "open":
            raise IngestError(
                f"hold {hold.id} {_WHY_CLOSED[hold.state]}, in run {hold.closed_run}: see {hint('review')}"
            )
    return chosen


def _decide(
    verdict: Literal["approve", "reject"],
    ids: tuple[int, ...],
    run: int | None,
    every: bool,
    reason: str | None,
    by: str | None,
    config: Config,
) -> list[Summary]:
    if [bool(ids), run is not None, every].count(True) != 1:
        raise UsageError(f"say what to {verdict}: hold ids, or --run N, or --all (see {hint('review')})")
    return _give_verdict(
        config,
        reason,
        lambda s: decide_holds(s, verdict, lambda: _choose_holds(s, ids, run), Decider(actor(by), reason)),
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

    def find(view: View) -> tuple[list[Version], User | None]:
        if user is None:
            return [find_record(view, str(record), source)], None
        author = find_author(view, str(user), source, exact=True)
        is_news = (author in retracted_people(view)) != (verdict == "retract")
        return records_by(view, author), User(author.source, author.id, author.name) if is_news else None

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
    """Take a record, or all that a `user` now has, out of the active results. Later runs don't undo it.

    A retracted user's later results are added, with a doubt.
    """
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
