"""How the mirror itself is doing."""

from datetime import timedelta
from typing import cast

from ingest.answers.about_changes import Runs
from ingest.answers.about_upkeep import FailingPartition, SourceStatus, Status
from ingest.config import Config
from ingest.queries.view import View
from ingest.summary import summary_of
from manifests.instants import parse_instant
from store import holds, kept_back, ledger, outbox, partitions
from store.database import Store

_READS = ("backfill", "sync")
_OUTCOMES = ("ok", "held", "partial", "failed", "interrupted", "running")


def runs(store: Store, source: str | None = None, limit: int | None = None) -> Runs:
    View(store).check_source(source)
    return {"runs": [summary_of(run) for run in ledger.recent_runs(store, source, limit or -1)]}


def count_runs(store: Store) -> int:
    return ledger.count_runs(store)


def status(store: Store, config: Config, source: str | None = None, stale_after: timedelta | None = None) -> Status:
    """A disabled source is listed, but is never stale. Nor is a catalog that was loaded without being configured."""
    view = View(store)
    view.check_source(source)
    rows: list[SourceStatus] = []
    for name in [source] if source else dict.fromkeys([*ledger.sources(store), *config.source_names()]):
        settings = config.source(name)
        last = ledger.last_run(store, name, _READS, _OUTCOMES)
        succeeded_at = ledger.last_success(store, name)
        age = (store.clock() - parse_instant(succeeded_at)).total_seconds() if succeeded_at else None
        limit = (settings.stale_after if stale_after is None else stale_after).total_seconds()
        watched = settings.enabled and (
            name in config.source_names() or not (view.is_second_hand(name) and age is not None)
        )
        rows.append(
            {
                "source": name,
                "enabled": settings.enabled,
                "stale": watched and (age is None or age > limit),
                "last_success": succeeded_at,
                "age_seconds": age,
                "stale_after_seconds": limit,
                "last_change": ledger.last_change_at(store, name),
                "last_run": {"run": last.id, "outcome": last.outcome, "error": last.error, "filtered": last.filtered}
                if last
                else None,
                "records": partitions.active_records(store, name),
                "open_holds": len(holds.open_holds(store, name)),
                "boards_kept_back": kept_back.count(store, name),
                "dated_in_the_future": bool(last and last.started_at > store.now()),
                "failing_partitions": cast(list[FailingPartition], partitions.failing(store, name)),
                "credit": view.adapter(name).credit,
                "watched": watched,
            }
        )
    healthy = bool(rows) and not any(row["stale"] for row in rows)
    refusal = outbox.refusal(store)
    return {
        "ok": healthy,
        "sources": rows,
        "undelivered_notifications": outbox.count(store),
        "webhook_refusal": {"status": refusal.status, "at": refusal.at} if refusal else None,
    }
