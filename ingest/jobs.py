"""The configured jobs, as commands that run from anywhere."""

import sys
from datetime import datetime

from ingest.config import Config, JobConfig
from ingest.errors import UsageError
from ingest.opening import opened
from manifests.instants import parse_instant
from schedules.cron import Schedule
from schedules.job import Job
from store import connecting, ledger


def _enabled(config: Config) -> list[JobConfig]:
    return [job for job in config.jobs if config.source(job.source).enabled]


def jobs_of(config: Config, log_format: str = "text") -> list[Job]:
    # -P keeps a folder named `ingest` or `store` in the working directory from being imported.
    paths = ("--config", str(config.path and config.path.absolute()), "--db", str(config.db.absolute()))
    start = (sys.executable, "-P", "-m", "ingest", *paths)
    logging = ("--log-format", "json") if log_format == "json" else ("--quiet",)
    if not all(word.isprintable() for word in start):
        raise UsageError("a scheduler can't be given a path with a line break or control character: rename it")
    output = ("--format", "json") if log_format == "json" else ()
    return [
        Job(
            job.name,
            Schedule(job.cron, job.timezone),
            (*start, job.mode, "--source", job.source, *logging, *output),
            job.deadline.total_seconds(),
            queue=job.source,
        )
        for job in _enabled(config)
    ]


def last_runs(config: Config) -> dict[str, datetime]:
    """When each job's work was last begun and carried through, by whatever means. A backfill does a sync's."""
    if not connecting.exists(config.db):
        return {}
    with opened(config.db) as store:
        runs = {
            job.name: ledger.last_run(store, job.source, ("backfill", job.mode), ("ok", "held", "partial"))
            for job in _enabled(config)
        }
        now = store.now()
    return {name: parse_instant(run.started_at) for name, run in runs.items() if run and run.started_at <= now}
