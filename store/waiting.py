"""Waiting for another process's lock: in short steps, so that a signal is handled, and not in silence."""

import logging
import os
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

log = logging.getLogger("ingest.store")

SAY_AFTER = 3.0
"""The seconds after which a command says that it is waiting."""
_WHEN_STOPPED = 1.0


def _is_being_stopped() -> bool:
    """Tell whether this thread is cleaning up after Ctrl-C or SIGTERM, whose exceptions are no `Exception`."""
    error = sys.exception()
    while isinstance(error, Exception):
        error = error.__context__
    return error is not None and not isinstance(error, GeneratorExit)


def wait_until(succeeds: Callable[[], bool], seconds: float, awaited: Callable[[], str]) -> bool:
    """Try something until it succeeds, and tell whether it did within `seconds`. `awaited` names who is in the way.

    A command that is being stopped waits only a moment. Whatever it could not write, the next run finishes.
    """
    if _is_being_stopped():
        seconds = min(seconds, _WHEN_STOPPED)
    began, has_said = time.monotonic(), False
    while not succeeds():
        waited = time.monotonic() - began
        if waited > seconds:
            return False
        if waited > SAY_AFTER and not has_said:
            log.warning("waiting for %s", awaited(), extra={"event": "waiting"})
            has_said = True
        time.sleep(0.005)
    return True


def holder_of(files: Iterable[Path]) -> str:
    """Name the other processes that hold locks on these files, as "pid 12", and only the writers if there are any.

    Linux lists them, whatever program they run. Elsewhere they can't be named.
    """
    pids: dict[str, set[int]] = {"WRITE": set(), "READ": set()}
    with suppress(OSError):
        inodes = {str(file.stat().st_ino) for file in files if file.exists()}
        for line in Path("/proc/locks").read_text().splitlines():
            *start, kind, pid, place, _, _ = line.split()
            if "->" not in start and kind in pids and place.rpartition(":")[2] in inodes and int(pid) != os.getpid():
                pids[kind].add(int(pid))
    found = sorted(pid for pid in pids["WRITE"] or pids["READ"] if pid > 0)
    return f"pid {', '.join(map(str, found))}" if found else "another process"
