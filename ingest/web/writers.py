"""Making the files of a report that are due. The command shares a large job with a process for each further core."""

import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from ingest.config import Config
from ingest.opening import opened
from ingest.process import running_as_cli
from ingest.questions.upkeep.marks import mark_of_history
from ingest.questions.view import View
from ingest.web import batches, report_files
from ingest.web.site import content
from store.hints import store_in_use

Due = Mapping[str, str | None]
"""The path of each file to make, with the stamp of its own that the last report gave it, if any."""

_MOST_PROCESSES = 4
_WORK_FOR_A_PROCESS = 2000
"""How much work makes another process worth starting. A record's file is 1, and any other is `_WORK_OF_A_PAGE`."""
_WORK_OF_A_PAGE = 40
_WORK_IN_A_TURN = 200
"""Processes take turns at runs of files, since neighbours share much of their data."""


class Made(NamedTuple):
    stamp: str | None
    entry: str | None
    """Its line in the list of files, or None if its stamp showed that it was up to date."""


class Report(NamedTuple):
    config: Config
    folder: Path
    with_notes: bool

    @contextmanager
    def opened(self) -> Iterator[View]:
        """Open the one consistent view that the report is made from."""
        if not self.with_notes:
            self.config.watch = []
        with opened(self.config.db) as store, View.opened(store) as view, view.publishing(with_notes=self.with_notes):
            yield view

    def make(self, view: View, due: Due) -> Iterator[tuple[str, Made]]:
        with report_files.Writer(self.folder) as writer:
            for path, before in due.items():
                stamp = batches.stamp_of_page(view, path)
                is_current = stamp is not None and stamp == before
                yield path, Made(stamp, None if is_current else writer.write(path, content(view, self.config, path)))


def _shares(due: Due) -> list[Due]:
    work = [1 if path.startswith("records/") and path.count("/") > 1 else _WORK_OF_A_PAGE for path in due]
    most = min(_MOST_PROCESSES, os.cpu_count() or 1) if running_as_cli.get() else 1
    shares: list[dict[str, str | None]] = [{} for _ in range(min(most, 1 + sum(work) // _WORK_FOR_A_PROCESS))]
    done = 0
    for (path, stamp), amount in zip(due.items(), work, strict=True):
        shares[done // _WORK_IN_A_TURN % len(shares)][path] = stamp
        done += amount
    return [*shares]


class _Order(NamedTuple):
    """What another process needs to make its share. `world` tells whether it sees the same store and code."""

    files: tuple[Path | None, Path]
    folder: Path
    with_notes: bool
    world: object
    parent: int
    due: Due


def _world(view: View, config: Config) -> object:
    return batches.stamp_of_everything(view, config), mark_of_history(view)


def serve() -> None:
    """Make the share of a report that standard input asks for, and print what was made."""
    order: _Order = pickle.load(sys.stdin.buffer)
    report, made = Report(Config(*order.files), order.folder, order.with_notes), {}
    store_in_use.set(report.config.db)
    with report.opened() as view:
        if _world(view, report.config) == order.world:  # otherwise a run has committed since the report began
            for path, each in report.make(view, order.due):
                made[path] = each
                if os.getppid() != order.parent:
                    return
    pickle.dump(made, sys.stdout.buffer)


@contextmanager
def _started(order: _Order) -> Iterator["subprocess.Popen[bytes]"]:
    with tempfile.TemporaryFile() as request:  # unlike a pipe, it can't make the report wait
        pickle.dump(order, request)
        request.seek(0)
        code = f"import gc; gc.set_threshold(200_000); from {__name__} import serve; serve()"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=request,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
        )
    with process:
        try:
            yield process
        finally:
            process.kill()
            process.wait()
            report_files.draft_of(order.folder, process.pid).unlink(missing_ok=True)


def make_all(report: Report, view: View, due: Due) -> dict[str, Made]:
    """Make the files that are due. Whatever another process fails to make is made here, so its errors show."""
    own, *others = _shares(due)
    world, files = _world(view, report.config) if others else None, (report.config.path, report.config.db)
    with ExitStack() as stack:
        orders = (_Order(files, *report[1:], world, os.getpid(), share) for share in others)
        processes = [stack.enter_context(_started(order)) for order in orders]
        made = dict(report.make(view, own))
        for process in processes:
            answer, _ = process.communicate()
            made |= pickle.loads(answer) if process.returncode == 0 else {}
    return made | dict(report.make(view, {path: None for path in due if path not in made}))
