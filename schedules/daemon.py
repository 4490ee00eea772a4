"""Runs jobs at their times, each as a child process."""

import json
import logging
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from apscheduler.executors.pool import ThreadPoolExecutor
from apscheduler.schedulers.background import BackgroundScheduler
from apscheduler.triggers.base import BaseTrigger

from schedules.cron import EVERY_QUEUE, GRACE_SECONDS, Job, Schedule

log = logging.getLogger("ingest.schedule")


class CronTrigger(BaseTrigger):  # type: ignore[misc]
    """A cron trigger. APScheduler's own reads 0 as Monday, ANDs the day fields and can fire twice in autumn."""

    def __init__(self, schedule: Schedule) -> None:
        self.schedule = schedule

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime | None:
        return self.schedule.next_after(previous_fire_time or now)


class Coverage:
    """The time up to which each job has been run, saved in a small file so that it survives a restart."""

    def __init__(self, path: Path) -> None:
        self._path, self._lock = path, threading.Lock()
        try:
            stored = json.loads(path.read_text())
            self.moments = {name: datetime.fromisoformat(at).astimezone(UTC) for name, at in stored.items()}
        except (OSError, ValueError, TypeError, AttributeError):
            self.moments = {}

    def extend(self, name: str, moment: datetime) -> None:
        with self._lock:
            self.moments[name] = moment
            draft = self._path.with_suffix(".new")
            try:
                draft.write_text(json.dumps({job: at.isoformat() for job, at in self.moments.items()}))
                draft.replace(self._path)
            except OSError as error:
                log.warning("can't save the job's time in %s: %s", self._path, error.strerror)


class Daemon:
    def __init__(self, jobs: Sequence[Job], coverage_file: Path, last_runs: Mapping[str, datetime]) -> None:
        """Set up the daemon. `last_runs` says when each job's work last started by any means, such as by hand."""
        self._jobs, self._coverage, self._last_runs = jobs, Coverage(coverage_file), last_runs
        self._queues = {job.queue: threading.Lock() for job in jobs}
        self._stopping = threading.Event()

    def first_run(self, job: Job, now: datetime) -> datetime | None:
        """Return when a job should first run. That is now if it missed any runs, since one run catches up on all."""
        served = [at for at in (self._coverage.moments.get(job.name), self._last_runs.get(job.name)) if at]
        if not served:
            self._coverage.extend(job.name, now)
        slot = job.schedule.next_after(min(max(served, default=now), now))
        return slot and max(slot, now)

    def run(self) -> None:
        """Run the jobs until a signal handler raises. Then stop those that are running, and re-raise."""
        scheduler = BackgroundScheduler(
            timezone=UTC,
            executors={"default": ThreadPoolExecutor(len(self._jobs))},
            job_defaults={"coalesce": True, "max_instances": 1, "misfire_grace_time": None},
        )
        for job in self._jobs:
            first = self.first_run(job, datetime.now(UTC))
            scheduler.add_job(self.run_job, CronTrigger(job.schedule), [job], name=job.name, next_run_time=first)
            log.info("job %s runs next at %s", job.name, first, extra={"event": "job-scheduled", "job": job.name})
        try:
            scheduler.start()
            while True:
                time.sleep(30)
                scheduler.wakeup()  # its own sleep doesn't count time for which the machine was suspended
        finally:
            self._stopping.set()
            if scheduler.running:
                scheduler.shutdown()

    @contextmanager
    def _turn(self, job: Job) -> Iterator[None]:
        """Wait until the job's queues are free, and hold them. Taking them in order rules out a deadlock."""
        queues = sorted(filter(None, self._queues)) if job.queue == EVERY_QUEUE else [job.queue]
        with ExitStack() as stack:
            for queue in queues:
                stack.enter_context(self._queues[queue])
            yield

    def run_job(self, job: Job) -> int | None:
        """Run a job and return its exit code, or None if the daemon stopped before the job could start."""
        with self._turn(job):
            if self._stopping.is_set():
                return None
            started, deadline = datetime.now(UTC), time.monotonic() + job.deadline
            log.info("job %s started", job.name, extra={"event": "job-started", "job": job.name})
            # In a session of its own, Ctrl-C reaches it only once: through us.
            with subprocess.Popen(job.command, stdin=subprocess.DEVNULL, start_new_session=True) as child:
                while child.poll() is None and time.monotonic() < deadline and not self._stopping.wait(0.1):
                    pass
                if child.poll() is None:
                    self._stop(job, child)
            code = child.returncode
            if not (self._stopping.is_set() and code):  # a job that we stopped runs again at the next start
                self._coverage.extend(job.name, started)
            facts = {"event": "job-ended", "job": job.name, "exit_code": code}
            log.log(logging.WARNING if code else logging.INFO, "job %s ended with %d", job.name, code, extra=facts)
            return code

    def _stop(self, job: Job, child: "subprocess.Popen[bytes]") -> None:
        if not self._stopping.is_set():
            facts = {"event": "job-overdue", "job": job.name}
            log.error("job %s passed its deadline of %g s, and is being stopped", job.name, job.deadline, extra=facts)
        child.terminate()
        try:
            child.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            child.kill()
