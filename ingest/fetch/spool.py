"""The files that one run has fetched, kept on disk so that it fetches none twice."""

import os
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

from manifests.source import Reply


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
