"""`ingest schedule`."""

from __future__ import annotations

import logging
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from ingest.cli.base import Group, Stopped, common, load_config, table_format
from ingest.errors import UsageError

if TYPE_CHECKING:
    from ingest.config import Config
    from schedules.job import Job

log = logging.getLogger(__name__)

_NO_JOBS = "no job is configured for an enabled source: add [[jobs]] to ingest.toml (`ingest init` writes one)"


def _jobs(config: Config) -> list[Job]:
    from ingest.jobs import jobs_of

    if jobs := jobs_of(config, common("log_format") or "text"):
        return jobs
    raise UsageError(_NO_JOBS)


@click.group(cls=Group)
def schedule() -> None:
    """Run, list or export the jobs of ingest.toml."""


@schedule.command("run")
def run_daemon() -> None:
    """Run the jobs at their times, until stopped.

    Each job is a child process with a deadline. Slots missed while this was down give one catch-up run.
    """
    from ingest.jobs import last_runs
    from schedules.daemon import Daemon
    from store.connecting import check_is_ours
    from store.locks import lock, lock_folder

    config = load_config()
    jobs = _jobs(config)
    if not common("quiet"):
        logging.getLogger("ingest.schedule").setLevel(logging.INFO)
    check_is_ours(config.db)
    with suppress(Stopped), lock(config.db, "_schedule"):
        Daemon(jobs, lock_folder(config.db) / "schedule.json", last_runs(config)).run()


@schedule.command("list")
@click.option("--after", metavar="TIME", help="An ISO time. Default: now.")
@click.option("--count", type=click.IntRange(1, 10000), default=3, metavar="N", help="Times for each job. Default: 3.")
@table_format
def list_jobs(after: str | None, count: int, form: str) -> None:
    """List the next times at which each job fires."""
    from ingest.cli.output import emit
    from ingest.jobs import jobs_of
    from ingest.reports.blocks import Paragraph, table
    from manifests.instants import format_instant, parse_instant

    jobs = jobs_of(load_config())
    try:
        start = parse_instant(after) if after else datetime.now(UTC)
        times = [[format_instant(slot, "seconds") for slot in islice(job.schedule.slots(start), count)] for job in jobs]
    except (ValueError, OverflowError):
        raise UsageError(f"--after {after!r} is not a time such as 2027-01-01T00:00:00Z") from None
    rows = [[job.name, job.queue, job.schedule.expression, job.schedule.zone] for job in jobs]
    answer = [
        dict(zip(("name", "source", "cron", "timezone", "next"), [*row, slots], strict=True))
        for row, slots in zip(rows, times, strict=True)
    ]
    lines = [
        [*(row if at == 0 else [""] * 4), slot]
        for row, slots in zip(rows, times, strict=True)
        for at, slot in enumerate(slots)
    ]
    report = (
        table(["Job", "Source", "Cron", "Zone", "Next"], lines)
        if jobs
        else Paragraph(f"Nothing is scheduled, as {_NO_JOBS}.")
    )
    emit({"jobs": answer}, form, lambda: [report], "jobs")


@schedule.command("export")
@click.option("--to", "target", type=click.Choice(["cron", "systemd"]), required=True)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="DIR", help="For systemd: write the units here."
)
def export_jobs(target: str, output: Path | None) -> None:
    """Print the jobs as a crontab, or as systemd units."""
    from ingest.files import replacing
    from schedules.crontab import crontab, jobs_in_other_zones
    from schedules.systemd import units

    jobs = _jobs(load_config())
    if target == "cron":
        if output:
            raise UsageError("--output is for systemd: add the printed lines with `crontab -e`")
        for job in jobs_in_other_zones(jobs):
            log.warning("job %s is in %s, and Debian's cron would use this machine's zone", job.name, job.schedule.zone)
        click.echo(crontab(jobs), nl=False)
    elif output:
        output.mkdir(parents=True, exist_ok=True)
        for name, text in units(jobs).items():
            with replacing(output / name) as draft:
                draft.write_text(text, encoding="utf-8")
            click.echo(output / name)
    else:
        click.echo("\n".join(f"# {name}\n{text}" for name, text in units(jobs).items()), nl=False)
