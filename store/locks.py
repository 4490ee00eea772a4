"""Locks beside the store. The kernel frees them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from store.errors import SourceBusy, StoreError


def lock_folder(store_path: Path) -> Path:
    real = store_path.resolve()
    return real.with_name(f"{real.name}.locks")


@contextmanager
def lock(store_path: Path, name: str, *, wait: float = 0.2) -> Iterator[None]:
    """Hold the named lock during the block. Raises SourceBusy if it isn't free within `wait` seconds.

    `is_locked` takes the lock for an instant, and the default wait is long enough to outlast that.
    """
    from filelock import FileLock, Timeout  # slow to import, and most readers never lock

    folder = lock_folder(store_path)
    held, pid_file = FileLock(folder / f"{name}.lock"), folder / f"{name}.pid"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held.acquire(timeout=wait)
    except Timeout:
        raise SourceBusy(
            f"another run (pid {_holder(pid_file)}) holds {name} in {store_path}: wait for it to end, or stop it"
        ) from None
    except OSError as error:
        raise StoreError(f"can't write in {folder.parent} ({error.strerror}): choose another --db") from None
    try:
        with suppress(OSError):  # on a full disk, the store's own error says more
            pid_file.write_text(str(os.getpid()))
        yield
    finally:
        pid_file.unlink(missing_ok=True)
        held.release()


def is_locked(store_path: Path, name: str) -> bool:
    """Whether some process holds the named lock. Returns True if this user may not open the lock file.

    It writes nothing, so any reader can call it.
    """
    try:
        with (lock_folder(store_path) / f"{name}.lock").open("rb") as file:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return not isinstance(error, FileNotFoundError)
    return False


def _holder(pid_file: Path) -> str:
    for _ in range(10):  # it is written just after the lock is taken
        with suppress(OSError):
            if pid := pid_file.read_text():
                return pid
        time.sleep(0.05)
    return "unknown"
