"""A second process that normalises first reads while this one writes.

Nothing is known of a partition that was never read, so normalising it needs no store and can go ahead on another core.
This is only a shortcut. If the worker fails, the run says so and normalises the replies itself.
"""

import gc
import logging
import os
import signal
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Future
from contextlib import contextmanager, suppress

from adapters import registry
from adapters.contract import Known, Normalised, Replies
from ingest import process
from manifests.source import Partition, Read

log = logging.getLogger(__name__)

WORTH_STARTING = 50
"""The number of first reads that repays a worker's start."""
_READS_AHEAD = 4


def _prepare(source: str) -> None:
    """Runs in the worker, which must end with the run even if that is killed."""
    import multiprocessing

    def end_with_the_run() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(0)

    threading.Thread(target=end_with_the_run, daemon=True).start()
    gc.set_threshold(50_000)
    with suppress(Exception):  # an empty read fails, but loads the parsers before any real one waits for them
        _normalise(source, Partition("", ""), {})


def _normalise(source: str, partition: Partition, replies: Replies) -> Normalised | None:
    adapter = registry.find(source)
    return adapter.normalise(partition, replies, Known()) if adapter else None


class Worker:
    """Any thread may use it."""

    def __init__(self, source: str) -> None:
        from concurrent.futures import ProcessPoolExecutor
        from multiprocessing import get_context

        # A forked worker would inherit the run's locks, its threads' state and its connection to the store.
        self._pool = ProcessPoolExecutor(1, get_context("spawn"), _prepare, (source,))
        self._source, self._has_failed = source, False
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})  # Ctrl-C is for the run to handle
        try:
            self.started = self._pool.submit(int)
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def submit(self, read: Read) -> Future[Normalised | None] | None:
        """Nothing is submitted while the worker is starting, since the run would only wait."""
        if not self.started.done() or read.partition is None or read.failure or read.extent != "full":
            return None
        try:
            return self._pool.submit(_normalise, self._source, read.partition, read.replies)
        except RuntimeError as error:  # it is broken or closed
            self._note(error)
            return None

    def result(self, future: Future[Normalised | None] | None) -> Normalised | None:
        """What the adapter gives when nothing is known, or None if the run must work that out itself."""
        try:
            return future.result() if future else None
        except Exception as error:
            self._note(error)
            return None

    def _note(self, error: Exception) -> None:
        if isinstance(error, BrokenExecutor) and not self._has_failed:
            self._has_failed = True
            log.warning("the worker process failed, so this run goes on without it", extra={"event": "worker-failed"})
        elif not isinstance(error, CancelledError):  # the run will meet an adapter's error again, and report it
            log.debug("the worker gave a read back", exc_info=error)


@contextmanager
def worker_for(source: str, first_reads: int) -> Iterator[Worker | None]:
    """A worker, if one is worth starting. Starting one runs the main script again, so the API never has one."""
    worker = None
    try:
        worker = Worker(source) if process.is_ours.get() and first_reads >= WORTH_STARTING else None
    except (OSError, NotImplementedError) as error:
        log.warning("no worker process could be started (%s)", error, extra={"event": "worker-failed"})
    try:
        yield worker
    finally:
        if worker:
            worker.close()


def with_normalised(worker: Worker | None, reads: Iterable[Read]) -> Iterator[tuple[Read, Normalised | None]]:
    """The reads in order, each with what the worker made of it while earlier ones were being written."""
    if worker is None:
        yield from ((read, None) for read in reads)
        return
    waiting: deque[tuple[Read, Future[Normalised | None] | None]] = deque()
    for read in reads:
        waiting.append((read, worker.submit(read)))
        if len(waiting) > _READS_AHEAD:
            oldest, future = waiting.popleft()
            yield oldest, worker.result(future)
    yield from ((read, worker.result(future)) for read, future in waiting)
