"""`ingest status`: how each source is doing."""

from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TypedDict, cast

from ingest.config import Config
from ingest.errors import UsageError
from ingest.questions.changes.diff import SHOWN
from ingest.questions.view import View
from ingest.render.blocks import Block, Details, Heading, Paragraph
from ingest.render.words import count, first_few, joined, moment
from ingest.times import format_age
from manifests.instants import parse_instant
from store import holds, kept_back, ledger, outbox, partitions
from store.database import Store
from store.hints import hint


class LastRun(TypedDict):
    """One of a source's backfills or syncs."""

    run: int
    outcome: str
    error: str | None
    filtered: bool
    """Its filter left out a partition that had been read before, so it is not counted as a success."""


class FailingPartition(TypedDict):
    """A partition whose last read failed or was incomplete."""

    partition: str
    error: str
    tried_at: str | None


class KeptBackBoard(TypedDict):
    """A board that stays as stored, though the source shows a newer one."""

    benchmark_id: str
    benchmark: str
    gpu: str
    stack: str
    why: str
    """`held`, `rejected` or `unreadable`."""
    since: str


class SourceStatus(TypedDict):
    """How one source is doing."""

    source: str
    enabled: bool
    stale: bool
    last_success: str | None
    age_seconds: float | None
    stale_after_seconds: float
    last_change: str | None
    last_run: LastRun | None
    """Its newest backfill or sync, which may still be running."""
    records: int
    open_holds: int
    dated_in_the_future: bool
    failing_partitions: list[FailingPartition]
    credit: str
    watched: bool
    """Whether it can go stale."""
    state: str
    """`fresh`, `partial`, `failing`, `stale` or `disabled`."""
    last_finished: LastRun | None
    """Its newest backfill or sync that has ended, or was killed. The state goes by this one."""
    kept_back: list[KeptBackBoard]
    oldest_read: str | None
    """The time of the last read of whichever listed partition was read least recently."""
    oldest_read_age_seconds: float | None
    boards_only: bool
    """Whether its settings leave out everything but its boards."""


class WebhookRefusal(TypedDict):
    """The webhook's answer to the last message, which was therefore dropped."""

    status: int | None
    at: str


class Status(TypedDict):
    """What `status` prints. It is `ok` if there are sources, and none is stale."""

    ok: bool
    sources: list[SourceStatus]
    undelivered_notifications: int
    webhook_refusal: WebhookRefusal | None


def _last_run(run: ledger.Run | None) -> LastRun | None:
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
    is_loaded_catalog = view.is_catalog(name) and age is not None and name not in config.source_names()
    watched = settings.enabled and not is_loaded_catalog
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
        "last_run": _last_run(last),
        "records": partitions.active_records(store, name),
        "open_holds": len(holds.open_holds(store, name)),
        "dated_in_the_future": any(run.started_at > store.now() for run in (last, finished) if run),
        "failing_partitions": cast(list[FailingPartition], failing),
        "credit": view.adapter(name).credit,
        "watched": watched,
        "state": _state(finished, enabled=settings.enabled, stale=stale, has_failing_partitions=bool(failing)),
        "last_finished": _last_run(finished),
        "kept_back": cast(list[KeptBackBoard], boards),
        "oldest_read": oldest_read,
        "oldest_read_age_seconds": _age(store, oldest_read),
        "boards_only": name in config.options and config.options[name].reads_boards_only,
    }


def status(view: View, config: Config, source: str | None = None, stale_after: timedelta | None = None) -> Status:
    """Report each source's health. A disabled source is never stale, nor is a loaded catalog that isn't configured."""
    store = view.store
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


BOARDS_ONLY = "It reads boards only, so it sees each user's best and no disqualifications."
_WHY_KEPT_BACK = {
    "held": ("a newer one awaits review", "Approve or reject its hold."),
    "rejected": (
        "a newer one was rejected",
        "There is nothing to do: it catches up once the source stops showing what was rejected.",
    ),
    "unreadable": (
        "some rows of a newer one can't be read",
        "See the last run's findings: if this lasts, the adapter needs a fix.",
    ),
}


def needs_action(board: KeptBackBoard) -> bool:
    """Tell whether an operator has anything left to do about a board that is kept back."""
    return board["why"] != "rejected"


def why_kept_back(board: KeptBackBoard) -> str:
    """Say since when and why a board is kept back, and what to do about it."""
    why, advice = _WHY_KEPT_BACK[board["why"]]
    return f"since {moment(board['since'])}: {why}. {advice}"


def _kept_back_line(board: KeptBackBoard) -> str:
    return f"{joined(board['benchmark'], board['gpu'], board['stack'], by=' ')}, {why_kept_back(board)}"


def failure_line(partition: FailingPartition) -> str:
    return f"{partition['partition']}: {partition['error']}"


def webhook_warnings(status: Status) -> Iterator[str]:
    if waiting := status["undelivered_notifications"]:
        yield f"{count(waiting, 'notification')} could not be delivered yet."
    if refusal := status["webhook_refusal"]:
        how = f" with HTTP {refusal['status']}" if refusal["status"] else ""
        yield (
            f"The webhook refused a message{how} on {moment(refusal['at'])}, "
            f"so it was dropped: check the address with {hint('notify --test')}."
        )


def _moment_and_age(at: str | None, age: float | None) -> str:
    return moment(at) if age is None else f"{moment(at)}, {format_age(age)} ago"


def _first_few(lines: list[str]) -> list[tuple[str, str]]:
    """Lay out the lines that go under a count, and say how many more there are."""
    return [("", line) for line in first_few(lines, SHOWN, f" ({hint('status --format json')} lists them)")]


def _source_facts(row: SourceStatus) -> Details:
    last, newest, failing = row["last_finished"], row["last_run"], row["failing_partitions"]
    success = _moment_and_age(row["last_success"], row["age_seconds"])
    last_run = joined(f"{last['run']}, {last['outcome']}", last["error"], by=": ") if last else "none"
    if last and last["outcome"] == "partial":
        last_run += " (see " + hint(f"findings {last['run']}") + ")"
    facts = [
        ("Last success", f"{success} (stale after {format_age(row['stale_after_seconds'])})"),
        ("Last run", last_run),
    ]
    if newest and newest["outcome"] == "running":
        facts.append(("In progress", f"run {newest['run']}"))
    return Details(
        [
            *facts,
            ("Last change", moment(row["last_change"])),
            ("Oldest read", _moment_and_age(row["oldest_read"], row["oldest_read_age_seconds"])),
            ("Active results", f"{row['records']:,}"),
            ("Open holds", f"{row['open_holds']} (see {hint('review')})" if row["open_holds"] else "0"),
            ("Boards kept back", f"{len(row['kept_back']):,}"),
            *_first_few([_kept_back_line(board) for board in row["kept_back"]]),
            ("Failing", f"{count(len(failing), 'part')} of the source" if failing else "none"),
            *_first_few([failure_line(partition) for partition in failing]),
        ]
    )


def status_report(status: Status) -> list[Block]:
    blocks: list[Block] = []
    for row in status["sources"]:
        last = row["last_finished"]
        blocks += [Heading(f"{row['source']}: {row['state']}"), _source_facts(row)]
        if row["boards_only"]:
            blocks.append(Paragraph(BOARDS_ONLY))
        if row["stale"] and last and last["filtered"]:
            blocks.append(
                Paragraph("Its last run read only some benchmarks, which is not counted as a success.", "warning")
            )
        if row["dated_in_the_future"]:
            blocks.append(Paragraph("Its last run is dated in the future: check the clock.", "warning"))
    blocks += [Paragraph(text, "warning") for text in webhook_warnings(status)]
    return blocks or [Paragraph(f"No source has been read yet: run {hint('backfill')}.", "bad")]


def _ended_well(row: SourceStatus) -> bool:
    return row["last_finished"] is not None and row["last_finished"]["outcome"] in ("ok", "held")


def status_metrics(status: Status) -> bytes:
    """Format a status for Prometheus. The time of something that has never happened is 0."""
    try:
        from prometheus_client import CollectorRegistry, Gauge, generate_latest
    except ImportError:
        raise UsageError(
            "this format needs prometheus-client: install the `prometheus` extra, or `pip install` it"
        ) from None

    def seconds(instant: str | None) -> float:
        return parse_instant(instant).timestamp() if instant else 0

    registry = CollectorRegistry()
    gauges: dict[str, tuple[str, Callable[[SourceStatus], float]]] = {
        "last_success_timestamp_seconds": (
            "When a read last ended ok or held.",
            lambda row: seconds(row["last_success"]),
        ),
        "last_change_timestamp_seconds": ("When a record last changed.", lambda row: seconds(row["last_change"])),
        "stale": ("1 if the last success is too old.", lambda row: row["stale"]),
        "active_records": ("Active records.", lambda row: row["records"]),
        "open_holds": ("Holds that await review.", lambda row: row["open_holds"]),
        "boards_kept_back": ("Boards that are not the source's latest.", lambda row: len(row["kept_back"])),
        "failing_partitions": (
            "Parts of the source whose last read was incomplete.",
            lambda row: len(row["failing_partitions"]),
        ),
        "last_finished_ok": ("1 if the last backfill or sync to end was ok or held.", _ended_well),
        "oldest_read_timestamp_seconds": (
            "When the least recently read part of the source was read.",
            lambda row: seconds(row["oldest_read"]),
        ),
        "boards_only": ("1 if only the source's boards are read.", lambda row: row["boards_only"]),
    }
    for name, (meaning, value) in gauges.items():
        gauge = Gauge(f"ingest_{name}", meaning, ["source"], registry=registry)
        for row in status["sources"]:
            gauge.labels(row["source"]).set(value(row))
    waiting = Gauge("ingest_undelivered_notifications", "Notifications that await the webhook.", registry=registry)
    waiting.set(status["undelivered_notifications"])
    return generate_latest(registry)
