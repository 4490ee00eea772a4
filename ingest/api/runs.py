"""Reading the sources. A run that could not read its source is returned, with the outcome `failed`."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import TypedDict, Unpack, overload

from ingest.api.arguments import Location, as_list
from ingest.config import Config
from ingest.errors import IngestError
from ingest.operate.webhook import alerts
from ingest.pipeline.live import each_source, live_work
from ingest.pipeline.run import Mode, OnProgress, Request, Work, no_progress, opened_for_run, perform
from ingest.questions.changes.diff import Diff, Summary, diff_of_span, summary_of
from ingest.questions.upkeep.sources import Sources, describe_sources
from ingest.render.words import numbered
from manifests.canonical import Json
from store.database import Store
from store.errors import SourceBusy
from store.ledger import Span

log = logging.getLogger(__name__)

ProgressBar = Callable[[str], AbstractContextManager[OnProgress]]
"""Given a label, shows a progress bar for the length of a `with` block and yields the callback that moves it."""

_DRY_RUN = "Dry run (nothing was written)"


def no_progress_bar(label: str) -> AbstractContextManager[OnProgress]:
    return nullcontext(no_progress)


@dataclass(frozen=True)
class FinishedRun:
    """A run, or one source's part of an import, that has just ended.

    Use it before taking the next from the same iterator. Its store is then closed, and a dry run's copy is deleted.
    """

    store: Store
    summary: Summary
    span: Span
    dry_run: bool
    watch: Sequence[str]

    def answer(self) -> Summary:
        """Return what `--format json` prints. A dry run has no number, and includes its diff since none is stored."""
        if not self.dry_run:
            return self.summary
        with self.store.reading():
            diff = diff_of_span(self.store, self.span, _DRY_RUN)
        answer = self.summary.copy()
        answer["run"], answer["diff"] = None, {**diff, "runs": []}
        answer.pop("runs", None)
        return answer

    def brief_diff(self) -> Diff:
        """Return the diff that is printed as text."""
        title = _DRY_RUN if self.dry_run else numbered("Run", self.summary.get("runs") or [self.summary["run"] or 0])
        with self.store.reading():
            diff = diff_of_span(self.store, self.span, title, brief=True, watch=self.watch)
        diff["runs"] = [self.summary]
        return diff


class RunOptions(TypedDict, total=False):
    """The flags of `backfill` and `sync`. `folder` is `--from`."""

    db: Location
    config: Location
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


def one_run(
    prepare: Callable[[Config, Request, OnProgress], Work], config: Config, request: Request, progress_bar: ProgressBar
) -> Iterator[FinishedRun]:
    """Do a run under a progress bar, announce it however it ends, and yield it once the bar has gone."""
    with ExitStack() as stack:
        with progress_bar(request.source) as progress:
            work = prepare(config, request, progress)
            source = work.adapter.name
            with nullcontext() if request.dry_run else alerts.RunWatch(config, source) as watch:
                store = stack.enter_context(opened_for_run(config.db, [source], dry_run=request.dry_run))
                if watch:
                    watch.opened(store)
                summary = summary_of(perform(store, request, work))
                log.info(
                    "run %d ended: %s", summary["run"], summary["outcome"], extra={"event": "run-ended", **summary}
                )
        yield FinishedRun(store, summary, Span(run=summary["run"]), request.dry_run, config.watch)


def read_sources(
    mode: Mode,
    source: str | None,
    max_age: str | timedelta | None = None,
    progress_bar: ProgressBar = no_progress_bar,
    **options: Unpack[RunOptions],
) -> Iterator[FinishedRun | IngestError | SourceBusy]:
    """Backfill or sync a source, or each one. If one can't be run, yield its error and go on with the others."""
    if unknown := options.keys() - RunOptions.__annotations__.keys():
        raise TypeError(f"{mode}() got an unexpected keyword argument {min(unknown)!r}")
    settings = ("base_url", "rate", "timeout", "retries", "wait_for_network", "revision")
    overrides: Json = {name: options.get(name) for name in settings}
    folder = options.get("folder")
    overrides |= {"from": None if folder is None else str(folder), "max_age": max_age}
    only, tags = as_list(options.get("only", ())), as_list(options.get("tags", ()))
    request = Request(mode, source or "", only, tags, options.get("dry_run", False), overrides)
    config = Config.find(options.get("config"), options.get("db"))
    requests = each_source(config, request) if mode == "sync" and not source else [request]
    for each in requests:
        try:
            yield from one_run(live_work, config, each, progress_bar)
        except (IngestError, SourceBusy) as error:
            yield error


def _answers(runs: Iterator[FinishedRun | IngestError | SourceBusy]) -> list[Summary]:
    """Do all the runs, and then raise the first error if there was one."""
    answers, errors = [], []
    for run in runs:
        if isinstance(run, FinishedRun):
            answers.append(run.answer())
        else:
            errors.append(run)
    if errors:
        raise errors[0]
    return answers


def backfill(source: str, **options: Unpack[RunOptions]) -> Summary:
    """Read everything that the source offers. A run that fails is returned, with the outcome `failed`."""
    return _answers(read_sources("backfill", source, None, no_progress_bar, **options))[0]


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
    summaries = _answers(read_sources("sync", source, max_age, no_progress_bar, **options))
    return summaries[0] if source else summaries


def sources(*, config: Location = None) -> Sources:
    """List the installed adapters and the declared sources, with their terms and credit."""
    return describe_sources(Config.find(config).adapters())
