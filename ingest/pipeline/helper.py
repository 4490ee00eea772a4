"""A second process that normalises first reads while this one writes.

Of a partition that was never read nothing is known, so normalising it needs no store and can go ahead on another
core. It is only a shortcut: if the helper fails in any way, the run normalises the replies itself.
"""

import gc
import pickle
import subprocess
import sys
import threading
from contextlib import suppress

from adapters import registry
from adapters.contract import Known, Normalised, Replies
from manifests.source import Partition

WORTH_STARTING = 50
"""Partitions that were never read."""


class Helper:
    def __init__(self, source: str) -> None:
        self._lock = threading.Lock()
        self._process: subprocess.Popen[bytes] | None = None
        with suppress(OSError):
            command, pipe = [sys.executable, "-P", "-m", __name__, source], subprocess.PIPE
            self._process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)

    def normalise(self, partition: Partition, replies: Replies) -> Normalised | None:
        """What the adapter gives when nothing is known, or None if the helper failed. Any thread may call this."""
        with self._lock:
            if not (self._process and self._process.stdin and self._process.stdout):
                return None
            try:
                pickle.dump((partition, replies), self._process.stdin)
                self._process.stdin.flush()
                answer: Normalised | None = pickle.load(self._process.stdout)
            except Exception:
                self._process.kill()  # or a later question could be given this one's answer
                self._reap()
                return None
            return answer

    def close(self) -> None:
        if process := self._process:
            process.kill()
        with self._lock:
            self._reap()

    def _reap(self) -> None:
        process, self._process = self._process, None
        if process:
            with suppress(OSError):
                process.communicate()


def _serve(source: str) -> None:
    """Until the pipe closes, as it does however the run ends."""
    requests, answers, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr
    adapter = registry.find(source)
    gc.set_threshold(50_000)
    while adapter:
        partition, replies = pickle.load(requests)
        try:
            answer = pickle.dumps(adapter.normalise(partition, replies, Known()))
        except Exception:  # the run will meet it again, and report it
            answer = pickle.dumps(None)
        answers.write(answer)
        answers.flush()


if __name__ == "__main__":
    _serve(sys.argv[1])
