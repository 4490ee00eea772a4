"""How the mirror itself is doing."""

from datetime import timedelta
from typing import cast

from ingest.answers.about_changes import Runs
from ingest.answers.about_upkeep import FailingPartition, KeptBackBoard, LastRun, SourceStatus, Status
from ingest.config import Config
from ingest.pipeline.tally import summary_of
from ingest.questions.view import View
from manifests.instants import parse_instant
from store import holds, kept_back, ledger, outbox, partitions
from store.database import Store


def runs(store: Store, source: str | None = None, limit: int | None = None) -> Runs:
    View(store).check_source(source)
    return {"runs": [summary_of(run) for run in ledger.recent_runs(store, source, limit or -1)]}


def count_runs(store: Store) -> int:
    return ledger.count_runs(store)


def _described(run: ledger.Run | None) -> LastRun | None:
    if run is None:
        return None
    return {"run": run.id, "outcome": run.outcome, "error": run.error, "filtered": bool(run.filtered)}


def _age(store: Store, at: str | None) -> float | None:
    return max(0.0, (store.clock() - parse_instant(at)).total_seconds()) if at else None


def _state(finished: ledger.Run | None, *, enabled: bool, stale: bool, has_failing_partitions: bool) -> str:
    """Sum a source up in a word. A recent success doesn't make it fresh if a later run went wrong."""
    if not enabled:
        return "disabled"
    if stale:
        return "stale"
    outcome = finished.outcome if finished else None
    if outcome in ("failed", "interrupted"):
        return "failing"
    return "partial" if outcome == "partial" or has_failing_partitions else "fresh"


def _source_status(view: View, config: Config, name: str, stale_after: timedelta | None) -> SourceStatus:
    store, settings = view.store, config.source(name)
    recent = ledger.last_two_reads(store, name)
    last = recent[0] if recent else None
    finished = next((run for run in recent if run.outcome != "running"), None)
    succeeded_at, oldest_read = ledger.last_success(store, name), partitions.oldest_read(store, name)
    age = _age(store, succeeded_at)
    limit = (settings.stale_after if stale_after is None else stale_after).total_seconds()
    watched = settings.enabled and (
        name in config.source_names() or not (view.is_second_hand(name) and age is not None)
    )
    stale = watched and (age is None or age > limit)
    failing, boards = partitions.failing(store, name), kept_back.of_source(store, name)
    return {
        "source": name,
        "enabled": settings.enabled,
        "stale": stale,
        "last_success": succeeded_at,
        "age_seconds": age,
        "stale_after_seconds": limit,
        "last_change": ledger.last_change_at(store, name),
        "last_run": _described(last),
        "records": partitions.active_records(store, name),
        "open_holds": len(holds.open_holds(store, name)),
        "boards_kept_back": len(boards),
        "dated_in_the_future": any(run.started_at > store.now() for run in (last, finished) if run),
        "failing_partitions": cast(list[FailingPartition], failing),
        "credit": view.adapter(name).credit,
        "watched": watched,
        "state": _state(finished, enabled=settings.enabled, stale=stale, has_failing_partitions=bool(failing)),
        "last_finished": _described(finished),
        "kept_back": cast(list[KeptBackBoard], boards),
        "oldest_read": oldest_read,
        "oldest_read_age_seconds": _age(store, oldest_read),
        "boards_only": name in config.options and config.options[name].reads_boards_only,
    }


def status(store: Store, config: Config, source: str | None = None, stale_after: timedelta | None = None) -> Status:
    """A disabled source is listed, but is never stale. Nor is a catalog that was loaded without being configured."""
    view = View(store)
    view.check_source(source)
    names = [source] if source else dict.fromkeys([*ledger.sources(store), *config.source_names()])
    rows = [_source_status(view, config, name, stale_after) for name in names]
    healthy = bool(rows) and not any(row["stale"] for row in rows)
    refusal = outbox.refusal(store)
    return {
        "ok": healthy,
        "sources": rows,
        "undelivered_notifications": outbox.count(store),
        "webhook_refusal": {"status": refusal.status, "at": refusal.at} if refusal else None,
    }
