"""A backfill or a sync: checking its settings, and giving the source's reads to the intake one by one."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from adapters.common import registry
from adapters.common.contract import Adapter
from ingest.config import Config
from ingest.errors import UsageError
from ingest.fetch import git
from ingest.fetch.failures import in_words
from ingest.fetch.fetcher import Transport
from ingest.fetch.folder import Folder
from ingest.fetch.http.limits import is_loopback
from ingest.fetch.live import LiveCollector, Scope
from ingest.opening import opened
from ingest.pipeline.batch import Batch
from ingest.pipeline.intake import Intake
from ingest.pipeline.last_reads import catch_up
from ingest.pipeline.run import OnProgress, Request, Work, no_progress
from ingest.pipeline.run_writer import Ending, RunWriter
from ingest.settings import SourceConfig, validated
from manifests.source import Finding
from store import connecting, ledger, places

FAILURES_IN_A_ROW = 8


def each_source(config: Config, request: Request) -> list[Request]:
    """Turn a request that names no source into one for each enabled source that is configured or in the store."""
    names = config.source_names()
    if connecting.exists(config.db):
        with opened(config.db) as store:
            names += ledger.sources(store)
    if not names:
        raise UsageError("no source is configured or in the store: name one with --source")
    names = [name for name in dict.fromkeys(names) if config.source(name).enabled]
    for_one = request.only or request.tags or any(map(request.overrides.get, ("base_url", "from", "revision")))
    if for_one:  # adding a catalog to the store must not make a working command ambiguous
        names = [name for name in names if not getattr(registry.find(name), "second_hand", False)] or names
    if for_one and len(names) > 1:
        raise UsageError(f"those flags are for one source, and there are {len(names)}: add --source")
    return [replace(request, source=name) for name in names]


def settings_for(config: Config, request: Request, adapter: Adapter) -> SourceConfig:
    """Combine the flags with the source's settings in the file and the adapter's defaults, and check the result."""
    given = {name: value for name, value in request.overrides.items() if value is not None}
    if "base_url" in given and "from" in given:
        raise UsageError("--from and --base-url name two places: give one")
    try:
        flags = validated(SourceConfig, given, "--")
    except UsageError as error:
        flag, separator, problem = str(error).partition(": ")
        raise UsageError(flag.replace("_", "-") + separator + problem) from None
    changes = {name: getattr(flags, name) for name in flags.model_fields_set}
    if flags.base_url:
        changes["folder"] = None
    settings = config.source(adapter.name).model_copy(update=changes)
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
        remedy = "set `from` or `base_url` in its settings, or give --from or" if adapter.reads_folders else "give"
        raise UsageError(f"{adapter.name} has no address of its own: {remedy} --base-url")
    if not is_loopback(base_url) and not 0 < rate <= adapter.rate:
        raise UsageError(
            f"except on localhost, the rate for {adapter.name} must be above 0 and at most {adapter.rate:g}"
        )
    return settings.model_copy(update={"base_url": base_url, "rate": rate})


def transport_for(settings: SourceConfig, adapter: Adapter) -> Transport:
    if settings.folder:
        folder = Path(settings.folder).resolve()
        from_git = settings.revision and git.is_repository(folder)
        return git.Tree(git.Repository(folder), settings.revision or "") if from_git else Folder(folder)
    from ingest.fetch.http.client import Client  # httpx is slow to import, and only this transport needs it

    return Client(
        settings.base_url or "",
        rate=settings.rate or 0,
        timeout=settings.timeout or adapter.timeout,
        retries=settings.retries,
        redirect_origins=adapter.redirect_origins,
        wait_for_network=settings.wait_for_network.total_seconds(),
    )


def live_work(config: Config, request: Request, progress: OnProgress = no_progress) -> Work:
    """Prepare a backfill or a sync of one source. A wrong setting raises here, before anything is written."""
    adapter = config.adapter(request.source)
    options = config.options_of(adapter)
    settings = settings_for(config, request, adapter)
    scope = Scope(
        options,
        folder=str(Path(settings.folder).resolve()) if settings.folder else "",
        revision=settings.revision,
        only=request.only,
        tags=request.tags,
        max_age=settings.max_age if request.mode == "sync" else None,
    )

    def work(run: RunWriter) -> Ending:
        run.tally.revision = settings.revision or ""
        with run.transaction():
            places.record(run.store, run.id, scope.folder or settings.base_url or "")
        with closing(LiveCollector(run.store, adapter, transport_for(settings, adapter), scope)) as collector:
            return _read_source(collector, Intake(run, config.gate), progress)

    return Work(adapter, work)


def _read_source(collector: LiveCollector, intake: Intake, progress: OnProgress) -> Ending:
    """Read the listing and then each partition that is due. Give up after too many failures in a row."""
    run, transport = intake.run, collector.transport
    listing = collector.listing()
    run.tally.requests = transport.requests
    catch_up(run, intake.gate.limits, progress)  # after the listing, which refuses a mistyped --only
    if failure := intake.apply(listing):
        return "failed", f"can't read {collector.scope.folder or transport.url('')}: {in_words(failure)}"
    assert listing.roster is not None
    choice = collector.choose(listing.roster)
    run.tally.partitions["skipped"], total = choice.skipped, len(choice.due)
    if choice.filtered:
        with run.transaction():
            ledger.mark_filtered(run.store, run.id)
    progress(0, total)
    error, in_a_row, done = None, 0, 0
    with Batch(intake) as batch, closing(collector.reads(choice, before_waiting=batch.close)) as reads:
        for done, (read, ahead, repeated) in enumerate(reads, 1):
            run.tally.requests = transport.requests
            failure = batch.apply(read, ahead, repeated=repeated)
            error = in_words(failure) if failure else error
            in_a_row = in_a_row + 1 if failure and failure.code == "fetch-failed" else 0
            progress(done, total)
            if in_a_row >= FAILURES_IN_A_ROW and done < total and not transport.local:
                transport.close()
                break
    intake.finish()
    run.tally.requests = transport.requests
    outcome, why = run.tally.ending(error)
    if done < total:
        stopped = f"stopped after {in_a_row} parts of the source failed in a row"
        with run.commit() as commit:
            run.report(commit, [Finding("source-down", stopped)])
            run.tally.partitions["skipped"] += total - done
        return outcome, f"{stopped} ({error}): try again later"
    return outcome, why
