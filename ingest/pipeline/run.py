"""Starting a run: its settings, its lock, its entry in the ledger and its notification."""

import logging
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal

from adapters.common import registry
from adapters.common.contract import Adapter
from ingest.config import Config
from ingest.errors import IngestError, UsageError
from ingest.fetch import git
from ingest.fetch.fetcher import Transport
from ingest.fetch.folder import Folder
from ingest.fetch.http.addresses import is_loopback
from ingest.fetch.live import LiveCollector, Scope
from ingest.history.replay import Progress, replay
from ingest.opening import adapter_named, opened
from ingest.operate.webhook import delivery
from ingest.pipeline.intake import Intake
from ingest.pipeline.live import read_source
from ingest.pipeline.run_store import opened_for_run
from ingest.pipeline.run_writer import RunWriter
from ingest.questions.changes.diff import Summary, diff_of_span
from ingest.settings import SourceConfig, validated
from manifests.instants import parse_instant
from manifests.source import Finding
from store import connecting, ledger
from store.database import Clock, Store, system_clock
from store.errors import SourceBusy, StoreError
from store.hints import hint
from store.ledger import Span

log = logging.getLogger(__name__)

_CLOCK_SLACK = timedelta(minutes=1)

Mode = Literal["backfill", "sync", "replay"]


@dataclass(frozen=True)
class Request:
    mode: Mode
    source: str
    only: Sequence[str] = ()
    tags: Sequence[str] = ()
    dry_run: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)
    """Settings of `[sources.<name>]` that were given as flags. None means not given."""
    every_read: bool = False
    """For a replay: all stored reads, and not only the last."""
    command: str = field(default_factory=ledger.new_command)
    """Shared by the runs that this request leads to, one for each source."""


def each_source(config: Config, request: Request) -> list[Request]:
    """The request itself or, if it names no source, one for each enabled one that is configured or in the store."""
    if request.source:
        return [request]
    names = config.source_names()
    if connecting.exists(config.db):
        with opened(config.db) as store:
            names += ledger.sources(store)
    if not names:
        raise UsageError("no source is configured or in the store: name one with --source")
    names = [name for name in dict.fromkeys(names) if config.source(name).enabled]
    particular = request.only or request.tags or any(map(request.overrides.get, ("base_url", "from", "revision")))
    if particular:  # loading a catalog must not make a working command ambiguous
        names = [name for name in names if not getattr(registry.find(name), "second_hand", False)] or names
    if particular and len(names) > 1:
        raise UsageError(f"those flags are for one source, and there are {len(names)}: add --source")
    return [replace(request, source=name) for name in names]


def settings_for(config: Config, request: Request, adapter: Adapter) -> SourceConfig:
    given = {name: value for name, value in request.overrides.items() if value is not None}
    if "base_url" in given and "from" in given:
        raise UsageError("--from and --base-url name two places: give one")
    try:
        flags = validated(SourceConfig, given, "--")
    except UsageError as error:
        raise UsageError(
            re.sub(r"^--\w+", lambda flag: flag[0].replace("_", "-"), str(error))
        ) from None  # spelt as the flag is
    changes = {name: getattr(flags, name) for name in flags.model_fields_set}
    settings = config.source(adapter.name).model_copy(update=changes | ({"folder": None} if flags.base_url else {}))
    if not settings.enabled:
        raise UsageError(f"{adapter.name} is disabled in {config.path}: set enabled = true to read it")
    if (settings.folder or settings.revision) and not adapter.reads_folders:
        raise UsageError(f"{adapter.name} is a live API, with no files or revisions: leave out --from and --revision")
    if settings.folder:
        if not Path(settings.folder).is_dir():
            raise UsageError(f"{settings.folder} is not a folder: give --from the folder that holds the source's files")
        return settings
    base_url, rate = settings.base_url or adapter.base_url, adapter.rate if settings.rate is None else settings.rate
    if not base_url:
        raise UsageError(f"{adapter.name} has no address of its own: give --base-url")
    if not is_loopback(base_url) and not 0 < rate <= adapter.rate:
        raise UsageError(f"off loopback, the rate for {adapter.name} must be above 0 and at most {adapter.rate:g}")
    return settings.model_copy(update={"base_url": base_url, "rate": rate})


def transport_for(settings: SourceConfig, adapter: Adapter) -> Transport:
    if settings.folder:
        folder = Path(settings.folder).resolve()
        from_git = settings.revision and git.is_repository(folder)
        return git.Tree(git.Repository(folder), settings.revision or "") if from_git else Folder(folder)
    from ingest.fetch.http.client import Client

    return Client(
        settings.base_url or "",
        rate=settings.rate or 0,
        timeout=settings.timeout or adapter.timeout,
        retries=settings.retries,
        redirect_origins=adapter.redirect_origins,
        wait_for_network=settings.wait_for_network.total_seconds(),
    )


@contextmanager
def _store_for(config: Config, request: Request, clock: Clock) -> Iterator[Store]:
    connecting.check_is_ours(config.db)
    if request.mode == "replay":
        with opened(config.db) as store:
            if request.source not in ledger.sources(store):
                raise IngestError(f"{config.db} has no replies of {request.source}: run {hint('backfill')} first")
    with opened_for_run(config.db, [request.source], dry_run=request.dry_run, clock=clock) as store:
        yield store


def _work(
    config: Config, request: Request, adapter: Adapter
) -> Callable[[RunWriter, Progress], tuple[str, str | None]]:
    """Check the settings, and return the function that does the run. A wrong setting raises before any write."""
    options = config.options_of(adapter)
    if request.mode == "replay":
        return lambda run, progress: replay(Intake(run, config.gate), options, progress, every_read=request.every_read)
    settings = settings_for(config, request, adapter)
    scope = Scope(
        options,
        folder=str(Path(settings.folder).resolve()) if settings.folder else "",
        revision=settings.revision,
        only=request.only,
        tags=request.tags,
        max_age=settings.max_age if request.mode == "sync" else None,
    )

    def read(run: RunWriter, progress: Progress) -> tuple[str, str | None]:
        with closing(LiveCollector(run.store, adapter, transport_for(settings, adapter), scope)) as collector:
            return read_source(collector, Intake(run, config.gate), progress)

    return read


@contextmanager
def run_source(
    config: Config, request: Request, progress: Progress = lambda done, total: None, clock: Clock = system_clock
) -> Iterator[tuple[Store, Summary]]:
    """Do the run, and give its summary with the store still open: in a dry run, that is a scratch copy."""
    adapter = adapter_named(request.source)
    work = _work(config, request, adapter)
    with ExitStack() as stack:
        try:
            store = stack.enter_context(_store_for(config, request, clock))
            summary = _run(store, adapter, request, lambda run: work(run, progress))
        except (IngestError, SourceBusy):
            raise
        except Exception as error:
            if not request.dry_run:
                delivery.about_crash(config, adapter.name, error)
            raise
        if not request.dry_run:
            delivery.after_run(store, config, adapter.name)
        yield store, summary


def _run(
    store: Store, adapter: Adapter, request: Request, work: Callable[[RunWriter], tuple[str, str | None]]
) -> Summary:
    mode = request.mode
    with store.writing():
        ledger.mark_interrupted(store, adapter.name)
        run = RunWriter(store, adapter, mode, request.command)
    log.info(
        "run %d started", run.id, extra={"event": "run-started", "run": run.id, "source": adapter.name, "mode": mode}
    )
    try:
        outcome, why = work(run)
        _report_wrong_clock(run)
        summary = run.finish(outcome, why)
    except UsageError:
        with store.writing():
            ledger.discard_run(store, run.id)
        raise
    except BaseException as error:
        with suppress(StoreError):  # then the next run marks it
            run.finish(*(("failed", str(error)) if isinstance(error, Exception) else ("interrupted", None)))
        raise
    log.info("run %d ended: %s", run.id, summary["outcome"], extra={"event": "run-ended", **summary})
    return summary


def _report_wrong_clock(run: RunWriter) -> None:
    """Report `clock-wrong` if this run is dated before the previous one. Either run's clock may be the wrong one."""
    this, last = ledger.get_run(run.store, run.id), ledger.get_run(run.store, run.id - 1)
    if this and last and parse_instant(last.started_at) - parse_instant(this.started_at) > _CLOCK_SLACK:
        message = f"this run is dated {this.started_at}, before run {last.id} at {last.started_at}: check the clock"
        with run.commit() as commit:
            run.report(commit, [Finding("clock-wrong", message)])


def printed_summary(store: Store, summary: Summary, span: Span | None = None, *, dry_run: bool) -> Summary:
    """Return the summary to print. For a dry run, drop the run number and add the diff, as neither is stored."""
    if not dry_run:
        return summary
    with store.reading():
        diff = diff_of_span(store, span or Span(run=summary["run"]), "Dry run (nothing was written)")
    printed = summary.copy()
    printed["run"], printed["diff"] = None, {**diff, "run": None, "runs": []}
    printed.pop("runs", None)
    return printed
