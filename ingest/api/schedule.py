"""Running, listing and exporting the jobs of ingest.toml."""

import logging
import shutil
from datetime import UTC, datetime
from itertools import islice
from typing import Literal

from ingest.api.arguments import Location
from ingest.config import Config
from ingest.errors import UsageError
from ingest.operate.jobs import Jobs, JobTimes, check_coverage, environment_to_export, jobs_of, last_runs
from manifests.instants import format_instant, parse_instant
from schedules.cron import Job
from schedules.exports import crontab, jobs_in_other_zones, units
from store.connecting import check_is_ours
from store.locks import lock, lock_folder

log = logging.getLogger(__name__)


def _require_jobs(config: Config, log_format: str, *, wait_for_network: bool = False) -> list[Job]:
    if jobs := jobs_of(config, log_format, wait_for_network=wait_for_network):
        check_coverage(config)
        return jobs
    raise UsageError(
        "no job is configured for an enabled source: add [[jobs]] to ingest.toml (`ingest init` writes one)"
    )


def schedule_run(*, log_format: str = "text", db: Location = None, config: Location = None) -> None:
    """Run the jobs at their times, each as a child process, until interrupted."""
    from schedules.daemon import Daemon  # APScheduler is slow to import, and only the daemon needs it

    settings = Config.find(config, db)
    jobs = _require_jobs(settings, log_format)
    check_is_ours(settings.db)
    with lock(settings.db, "_schedule"):
        Daemon(jobs, lock_folder(settings.db) / "schedule.json", last_runs(settings)).run()


def schedule_list(*, after: str | None = None, count: int = 3, db: Location = None, config: Location = None) -> Jobs:
    """List the next `count` times at which each job fires, after an ISO time or now."""
    settings = Config.find(config, db)
    jobs, configured = jobs_of(settings), {job.name: job for job in settings.jobs}
    try:
        start = parse_instant(after) if after else datetime.now(UTC)
        times = [[format_instant(slot, "seconds") for slot in islice(job.schedule.slots(start), count)] for job in jobs]
    except (ValueError, OverflowError):
        raise UsageError(f"--after {after!r} is not a time such as 2027-01-01T00:00:00Z") from None
    return {
        "jobs": [
            JobTimes(
                name=job.name,
                source=configured[job.name].source or None,
                cron=job.schedule.expression,
                timezone=job.schedule.zone,
                next=slots,
                mode=configured[job.name].mode,
            )
            for job, slots in zip(jobs, times, strict=True)
        ],
        "unscheduled": check_coverage(settings),
    }


def schedule_export(
    to: Literal["cron", "systemd"], *, log_format: str = "text", db: Location = None, config: Location = None
) -> dict[str, str]:
    """Return files for the system's scheduler, by name: one `crontab`, or a service and a timer for each job."""
    # systemd catches up at boot, and has no target by which a user's unit could wait for the network.
    jobs = _require_jobs(Config.find(config, db), log_format, wait_for_network=to == "systemd")
    if to == "systemd":
        return units(jobs, environment_to_export())
    if not (timeout := shutil.which("timeout") or shutil.which("gtimeout")):
        log.warning("there is no `timeout` program, so cron will not stop a job at its deadline: install coreutils")
    for job in jobs_in_other_zones(jobs):
        log.warning("job %s is in %s, and Debian's cron would use this machine's zone", job.name, job.schedule.zone)
    return {"crontab": crontab(jobs, environment_to_export(), timeout)}
