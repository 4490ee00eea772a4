"""Bringing results in. A run that could not read its source is returned, with the outcome `failed`."""

from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from typing import TypedDict, Unpack, overload

from adapters.common import registry
from ingest.api.arguments import Location, actor, as_list
from ingest.config import Config
from ingest.errors import IngestError, UsageError
from ingest.history import rebuild as rebuilder
from ingest.history.importer import ImportRequest, importing
from ingest.history.rebuild import Rebuilt
from ingest.opening import adapter_named
from ingest.pipeline import demo as demonstration
from ingest.pipeline import probe as probing
from ingest.pipeline.demo import Demonstrated
from ingest.pipeline.probe import Probes
from ingest.pipeline.run import Mode, Request, each_source, printed_summary, run_source
from ingest.questions.changes.diff import Summary
from ingest.questions.upkeep.sources import Sources, describe_sources
from manifests.canonical import Json
from store.errors import SourceBusy


class RunOptions(TypedDict, total=False):
    """The flags of `backfill` and `sync`. `folder` is `--from`."""

    db: str | Path
    config: str | Path
    only: Sequence[str | int]
    tags: Sequence[str]
    dry_run: bool
    base_url: str
    rate: float
    timeout: float
    retries: int
    wait_for_network: str | timedelta
    folder: str | Path
    revision: str


def _run(mode: Mode, source: str, options: RunOptions, max_age: str | timedelta | None = None) -> list[Summary]:
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"{mode}() got an unexpected keyword argument {min(unknown)!r}")
    settings = ("base_url", "rate", "timeout", "retries", "wait_for_network", "revision")
    overrides: Json = {name: options.get(name) for name in settings}
    overrides |= {"from": str(options["folder"]) if "folder" in options else None, "max_age": max_age}
    only, tags = as_list(options.get("only", ())), as_list(options.get("tags", ()))
    request = Request(mode, source, only, tags, options.get("dry_run", False), overrides)
    config = Config.find(options.get("config"), options.get("db"))
    summaries, errors = [], []
    for one in each_source(config, request):
        try:
            with run_source(config, one) as (store, summary):
                summaries.append(printed_summary(store, summary, dry_run=one.dry_run))
        except (IngestError, SourceBusy) as error:  # the other sources go on
            errors.append(error)
    if errors:
        raise errors[0]
    return summaries


def backfill(source: str, **options: Unpack[RunOptions]) -> Summary:
    """Read everything that the source offers. A run that fails is returned, with the outcome `failed`."""
    return _run("backfill", adapter_named(source).name, options)[0]


@overload
def sync(source: str, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]) -> Summary: ...
@overload
def sync(
    source: None = None, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]
) -> list[Summary]: ...
def sync(
    source: str | None = None, *, max_age: str | timedelta | None = None, **options: Unpack[RunOptions]
) -> Summary | list[Summary]:
    """Read what is due. With no source, do so for each one that is configured or in the store."""
    summaries = _run("sync", source or "", options, max_age)
    return summaries[0] if source else summaries


def replay(
    source: str, *, all: bool = False, dry_run: bool = False, db: Location = None, config: Location = None
) -> Summary:
    """Normalise each partition's last stored read again, or `all` of its reads, with no network."""
    with run_source(Config.find(config, db), Request("replay", source, dry_run=dry_run, every_read=all)) as (
        store,
        summary,
    ):
        return printed_summary(store, summary, dry_run=dry_run)


def import_(
    *paths: str | Path,
    source: str | None = None,
    at: str | None = None,
    approve: bool = False,
    by: str | None = None,
    dry_run: bool = False,
    db: Location = None,
    config: Location = None,
) -> list[Summary]:
    """Take in the reads of other stores, saved replies, folders or git repositories. One summary for each source."""
    request = ImportRequest(list(map(Path, paths)), source, at, actor(by) if approve else None, dry_run)
    with importing(Config.find(config, db), request) as (store, done):
        return [printed_summary(store, summary, span, dry_run=dry_run) for summary, span in done]


def rebuild(into: str | Path, *, db: Location = None, config: Location = None) -> Rebuilt:
    """Write a new store from this one's reads, verdicts and notes, and say what did not carry over."""
    return rebuilder.rebuild(Config.find(config, db), Path(into))


def demo(db: str | Path = "demo.db") -> Demonstrated:
    """Play a few days of a made-up leaderboard into a store. An earlier demo's store is replaced."""
    return demonstration.play(Path(db))


def probe(
    *sources: str,
    all: bool = False,
    only: str | int | None = None,
    folder: str | Path | None = None,
    base_url: str | None = None,
    rate: float | None = None,
    timeout: float | None = None,
    retries: int | None = None,
    config: Location = None,
) -> Probes:
    """Read the listing and one partition of these sources, or of `all` that are enabled. No store is written."""
    if bool(sources) == all:
        raise UsageError("say which sources to contact: --source S, or --all")
    settings = Config.find(config)
    names = sources or [name for name in registry.names() if settings.source(name).enabled]
    if len(names) > 1 and (base_url or folder or only is not None):
        raise UsageError("--base-url, --from and --only are for one source: name it with --source")
    overrides = {
        "from": folder and str(folder),
        "base_url": base_url,
        "rate": rate,
        "timeout": timeout,
        "retries": retries,
    }
    wanted = [] if only is None else [str(only)]
    return {"sources": [probing.probe(settings, Request("sync", name, wanted, overrides=overrides)) for name in names]}


def sources() -> Sources:
    """The installed adapters, with their terms and credit."""
    return describe_sources()
