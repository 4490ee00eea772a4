"""The configured jobs, as commands that run from anywhere."""

import logging
import os
import sys
from datetime import datetime
from pathlib import Path

from ingest.config import Config
from ingest.errors import UsageError
from ingest.opening import opened
from ingest.settings import JobConfig
from manifests.instants import parse_instant
from schedules.cron import Schedule
from schedules.job import Job
from store import connecting, ledger

log = logging.getLogger(__name__)

_PROXY_SETTINGS = [
    spell(name) for name in ("https_proxy", "http_proxy", "all_proxy", "no_proxy") for spell in (str.upper, str)
]
_CERTIFICATE_SETTINGS = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def _enabled(config: Config) -> list[JobConfig]:
    return [job for job in config.jobs if config.source(job.source).enabled]


def _work(config: Config, job: JobConfig, more: tuple[str, ...]) -> tuple[str, ...]:
    if job.mode == "backup":
        return "backup", str(config.beside(job.folder or "").absolute()), "--keep", str(job.keep)
    filters = (*(f"--only={name}" for name in job.only), *(f"--tag={tag}" for tag in job.tags))
    return job.mode, "--source", job.source, *filters, *more


def jobs_of(config: Config, log_format: str = "text", *, wait_for_network: bool = False) -> list[Job]:
    # -P keeps a folder named `ingest` or `store` in the working directory from being imported.
    paths = ("--config", str(config.path and config.path.absolute()), "--db", str(config.db.absolute()))
    start = (sys.executable, "-P", "-m", "ingest", *paths)
    output = ("--log-format", "json", "--format", "json") if log_format == "json" else ("--quiet",)
    jobs = []
    for job in _enabled(config):
        waits = wait_for_network and "wait_for_network" not in config.source(job.source).model_fields_set
        command = (*start, *_work(config, job, ("--wait-for-network", "5m") * waits), *output)
        if not all(word.isprintable() for word in command):
            raise UsageError("a scheduler can't be given a path with a line break or control character: rename it")
        jobs.append(Job(job.name, Schedule(job.cron, job.timezone), command, job.deadline.total_seconds(), job.source))
    return jobs


def environment_to_export() -> dict[str, str]:
    """The proxy and certificate settings in force. One that holds a secret is left out, with a warning."""
    found = {name: os.environ[name] for name in _PROXY_SETTINGS if os.environ.get(name)}
    found |= {name: str(Path(os.environ[name]).absolute()) for name in _CERTIFICATE_SETTINGS if os.environ.get(name)}
    secret = [name for name, value in found.items() if name in _PROXY_SETTINGS and "@" in value]
    for name in secret + ["INGEST_WEBHOOK"] * bool(os.environ.get("INGEST_WEBHOOK")):
        log.warning("%s holds a secret, so it is not in the export: set it where the jobs will find it", name)
    if not all(value.isprintable() for value in found.values()):
        raise UsageError("a proxy or certificate setting has a line break or control character: mend it")
    return {name: value for name, value in found.items() if name not in secret}


def last_runs(config: Config) -> dict[str, datetime]:
    """When each job's work was last begun and carried through, by whatever means. A backfill does a sync's."""
    if not connecting.exists(config.db):
        return {}
    with opened(config.db) as store:
        runs = {
            job.name: ledger.last_run(
                store, job.source, ("backfill", job.mode), ("ok", "held", "partial"), unfiltered=True
            )
            for job in _enabled(config)
        }
        now = store.now()
    return {name: parse_instant(run.started_at) for name, run in runs.items() if run and run.started_at <= now}
