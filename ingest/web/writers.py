"""Making the files of a report that are due. The command shares a large job with a process for each further core."""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from ingest.config import Config
from ingest.grouping import grouped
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
_WORK_IN_A_TURN = 120
"""A process takes a run of files at a time, since neighbours share much of their data."""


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

    def make(self, view: View, due: Iterable[tuple[str, str | None]]) -> Iterator[tuple[str, Made]]:
        with report_files.Writer(self.folder) as writer:
            for path, before in due:
                stamp = batches.stamp_of_page(view, path)
                is_current = stamp is not None and stamp == before
                yield path, Made(stamp, None if is_current else writer.write(path, content(view, self.config, path)))


class _Turns(NamedTuple):
    """The files that are due, in runs that each go to whichever process is free first."""

    runs: list[list[tuple[str, str | None]]]
    counter: int
    """The descriptor of a file that all the processes share. Its offset counts the runs that have been taken."""

    def taken(self) -> Iterator[tuple[str, str | None]]:
        while (number := os.lseek(self.counter, 1, os.SEEK_CUR)) <= len(self.runs):
            yield from self.runs[number - 1]


def _in_runs(due: Due) -> list[list[tuple[str, str | None]]]:
    work = accumulate(1 if path.startswith("records/") and path.count("/") > 1 else _WORK_OF_A_PAGE for path in due)
    turns = {path: done // _WORK_IN_A_TURN for path, done in zip(due, work, strict=True)}
    return grouped(due.items(), lambda file: turns[file[0]])


class _Order(NamedTuple):
    """What another process needs to take its turns. `world` tells whether it sees the same store and code."""

    files: tuple[Path | None, Path]
    folder: Path
    with_notes: bool
    world: object
    parent: int
    turns: _Turns


def _world(view: View, config: Config) -> object:
    return batches.stamp_of_everything(view, config), mark_of_history(view)


def serve() -> None:
    """Take turns at the report that standard input describes, and print what was made."""
    order: _Order = pickle.load(sys.stdin.buffer)
    report, made = Report(Config(*order.files), order.folder, order.with_notes), {}
    store_in_use.set(report.config.db)
    with report.opened() as view:
        if _world(view, report.config) == order.world:  # otherwise a run has committed since the report began
            for path, each in report.make(view, order.turns.taken()):
                made[path] = each
                if os.getppid() != order.parent:
                    return
    pickle.dump(made, sys.stdout.buffer)
    gc.freeze()  # spares the interpreter a last search for cycles, which the report would wait for


@contextmanager
def _started(order: _Order) -> Iterator["subprocess.Popen[bytes]"]:
    with tempfile.TemporaryFile() as request:  # unlike a pipe, it can't make the report wait
        pickle.dump(order, request)
        request.seek(0)
        code = f"import gc; gc.set_threshold(200_000); from {__name__} import serve; serve()"
        process = subprocess.Popen(
            [sys.executable, "-P", "-c", code],
            stdin=request,
            pass_fds=[order.turns.counter],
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


@contextmanager
def sharing(report: Report, view: View, due: Due) -> Iterator[Callable[[], dict[str, Made]]]:
    """Set other processes to work on the files that are due, and yield a function that joins in until all are made.

    Whatever another process fails to make is made here, so that its errors show.
    """
    runs, cores = _in_runs(due), min(_MOST_PROCESSES, os.cpu_count() or 1) if running_as_cli.get() else 1
    others = min(cores - 1, len(runs) * _WORK_IN_A_TURN // _WORK_FOR_A_PROCESS)
    if not others:
        yield lambda: dict(report.make(view, due.items()))
        return

    def finish() -> dict[str, Made]:
        made = dict(report.make(view, turns.taken()))
        for process in processes:
            if len(made) < len(due):
                answer, _ = process.communicate()
                made |= pickle.loads(answer) if process.returncode == 0 else {}
        return made | dict(report.make(view, ((path, None) for path in due if path not in made)))

    with tempfile.TemporaryFile() as counter, ExitStack() as stack:
        turns, files = _Turns(runs, counter.fileno()), (report.config.path, report.config.db)
        order = _Order(files, *report[1:], _world(view, report.config), os.getpid(), turns)
        processes = [stack.enter_context(_started(order)) for _ in range(others)]
        yield finish
