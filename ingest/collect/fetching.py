"""The `get` that adapters are given, and fetching a few partitions at a time."""

from collections.abc import Callable, Generator, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any, TypeVar

from ingest.collect.folder import Folder
from ingest.http.client import Client
from manifests.canonical import Json
from manifests.source import Reply

IN_FLIGHT = 4


@dataclass
class Fetcher:
    """Meets `adapters.contract.Get`, and keeps every reply."""

    transport: Client | Folder
    options: Any
    revision: str | None
    memory: Json
    reusable: dict[str, Reply]
    """Stored replies by URL."""
    replies: dict[str, Reply] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.local = isinstance(self.transport, Folder)

    def __call__(self, path: str, *, optional: bool = False, immutable: bool = False) -> Reply:
        stored = self.reusable.get(self.transport.url(path))
        reply = replace(stored, path=path) if stored and immutable else self.transport.get(path, stored)
        reply.immutable = immutable and not self.local
        if optional and reply.status == 404:
            reply.error = None
        self.replies[path] = reply
        return reply

    def has(self, folder: str) -> bool:
        return isinstance(self.transport, Folder) and self.transport.has(folder)

    def files(self, folder: str) -> list[str]:
        return self.transport.files(folder) if isinstance(self.transport, Folder) else []


Result = TypeVar("Result")


def as_completed(tasks: Iterable[Callable[[], Result]]) -> Generator[Result, None, None]:
    """Run tasks on a few threads, and never get far ahead of the consumer: that is what bounds memory.

    `tasks` is advanced on the calling thread.
    """
    waiting = iter(tasks)
    pool = ThreadPoolExecutor(IN_FLIGHT, thread_name_prefix="fetch")
    running: list[Future[Result]] = []
    try:
        while running := running + [pool.submit(task) for task in islice(waiting, IN_FLIGHT + 2 - len(running))]:
            done, _ = wait(running, return_when=FIRST_COMPLETED)
            first = next(future for future in running if future in done)
            running.remove(first)
            yield first.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
