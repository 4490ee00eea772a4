"""Commands that read a source."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import click

from ingest.api import runs
from ingest.api.runs import FinishedRun
from ingest.cli.base import Age, command, common, dry_run_option, format_option, locations, options, table_format
from ingest.cli.exits import EXIT_CODES, complain, explain_failure, worst
from ingest.cli.output import emit, print_blocks, write
from ingest.questions.changes.diff import diff_report
from ingest.questions.upkeep.sources import sources_report
from ingest.render.blocks import Paragraph
from ingest.render.data import json_line
from store.hints import hint

folder_option = click.option("--from", "folder", type=click.Path(), help="Read a file-based source from this folder.")
network_options = options(
    click.option("--base-url", metavar="URL", help="Read from here in place of the source's own address."),
    click.option("--rate", type=float, metavar="N", help="Requests a second. 0, for no limit, only on loopback."),
    click.option(
        "--timeout",
        type=float,
        metavar="SECONDS",
        help="For one request, from start to finish. Default: 60, or 600 for kernelindex.",
    ),
    click.option("--retries", type=int, metavar="N", help="Default: 4."),
)
_run_options = options(
    click.option("--only", metavar="BENCHMARK", multiple=True, help="Read only this one. Repeatable."),
    click.option("--tag", "tags", metavar="T", multiple=True, help="Read only those with this tag. Repeatable."),
    dry_run_option,
    folder_option,
    click.option("--revision", metavar="SHA", help="The commit of a file-based source."),
    network_options,
    click.option(
        "--wait-for-network", type=Age(), help="How long to go on trying a source that can't be reached at all."
    ),
    format_option(),
)


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[int, int], None]]:
    """Show a progress bar on a terminal, and yield the callback that moves it."""
    if not sys.stderr.isatty() or common("quiet") or common("verbose") or common("log_format") == "json":
        yield lambda done, total: None
        return
    from rich import console, progress  # slow to import, and only a terminal needs it

    columns = (label, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def print_runs(finished: Iterable[FinishedRun | Exception], form: str, if_held: str = "") -> int:
    """Print each run or error as it comes, and return the worst exit code. `if_held` follows a run with open holds."""
    codes = [
        _print_run(run, form, if_held, is_first=at == 0) if isinstance(run, FinishedRun) else explain_failure(run)
        for at, run in enumerate(finished)
    ]
    return worst(codes)


def _print_run(run: FinishedRun, form: str, if_held: str, *, is_first: bool) -> int:
    summary, outcome = run.summary, run.summary["outcome"]
    eventful = any(summary["changes"].values()) or "clock-wrong" in summary["findings"]
    if common("quiet") and outcome == "ok" and not eventful:
        return 0
    if form == "json":
        write([json_line(run.answer())])
    elif outcome != "failed":
        span = f"{summary['runs'][0] - 1}..{summary['runs'][-1]} " if "runs" in summary else ""
        more = "" if run.dry_run else f" ({hint(f'diff {span}--all')} lists them)"
        advice = [Paragraph(if_held, "hint")] if if_held and summary["holds"] else []
        if not is_first:
            click.echo()
        print_blocks([*diff_report(run.brief_diff(), more=more), *advice])
    if outcome == "failed":
        return complain(f"{summary['source']} failed: {summary['error']}", EXIT_CODES[outcome])
    return EXIT_CODES[outcome]


@command()
@click.option("--source", metavar="S", required=True, help="See `ingest sources`.")
@_run_options
def backfill(source: str, form: str, **flags: Any) -> int:
    """Read everything that a source offers."""
    return print_runs(runs.read_sources("backfill", source, progress_bar=progress_bar, **flags, **locations()), form)


@command()
@click.option("--source", metavar="S", help="Default: each one that is configured or in the store.")
@click.option("--max-age", type=Age(), help="Read again whatever was last read longer ago. Default: 3d.")
@_run_options
def sync(source: str | None, form: str, **flags: Any) -> int:
    """Read only what is new, active, unfinished or old."""
    return print_runs(runs.read_sources("sync", source, progress_bar=progress_bar, **flags, **locations()), form)


@command()
@table_format
def sources(form: str) -> None:
    """List the sources, with their terms and credit."""
    described = runs.sources(config=common("config"))
    emit(described, form, sources_report, "sources")
    if form in ("json", "csv"):
        for broken in described["broken"]:
            complain(f"the adapter {broken['name']} failed to load: {broken['error']}", 0)
