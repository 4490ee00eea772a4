"""The `get` object that adapters fetch with, and the functions that use it to read a listing or a partition."""

import os
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable, Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, islice
from typing import Any, Protocol, TypeVar, runtime_checkable

from adapters.common.contract import Adapter, Listing
from adapters.common.options import Options
from ingest.fetch.failures import blaming_the_adapter, finding_from_error
from ingest.fetch.git import Tree, lacks_version
from manifests.canonical import Json
from manifests.source import Finding, Partition, Read, Reply, Roster


class Spool:
    """A thread-safe disk cache of this run's replies, so that no content is downloaded twice."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (closed by `close`)
        self._places: dict[str, tuple[Reply, int, int]] = {}
        self._lock, self._size = threading.Lock(), 0
        self._turns: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def close(self) -> None:
        self._file.close()

    def get(self, content_id: str, fetch: Callable[[], Reply]) -> Reply:
        """Return the cached reply with this content id, or fetch it. A failed reply is not cached."""
        with self._lock:
            turn = self._turns[content_id]
        with turn:
            if content_id in self._places:
                reply, offset, length = self._places[content_id]
                return replace(reply, body=os.pread(self._file.fileno(), length, offset))
            reply = fetch()
            with self._lock:
                if reply.ok and os.pwrite(self._file.fileno(), reply.body, self._size) == len(reply.body):
                    self._places[content_id] = replace(reply, body=b""), self._size, len(reply.body)
                    self._size += len(reply.body)
            return reply


IN_FLIGHT = 4
"""The number of threads that fetch at once."""
LONGEST_GATHERING = 0.2
"""The seconds for which a result may wait for others to fill its batch."""


class Transport(Protocol):
    """Where replies come from: the network, a folder or a git commit."""

    @property
    def requests(self) -> int: ...
    @property
    def local(self) -> bool: ...
    def url(self, path: str) -> str: ...
    def get(self, path: str, stored: Reply | None = None) -> Reply: ...
    def close(self) -> None: ...


@runtime_checkable
class Files(Protocol):
    """A transport that can also list what it has."""

    def has(self, folder: str) -> bool: ...
    def files(self, folder: str) -> list[str]: ...


@dataclass
class Fetcher:
    """The `get` that an adapter is given. It follows the `Get` protocol, and records every reply of one read."""

    transport: Transport
    options: Any
    revision: str | None
    memory: Json
    reusable: dict[str, Reply]
    """Stored replies that can save a download, keyed by URL and by content id."""
    spool: Spool | None = None
    may_peek: bool = True
    shared: dict[str, Any] = field(default_factory=dict)
    imported_at: str | None = None
    replies: dict[str, Reply] = field(default_factory=dict)
    history_missing: Finding | None = None
    """Set if a partial clone lacks a file's content. The file does exist, so the read must fail."""

    def __post_init__(self) -> None:
        self.local = self.transport.local

    def committed_at(self) -> str | None:
        return self.transport.committed_at() if isinstance(self.transport, Tree) else None

    def _checked(self, reply: Reply) -> Reply:
        if lacks_version(reply):
            self.history_missing = Finding("history-missing", reply.error or "", reply.path)
        return reply

    def _by_content(self, path: str, content_id: str | None) -> Reply:
        if content_id is None or self.local:
            return self.transport.get(path)
        fetch = partial(self.transport.get, path)
        reply = self.reusable.get(content_id) or (self.spool.get(content_id, fetch) if self.spool else fetch())
        return replace(reply, path=path, content_id=content_id if reply.ok else None)

    def __call__(
        self, path: str, *, optional: bool = False, immutable: bool = False, content_id: str | None = None
    ) -> Reply:
        stored = self.reusable.get(self.transport.url(path))
        if stored and immutable:
            reply = replace(stored, path=path)
        elif content_id:
            reply = self._by_content(path, content_id)
        else:
            reply = self.transport.get(path, stored if stored and stored.ok else None)
        reply.immutable = immutable and not self.local
        if optional and reply.status == 404:
            reply.error = None
        self.replies[path] = self._checked(reply)
        return reply

    def peek(self, files: Mapping[str, str | None]) -> Iterator[Reply]:
        if self.local:
            return (self._checked(self.transport.get(path)) for path in files)
        if not self.may_peek:
            return iter(())
        return chain.from_iterable(in_batches(partial(self._by_content, *file) for file in files.items()))

    def has(self, folder: str) -> bool:
        return isinstance(self.transport, Files) and self.transport.has(folder)

    def files(self, folder: str) -> list[str]:
        return self.transport.files(folder) if isinstance(self.transport, Files) else []


def read_listing(adapter: Adapter, get: Fetcher, folder: str, now: Callable[[], str]) -> Read:
    read = Read(source=adapter.name, fetched_at="", replies=get.replies)
    try:
        with blaming_the_adapter():
            listing = adapter.partitions(get)
            distinct = list({partition.id: partition for partition in listing.partitions}.values())
        for reply in get.replies.values():
            if reply.error:
                listing.fault("fetch-failed", reply.error, reply.path)
        read.roster = Roster(distinct, folder, listing.passed_over, complete=listing.whole and listing.complete)
        read.findings, read.whole, read.memory = listing.findings, listing.whole, listing.memory
    except Exception as error:
        read.failure = finding_from_error(error)
    if get.history_missing:
        read.roster, read.memory, read.failure = None, None, get.history_missing
    read.fetched_at = now()
    return read


def read_partition(adapter: Adapter, get: Fetcher, partition: Partition, now: Callable[[], str]) -> Read:
    read = Read(source=adapter.name, fetched_at="", replies=get.replies, partition=replace(partition, excerpt=None))
    try:
        with blaming_the_adapter():
            if partition.excerpt:
                reply = partition.excerpt()
                get.replies[reply.path] = reply
            else:
                adapter.fetch(get, partition)
    except Exception as error:
        read.extent, read.failure = "cut", finding_from_error(error)
    read.failure = get.history_missing or read.failure
    read.fetched_at = now()
    return read


@dataclass(eq=False)
class _Stored:
    """A transport that answers with the stored replies of one read."""

    replies: Mapping[str, Reply]
    requests = 0
    local = False

    def url(self, path: str) -> str:
        return path

    def get(self, path: str, stored: Reply | None = None) -> Reply:
        return replace(self.replies[path])

    def close(self) -> None:
        pass


def listing_again(adapter: Adapter, options: Options, read: Read) -> Listing | None:
    """Run the adapter on a stored listing's replies. Return None if it fails on them."""
    try:
        return adapter.partitions(Fetcher(_Stored(read.replies), options, None, {}, {}))
    except Exception:
        return None


Result = TypeVar("Result")


def in_batches(
    tasks: Iterable[Callable[[], Result]], share: Callable[[Result], float] = lambda result: 1
) -> Generator[list[Result], None, None]:
    """Run tasks on a few threads, and never get far ahead of the consumer: that is what bounds memory.

    `tasks` is advanced on the calling thread. `share` tells what fraction of a batch a result fills. A batch that is
    not full is yielded once its first result has waited for `LONGEST_GATHERING`.
    """
    waiting = iter(tasks)
    pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="fetch")
    running: list[Future[Result]] = []
    batch: list[Result] = []
    filled = deadline = 0.0
    try:
        while running := running + [pool.submit(task) for task in islice(waiting, IN_FLIGHT + 2 - len(running))]:
            done, _ = wait(running, deadline - time.monotonic() if batch else None, FIRST_COMPLETED)
            if not batch:
                deadline = time.monotonic() + LONGEST_GATHERING
            if first := next((future for future in running if future in done), None):
                running.remove(first)
                batch.append(first.result())
                filled += share(batch[-1])
            if filled >= 1 or time.monotonic() >= deadline:
                yield batch
                batch, filled = [], 0
        if batch:
            yield batch
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
