"""Turning the configured jobs into commands that run from any folder, and checking what they cover."""

import logging
import os
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TypedDict

from adapters.common import registry
from ingest.config import Config
from ingest.errors import UsageError
from ingest.opening import opened
from ingest.render.blocks import Block, Paragraph, table
from ingest.settings import JobConfig
from manifests.instants import parse_instant
from schedules.cron import EVERY_QUEUE, Job, Schedule
from store import connecting, ledger
from store.database import Store
from store.errors import StoreError


class JobTimes(TypedDict):
    """A job, and when it next fires."""

    name: str
    source: str | None
    """The source that it reads. It is None for a backup, and for a sync of every source."""
    cron: str
    timezone: str
    next: list[str]
    mode: str


class Jobs(TypedDict):
    """What `schedule list` prints."""

    jobs: list[JobTimes]
    unscheduled: list[str]
    """The enabled sources that no job reads."""


log = logging.getLogger(__name__)

_PROXY_SETTINGS = (
    "HTTPS_PROXY", "https_proxy", "HTTP_PROXY", "http_proxy", "ALL_PROXY", "all_proxy", "NO_PROXY", "no_proxy",
)  # fmt: skip
_CERTIFICATE_SETTINGS = ("SSL_CERT_FILE", "SSL_CERT_DIR")


def _enabled(config: Config) -> list[JobConfig]:
    return [job for job in config.jobs if config.source(job.source).enabled]


def _work(config: Config, job: JobConfig, more: tuple[str, ...]) -> tuple[str, ...]:
    if job.mode == "backup":
        return "backup", str(config.beside(job.folder or "").absolute()), "--keep", str(job.keep)
    if job.syncs_every_source:
        return "sync", *more
    filters = (*(f"--only={name}" for name in job.only), *(f"--tag={tag}" for tag in job.tags))
    return job.mode, "--source", job.source, *filters, *more


def _sets_its_own_wait(config: Config, job: JobConfig) -> bool:
    """Tell whether one of the job's sources sets `wait_for_network`, which the flag would override."""
    sources = map(config.source, config.sources if job.syncs_every_source else [job.source])
    return any(source.enabled and "wait_for_network" in source.model_fields_set for source in sources)


def jobs_of(config: Config, log_format: str = "text", *, wait_for_network: bool = False) -> list[Job]:
    # -P keeps a folder named `ingest` or `store` in the working directory from being imported.
    paths = ("--config", str(config.path and config.path.absolute()), "--db", str(config.db.absolute()))
    start = (sys.executable, "-P", "-m", "ingest", *paths)
    output = ("--log-format", "json", "--format", "json") if log_format == "json" else ("--quiet",)
    jobs = []
    for job in _enabled(config):
        waiting = ("--wait-for-network", "5m") if wait_for_network and not _sets_its_own_wait(config, job) else ()
        command = (*start, *_work(config, job, waiting), *output)
        if not all(word.isprintable() for word in command):
            raise UsageError("a scheduler can't be given a path with a line break or control character: rename it")
        queue = EVERY_QUEUE if job.syncs_every_source else job.source
        jobs.append(Job(job.name, Schedule(job.cron, job.timezone), command, job.deadline.total_seconds(), queue))
    return jobs


def environment_to_export() -> dict[str, str]:
    """Return the current proxy and certificate variables. Leave out any secret, with a warning."""
    found = {name: os.environ[name] for name in _PROXY_SETTINGS if os.environ.get(name)}
    found |= {name: str(Path(os.environ[name]).absolute()) for name in _CERTIFICATE_SETTINGS if os.environ.get(name)}
    secret = [name for name, value in found.items() if name in _PROXY_SETTINGS and "@" in value]
    if os.environ.get("INGEST_WEBHOOK"):
        secret.append("INGEST_WEBHOOK")
    for name in secret:
        log.warning("%s holds a secret, so it is not in the export: set it where the jobs will find it", name)
    if not all(value.isprintable() for value in found.values()):
        raise UsageError("a proxy or certificate setting has a line break or control character: remove it")
    return {name: value for name, value in found.items() if name not in secret}


def _enabled_sources(config: Config, stored: list[str]) -> list[str]:
    return [name for name in dict.fromkeys([*config.source_names(), *stored]) if config.source(name).enabled]


def _stored_sources(config: Config) -> list[str]:
    try:
        if connecting.exists(config.db):
            with opened(config.db) as store:
                return ledger.sources(store)
    except StoreError as error:
        log.warning("only the configured sources were checked against the jobs: %s", error)
    return []


def check_coverage(config: Config) -> list[str]:
    """Warn of each enabled source that no job reads, and return their names. Also warn of a job with nothing to read.

    A catalog that was loaded without being configured needs no job, as it never goes stale.
    """
    sources = _enabled_sources(config, _stored_sources(config))
    if general := next((job for job in config.jobs if job.syncs_every_source), None):
        if not sources:
            log.warning("job %s has no source to sync: add a [sources.NAME] table to %s", general.name, config.path)
        return []
    scheduled = {job.source for job in config.jobs}
    unscheduled = [
        name
        for name in sources
        if name not in scheduled and (name in config.sources or not getattr(registry.find(name), "second_hand", False))
    ]
    for name in unscheduled:
        log.warning("no job reads %s: add a job for it or one with no `source`, or set its enabled = false", name)
    return unscheduled


def _last_begun(store: Store, source: str, mode: str) -> datetime | None:
    run = ledger.last_run(store, source, ("backfill", mode), ("ok", "held", "partial"), unfiltered=True)
    return parse_instant(run.started_at) if run and run.started_at <= store.now() else None


def last_runs(config: Config) -> dict[str, datetime]:
    """Return when each job's work last started in a run that finished, whether scheduled or started by hand.

    A backfill counts as a sync. A job for every source takes the time of the source that has waited longest.
    """
    if not connecting.exists(config.db):
        return {}
    found, never = {}, datetime.fromtimestamp(0, UTC)
    with opened(config.db) as store:
        for job in _enabled(config):
            sources = _enabled_sources(config, ledger.sources(store)) if job.syncs_every_source else [job.source]
            begun = [_last_begun(store, source, job.mode) for source in sources]
            if any(begun):
                found[job.name] = min(at or never for at in begun)
    return found


def _subject(job: JobTimes) -> str:
    return job["source"] or ("(backup)" if job["mode"] == "backup" else "(every source)")


def jobs_report(answer: Jobs) -> list[Block]:
    lines = []
    for job in answer["jobs"]:
        cells = [job["name"], _subject(job), job["cron"], job["timezone"]]
        for time in job["next"]:
            lines.append([*cells, time])
            cells = ["", "", "", ""]
    if not lines:
        return [Paragraph("Nothing is scheduled: add [[jobs]] to ingest.toml (`ingest init` writes one).")]
    return [table(["Job", "Source", "Cron", "Zone", "Next"], lines)]
