"""What every backfill, sync and replay has: a lock, and an entry in the ledger."""

import logging
import signal
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from datetime import timedelta
from pathlib import Path
from typing import Any, Literal, NamedTuple

from adapters.common.contract import Adapter
from ingest.errors import UsageError
from ingest.opening import opened
from ingest.pipeline.run_writer import Ending, RunWriter
from ingest.process import Stopped
from manifests.instants import parse_instant
from manifests.source import Finding
from store import connecting, ledger, maintenance, read_only
from store.database import Clock, Store, system_clock
from store.errors import StoreError
from store.ledger import Run
from store.locks import lock

log = logging.getLogger(__name__)

_CLOCK_SLACK = timedelta(minutes=1)

Mode = Literal["backfill", "sync", "replay"]
OnProgress = Callable[[int, int], None]
"""A callback that is given the number of steps done, and their total."""


class Work(NamedTuple):
    """What a run will do, once its settings have been checked."""

    adapter: Adapter
    do: Callable[[RunWriter], Ending]


def no_progress(done: int, total: int) -> None:
    """Ignore a report of progress."""


@dataclass(frozen=True)
class Request:
    """What a command asks of one source."""

    mode: Mode
    source: str
    only: Sequence[str] = ()
    tags: Sequence[str] = ()
    dry_run: bool = False
    overrides: dict[str, Any] = field(default_factory=dict)
    """Settings of `[sources.<name>]` that were given as flags. None means not given."""
    command: str = field(default_factory=ledger.new_command)
    """An id that is shared by all the runs of one command, such as a `sync` of five sources."""


@contextmanager
def opened_for_run(
    path: Path, sources: Iterable[str], *, dry_run: bool, clock: Clock = system_clock
) -> Iterator[Store]:
    """Open the store, creating it if need be, and lock the sources. A dry run gets a scratch copy."""
    connecting.check_is_ours(path)
    with ExitStack() as stack:
        if dry_run:
            real, path = path, Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ingest-")), "dry-run.db")
            if connecting.exists(real):
                with read_only.opened(real, derived=None) as as_it_is:
                    maintenance.copy(as_it_is, path)
        store = stack.enter_context(opened(path, create=True, clock=clock))  # first, as a migration takes every lock
        for source in sources:
            stack.enter_context(lock(path, source))
        yield store


def perform(store: Store, request: Request, work: Work) -> Run:
    """Do the work as a run, and return its entry in the ledger. The store must come from `opened_for_run`."""
    adapter, mode = work.adapter, request.mode
    with store.writing():
        ledger.mark_interrupted(store, adapter.name)
        run = RunWriter(store, adapter, mode, request.command)
    log.info(
        "run %d started", run.id, extra={"event": "run-started", "run": run.id, "source": adapter.name, "mode": mode}
    )
    try:
        outcome, why = work.do(run)
        _report_wrong_clock(run)
        return run.finish(outcome, why)
    except UsageError:
        with store.writing():
            ledger.discard_run(store, run.id)
        raise
    except BaseException as error:
        with suppress(StoreError):  # if this can't be written, the next run marks this one as interrupted
            if isinstance(error, Exception):
                run.finish("failed", str(error))
            else:
                is_sigterm = isinstance(error, Stopped) and error.number == signal.SIGTERM
                run.finish("interrupted", str(error) if is_sigterm else None)  # Ctrl-C is no error
        raise


def _report_wrong_clock(run: RunWriter) -> None:
    """Report `clock-wrong` if this run is dated before the previous one. Either run's clock may be the wrong one."""
    this, last = ledger.get_run(run.store, run.id), ledger.get_run(run.store, run.id - 1)
    if this and last and parse_instant(last.started_at) - parse_instant(this.started_at) > _CLOCK_SLACK:
        message = f"this run is dated {this.started_at}, before run {last.id} at {last.started_at}: check the clock"
        with run.commit() as commit:
            run.report(commit, [Finding("clock-wrong", message)])
