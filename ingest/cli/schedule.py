"""The `ingest schedule` commands."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from ingest.api.schedule import schedule_export, schedule_list, schedule_run
from ingest.cli.base import common, locations, table_format
from ingest.cli.groups import CommandGroup
from ingest.cli.output import emit
from ingest.errors import UsageError
from ingest.files import replacing
from ingest.operate.jobs import jobs_report
from ingest.process import Stopped


@click.group(cls=CommandGroup)
def schedule() -> None:
    """Run, list or export the jobs of ingest.toml."""


@schedule.command("run")
def run_daemon() -> None:
    """Run the jobs at their times, until stopped.

    Each job is a child process with a deadline. Slots missed while this was down give one catch-up run.
    """
    if not common("quiet"):
        logging.getLogger("ingest.schedule").setLevel(logging.INFO)
    with suppress(Stopped):
        schedule_run(log_format=common("log_format") or "text", **locations())


@schedule.command("list")
@click.option("--after", metavar="TIME", help="An ISO time. Default: now.")
@click.option("--count", type=click.IntRange(1, 10000), default=3, metavar="N", help="Times for each job. Default: 3.")
@table_format
def list_jobs(after: str | None, count: int, form: str) -> None:
    """List the next times at which each job fires."""
    emit(schedule_list(after=after, count=count, **locations()), form, jobs_report, "jobs")


@schedule.command("export")
@click.option("--to", "target", type=click.Choice(["cron", "systemd"]), required=True)
@click.option(
    "--output", "-o", type=click.Path(path_type=Path), metavar="DIR", help="For systemd: write the units here."
)
def export_jobs(target: Any, output: Path | None) -> None:
    """Print the jobs as a crontab, or as systemd units."""
    if target == "cron" and output:
        raise UsageError("--output is for systemd: add the printed lines with `crontab -e`")
    files = schedule_export(target, log_format=common("log_format") or "text", **locations())
    if target == "cron":
        click.echo(files["crontab"], nl=False)
    elif output:
        output.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            with replacing(output / name) as draft:
                draft.write_text(text, encoding="utf-8")
            click.echo(output / name)
    else:
        click.echo("\n".join(f"# {name}\n{text}" for name, text in files.items()), nl=False)
