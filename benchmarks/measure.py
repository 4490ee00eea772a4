"""Timing commands and pages, and watching memory."""

import http.client
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

SOURCE = "sol-execbench"

Command = Sequence[str | Path]


def tool(db: Path, *arguments: str | Path) -> Command:
    return [sys.executable, "-P", "-m", "ingest", "--db", db, *arguments]


def backfill(db: Path, url: str, *more: str) -> Command:
    return tool(db, "backfill", "--source", SOURCE, "--base-url", url, "--format", "json", *(more or ("--rate", "0")))


def say(measure: str, figure: str) -> None:
    print(f"{measure:<52}{figure}", flush=True)


def seconds(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def into_a_new_store(new: Path, *command: str | Path) -> float:
    new.unlink(missing_ok=True)
    return seconds(command)


def call_seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def page_seconds(url: str) -> float:
    parts, start = urlsplit(url), time.perf_counter()
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        connection.request("GET", parts.path)
        reply = connection.getresponse()
        reply.read()
    if reply.status != 200:
        raise RuntimeError(f"{url} gave HTTP {reply.status}")
    return time.perf_counter() - start


def medians(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """Return each trial's median time. The trials take turns, so that drift in speed affects them alike."""
    times = [[trial() for trial in trials] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def peak_mib(command: Command) -> float:
    return sum(peaks_mib(command))


def peaks_mib(command: Command) -> list[float]:
    """Return the peak resident size of a command, and then of each of its children. This needs Linux."""
    peaks: dict[str, int] = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
                for pid in (str(process.pid), *children):
                    peaks[pid] = int(Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0])
            time.sleep(0.01)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return [peak / 1024 for peak in peaks.values()]


@contextmanager
def server(command: Command) -> Iterator[str]:
    """Start a command that prints its URL, and yield that URL."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout
            url = process.stdout.readline().strip().rstrip("/")
            if urlsplit(url).hostname != "127.0.0.1":
                raise RuntimeError(f"{url!r} is not on loopback")
            yield url
        finally:
            process.terminate()
