"""Going through past reads: replay, import, rebuild and prune."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

from adapters.common.row_cache import keeping_rows
from ingest.api.arguments import Location, actor, age
from ingest.api.runs import FinishedRun, ProgressBar, no_progress_bar, one_run
from ingest.config import Config
from ingest.history.importer import ImportRequest, importing
from ingest.history.prune import Pruned, prune_replies
from ingest.history.rebuild import Rebuilt, rebuild_store
from ingest.history.replay import replay_work
from ingest.opening import opened
from ingest.operate.webhook import alerts
from ingest.pipeline.run import OnProgress, Request, Work, no_progress
from ingest.questions.changes.diff import Summary
from ingest.questions.changes.totals import summary_of_import
from manifests.instants import format_instant


def replay_source(
    config: Config, source: str, every_read: bool, dry_run: bool, progress_bar: ProgressBar = no_progress_bar
) -> Iterator[FinishedRun]:
    """Do a replay, and yield its one run."""

    def prepare(config: Config, request: Request, progress: OnProgress) -> Work:
        work = replay_work(config, request, progress, every_read=every_read)
        return work._replace(do=keeping_rows()(work.do)) if every_read else work

    return one_run(prepare, config, Request("replay", source, dry_run=dry_run), progress_bar)


def replay(
    source: str, *, all: bool = False, dry_run: bool = False, db: Location = None, config: Location = None
) -> Summary:
    """Normalise each partition's last stored read again, or `all` of its reads, with no network."""
    (answer,) = [run.answer() for run in replay_source(Config.find(config, db), source, all, dry_run)]
    return answer


def import_paths(
    config: Config,
    paths: Sequence[str | Path],
    source: str | None,
    at: str | None,
    approve: bool,
    by: str | None,
    dry_run: bool,
    progress_bar: ProgressBar = no_progress_bar,
) -> Iterator[FinishedRun]:
    """Do an import, and yield each source's part of it."""
    request = ImportRequest(list(map(Path, paths)), source, at, actor(by) if approve else None, dry_run)
    with ExitStack() as stack:
        with progress_bar("import") as progress, keeping_rows():
            store, done = stack.enter_context(importing(config, request, progress))
        if not dry_run:
            for runs, _ in done:
                alerts.after_run(store, config, runs[0].source)
        for runs, span in done:
            yield FinishedRun(store, summary_of_import(store, runs), span, dry_run, config.watch)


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
    """Import the reads of other stores, saved replies, folders or git repositories. Return a summary per source."""
    return [run.answer() for run in import_paths(Config.find(config, db), paths, source, at, approve, by, dry_run)]


def rebuild(
    into: str | Path,
    *,
    progress: Callable[[int, int], None] = no_progress,
    db: Location = None,
    config: Location = None,
) -> Rebuilt:
    """Write a new store from this one's reads, verdicts and notes, and say what did not carry over.

    `progress` is called with the number of steps done, and their total.
    """
    with keeping_rows():
        return rebuild_store(Config.find(config, db), Path(into), progress)


def prune(
    older_than: str | timedelta, *, dry_run: bool = False, db: Location = None, config: Location = None
) -> Pruned:
    """Drop the raw replies that are older than an age such as "90d", and that nothing current depends on."""
    settings = Config.find(config, db)
    with opened(settings.db, write=not dry_run) as store, keeping_rows():
        return prune_replies(store, settings.gate, format_instant(store.clock() - age(older_than)), dry_run=dry_run)
