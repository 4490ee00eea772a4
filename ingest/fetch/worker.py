"""A second process that normalises first reads, and derives their facts, while this one writes.

Nothing is known of a partition that was never read, so normalising it needs no store and can go ahead on another core.
This is only a shortcut. If the worker dies or stops answering, the run says so and normalises the replies itself.
"""

import gc
import logging
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, NamedTuple

from adapters.common import registry
from adapters.common.contract import Known, Normalised, Replies
from ingest import process
from manifests.facts import DerivedByRun, derive_all
from manifests.source import Partition, Read

log = logging.getLogger(__name__)

WORTH_STARTING = 50
"""The number of first reads from which a worker saves more time than it takes to start."""
PATIENCE = 20
"""The seconds that the run waits for a result before it gives up on the worker."""
_READS_AHEAD = 4


class Ahead(NamedTuple):
    """What the worker makes of a read."""

    normalised: Normalised
    derived: DerivedByRun


Pending = Future[bytes | None]
"""A result that is still pickled, which keeps it small and the thread that receives it out of the writer's way."""


def serve(source: str) -> None:
    """Run the worker: answer each pickled read on stdin with a pickled result on stdout, until the run ends."""
    results, sys.stdout = sys.stdout.buffer, sys.stderr  # an adapter's `print` must not get among the results
    gc.set_threshold(50_000)
    # An empty read loads the parsers before any real one waits for them. Its answer tells the run that we are ready.
    request: tuple[Partition, Replies] = (Partition("", ""), {})
    while True:
        pickle.dump(_answer(source, *request), results)
        results.flush()
        request = pickle.load(sys.stdin.buffer)


def _answer(source: str, partition: Partition, replies: Replies) -> bytes:
    signal.alarm(3 * PATIENCE)  # this ends a stuck worker even if its run was killed
    try:
        adapter = registry.find(source)
        out = adapter.normalise(partition, replies, Known()) if adapter else None
        return pickle.dumps(out and Ahead(out, derive_all(out.records, out.manifests)))
    except Exception:  # the run will meet the same error, and report it
        return pickle.dumps(None)
    finally:
        signal.alarm(0)


class Worker:
    """A thread-safe handle on the worker process.

    Only two daemon threads touch its pipes, so the run itself waits only in `result` and `close`, each with a limit.
    A process pool won't do: it waits for ever if its process dies in the middle of a reply.
    """

    def __init__(self, source: str) -> None:
        self._lock, self._closed = threading.Lock(), False
        self._requests: SimpleQueue[bytes | None] = SimpleQueue()
        self._pending: SimpleQueue[Pending | None] = SimpleQueue()
        self.started = Pending()
        self._pending.put(self.started)
        # The worker inherits this mask, so a signal to the whole process group is left to the run.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT, signal.SIGTERM})
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", f"from {__name__} import serve; serve({source!r})"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            )
            threading.Thread(target=self._send, args=(self.process.stdin,), daemon=True).start()
            threading.Thread(target=self._receive, args=(self.process.stdout,), daemon=True).start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)

    def _send(self, pipe: IO[bytes]) -> None:
        with suppress(OSError), pipe:  # if the worker has died, `_receive` finds that out too
            while request := self._requests.get():
                pipe.write(request)
                pipe.flush()

    def _receive(self, pipe: IO[bytes]) -> None:
        with pipe:
            while pending := self._pending.get():
                try:
                    pending.set_result(None if self._closed else pickle.load(pipe))
                except Exception as error:
                    self.close(failure=error)
                    pending.set_result(None)

    def close(self, failure: Exception | None = None) -> None:
        """Kill the worker, which has nothing to save. Reads that it has not answered are left to the run."""
        with self._lock:
            if self._closed:
                return
            self._closed = True
            self._requests.put(None)
            self._pending.put(None)
        self.process.kill()
        if failure:
            facts = {"event": "worker-failed", "error": repr(failure)}
            log.warning("the worker process failed, so this run goes on without it", extra=facts)
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(1)

    def submit(self, read: Read) -> Pending | None:
        """Hand a read to the worker. Return None if it can't take the read, or is starting and would only delay it."""
        if self._closed or not self.started.done() or read.partition is None or read.failure or read.extent != "full":
            return None
        try:
            request = pickle.dumps((read.partition, read.replies))
        except Exception:  # an adapter may have put anything in the partition's data
            return None
        with self._lock:
            if self._closed:
                return None
            self._requests.put(request)
            self._pending.put(pending := Pending())
        return pending

    def result(self, pending: Pending | None) -> Ahead | None:
        """Wait for the worker's result. Return None if the run must normalise the read itself."""
        try:
            pickled = pending.result(0 if self._closed else PATIENCE) if pending else None
            return pickle.loads(pickled) if pickled else None
        except Exception as error:
            self.close(failure=error)
            return None


@contextmanager
def worker_for(source: str, first_reads: int) -> Iterator[Worker | None]:
    """Yield a worker, if one is worth starting. Only the command starts one, never a program that calls the API."""
    worker = None
    try:
        if process.running_as_cli.get() and first_reads >= WORTH_STARTING and registry.find(source):
            worker = Worker(source)  # it finds its adapter by name, so a declared source has none
    except OSError as error:
        log.warning("no worker process could be started (%s)", error, extra={"event": "worker-failed"})
    try:
        yield worker
    finally:
        if worker:
            worker.close()


def with_normalised(worker: Worker | None, reads: Iterable[Read]) -> Iterator[tuple[Read, Ahead | None]]:
    """Yield the reads in order, each with the worker's result. The worker is kept a few reads ahead."""
    if worker is None:
        yield from ((read, None) for read in reads)
        return
    waiting: deque[tuple[Read, Pending | None]] = deque()
    for read in reads:
        waiting.append((read, worker.submit(read)))
        if len(waiting) > _READS_AHEAD:
            oldest, pending = waiting.popleft()
            yield oldest, worker.result(pending)
    yield from ((read, worker.result(pending)) for read, pending in waiting)
