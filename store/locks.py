"""File locks in a folder beside the store. The kernel frees them when their holder dies."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from store.errors import SourceBusy, StoreError
from store.waiting import holder_of, wait_until

WAIT_FOR_RUNS = 15
"""The seconds for which an upgrade waits for each run to end."""


def lock_folder(store_path: Path) -> Path:
    real = store_path.resolve()
    return real.with_name(f"{real.name}.locks")


@contextmanager
def lock(store_path: Path, name: str, *, wait: float = 0.2) -> Iterator[None]:
    """Hold the named lock during the block. Raises SourceBusy if it isn't free within `wait` seconds.

    `is_locked` takes the lock for an instant, and the default wait is long enough to outlast that.
    """
    file, pid_file = _open(store_path, name), lock_folder(store_path) / f"{name}.pid"

    def holds() -> str:
        if name == "_format":
            return f"another command (pid {_holder(pid_file)}) is preparing {store_path} for writing"
        return f"another run (pid {_holder(pid_file)}) holds {name} in {store_path}"

    try:
        if not wait_until(lambda: _acquire(file), wait, lambda: f"a lock: {holds()}"):
            raise SourceBusy(f"{holds()}: wait for it to end, or stop it")
        try:
            with suppress(OSError):  # on a full disk, the store's own error says more
                pid_file.write_text(str(os.getpid()))
            yield
        finally:
            pid_file.unlink(missing_ok=True)
            fcntl.flock(file, fcntl.LOCK_UN)
    finally:
        os.close(file)


@contextmanager
def no_runs(store_path: Path, sources: Iterable[str]) -> Iterator[None]:
    """Wait for every run to end, and let none of these sources, or of any that has run before, start during the block.

    Every release takes the same locks. Raises SourceBusy if a run doesn't end soon.
    """
    names = {*sources, *(file.stem for file in lock_folder(store_path).glob("[!_]*.lock"))}
    with ExitStack() as stack:
        try:
            for name in sorted(names):
                stack.enter_context(lock(store_path, name, wait=WAIT_FOR_RUNS))
        except SourceBusy as error:
            raise SourceBusy(f"the store must be upgraded, and can't be while {error}") from None
        yield


@contextmanager
def folder_lock(folder: Path, wait: float) -> Iterator[None]:
    """Lock a folder against other backups. This makes no file. Raises SourceBusy if it isn't free within `wait`."""
    file = os.open(folder, os.O_RDONLY | os.O_DIRECTORY)
    try:
        if not wait_until(lambda: _acquire(file), wait, lambda: f"{holder_of([folder])}, which is using {folder}"):
            raise SourceBusy(f"{holder_of([folder])} has kept {folder} locked: wait for it to end, or stop it")
        yield
    finally:
        os.close(file)


class WriteLock:
    """A lock that one connection at a time holds, from before a write until after the checkpoint that may follow it.

    SQLite frees its own write lock before it checkpoints. Before 3.51.3, a write by another process at that instant
    can corrupt the file. This lock is taken for every commit, so it keeps its file open and writes no pid.
    """

    def __init__(self, store_path: Path) -> None:
        self._store_path = store_path
        self._files: list[int] = []

    @contextmanager
    def held(self, wait: float) -> Iterator[None]:
        """Hold the lock during the block. Raises StoreError if it isn't free within `wait` seconds."""
        self._files = self._files or [_open(self._store_path, name) for name in ("_write", "_next")]
        write, next_in_line = self._files
        try:
            # Whoever waits holds a second lock, so a run that writes batch after batch can't take its turn.
            acquired = wait_until(
                lambda: _acquire(next_in_line) and _acquire(write),
                wait,
                lambda: f"{self._writer()}, which is writing to {self._store_path}",
            )
            fcntl.flock(next_in_line, fcntl.LOCK_UN)
            if not acquired:
                raise StoreError(
                    f"{self._writer()} has kept a write open on {self._store_path} for too long:"
                    " wait for it to end, or stop it"
                )
            yield
        finally:
            for file in self._files:
                fcntl.flock(file, fcntl.LOCK_UN)

    def _writer(self) -> str:
        return holder_of([lock_folder(self._store_path) / "_write.lock"])

    def close(self) -> None:
        while self._files:
            os.close(self._files.pop())


def _open(store_path: Path, name: str) -> int:
    folder = lock_folder(store_path)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        return os.open(folder / f"{name}.lock", os.O_RDONLY | os.O_CREAT, 0o644)
    except OSError as error:
        raise StoreError(f"can't write in {folder} ({error.strerror}): choose another --db") from None


def _acquire(file: int) -> bool:
    """Lock a file unless another holds it, and tell whether that succeeded."""
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def is_locked(store_path: Path, name: str) -> bool:
    """Tell whether a process holds the named lock, or return True if this user may not open the lock file.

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
