"""A second process that normalises first reads while this one writes.

Of a partition that was never read nothing is known, so normalising it needs no store and can go ahead on another
core. It is only a shortcut: if the helper fails in any way, the run normalises the replies itself.
"""

import gc
import pickle
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from multiprocessing.connection import Connection

from adapters import registry
from adapters.contract import Known, Normalised, Replies
from manifests.source import Partition

WORTH_STARTING = 50
"""Partitions that were never read."""

_BUFFER = 2**20


class Helper:
    def __init__(self, source: str) -> None:
        self._sending, self._receiving = threading.Lock(), threading.Lock()
        self._process = None
        ours, theirs = socket.socketpair()
        with theirs, suppress(OSError):
            for end in (ours, theirs):
                end.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER)
            command, nowhere = [sys.executable, "-P", "-m", __name__, source], subprocess.DEVNULL
            self._process = subprocess.Popen(command, stdin=theirs.fileno(), stdout=nowhere, stderr=nowhere)
        self._line = Connection(ours.detach())

    def normalise(self, partition: Partition, replies: Replies) -> Normalised | None:
        """What the adapter gives when nothing is known, or None if the helper failed. Any thread may call this."""
        with suppress(Exception):
            # The next question goes out while this one is being answered, and the answers are taken in turn.
            with self._sending:
                self._line.send((partition, replies))
                self._receiving.acquire()
            try:
                answer = self._line.recv_bytes()
            finally:
                self._receiving.release()
            normalised: Normalised | None = pickle.loads(answer)
            return normalised
        return None

    def close(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()
        with self._sending, self._receiving:
            self._line.close()


def _serve(source: str) -> None:
    """Until the line closes, as it does however the run ends."""
    line, adapter = Connection(sys.stdin.fileno()), registry.find(source)
    gc.set_threshold(50_000)
    while adapter:
        partition, replies = line.recv()
        try:
            answer = pickle.dumps(adapter.normalise(partition, replies, Known()))
        except Exception:  # the run will meet it again, and report it
            answer = pickle.dumps(None)
        line.send_bytes(answer)


if __name__ == "__main__":
    _serve(sys.argv[1])
