"""Commands that read a source."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ingest.cli.base import Age, command, common, format_option, load_config, options, table_format
from ingest.cli.exits import EXIT_CODES, complain, explain_failure, worst
from ingest.errors import IngestError
from store.errors import SourceBusy
from store.hints import hint, store_in_use

if TYPE_CHECKING:
    from ingest.config import Config
    from ingest.pipeline.run import Request

dry_run_option = click.option("--dry-run", is_flag=True, help="Show the real diff, and write nothing.")
_folder_option = click.option("--from", "folder", type=click.Path(), help="Read a file-based source from this folder.")
_network_options = options(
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
    _folder_option,
    click.option("--revision", metavar="SHA", help="The commit of a file-based source."),
    _network_options,
    click.option(
        "--wait-for-network", type=Age(), help="How long to go on trying a source that can't be reached at all."
    ),
    format_option(),
)


@contextmanager
def progress_bar(source: str) -> Iterator[Callable[[int, int], None]]:
    if not sys.stderr.isatty() or common("quiet") or common("verbose") or common("log_format") == "json":
        yield lambda done, total: None
        return
    from rich import progress
    from rich.console import Console

    columns = (source, progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    with progress.Progress(*columns, console=Console(stderr=True), transient=True) as bar:
        task = bar.add_task(source, total=None)

        def advance(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)

        yield advance


def _run(config: Config, request: Request, form: str) -> int:
    from ingest.cli.output import print_blocks, write
    from ingest.pipeline.run import printed_summary, run_source
    from ingest.questions.changes.diff import diff_of_run, diff_report
    from ingest.render.data import json_line

    with ExitStack() as stack:
        with progress_bar(request.source) as progress:
            store, summary = stack.enter_context(run_source(config, request, progress))
        eventful = any(summary["changes"].values()) or "clock-wrong" in summary["findings"]
        if common("quiet") and summary["outcome"] == "ok" and not eventful:
            return 0
        if form == "json":
            write([json_line(printed_summary(store, summary, dry_run=request.dry_run))])
        elif summary["outcome"] != "failed":
            with store.reading():
                diff = diff_of_run(store, summary["run"] or 0, brief=True, watch=config.watch)
                if request.dry_run:
                    diff["title"] = "Dry run (nothing was written)"
                print_blocks(diff_report(diff, more="" if request.dry_run else f" ({hint('diff --all')} lists them)"))
    code = EXIT_CODES[summary["outcome"]]
    return complain(f"{request.source} failed: {summary['error']}", code) if summary["outcome"] == "failed" else code


def _request(
    mode: Any,
    source: str,
    only: tuple[str, ...],
    tags: tuple[str, ...],
    dry_run: bool,
    folder: str | None,
    **flags: Any,
) -> Request:
    from ingest.pipeline.run import Request

    return Request(mode, source, only, tags, dry_run, {"from": folder, **flags})


@command()
@click.option("--source", metavar="S", required=True, help="See `ingest sources`.")
@_run_options
def backfill(source: str, form: str, **flags: Any) -> int:
    """Read everything that a source offers."""
    return _run(load_config(), _request("backfill", source, **flags), form)


@command()
@click.option("--source", metavar="S", help="Default: each one that is configured or in the store.")
@click.option("--max-age", type=Age(), help="Read again whatever was last read longer ago. Default: 3d.")
@_run_options
def sync(source: str | None, form: str, **flags: Any) -> int:
    """Read only what is new, active, unfinished or old."""
    from ingest.pipeline.run import each_source

    config, codes = load_config(), []
    for request in each_source(config, _request("sync", source or "", **flags)):
        try:
            codes.append(_run(config, request, form))
        except (IngestError, SourceBusy) as error:  # the other sources go on
            codes.append(explain_failure(error))
    return worst(codes)


@command()
@click.option("--source", metavar="S", required=True, help="See `ingest sources`.")
@click.option("--all", "every_read", is_flag=True, help="Every stored read, in order, and not only the last.")
@dry_run_option
@format_option()
def replay(source: str, every_read: bool, dry_run: bool, form: str) -> int:
    """Normalise the stored replies again, with no network.

    Run this after an upgrade that mends an adapter. Its changes are marked as the adapter's, and go through the gate.
    With --all, it also recovers results that have since left the source.
    """
    from ingest.pipeline.run import Request

    return _run(load_config(), Request("replay", source, dry_run=dry_run, every_read=every_read), form)


@command()
@format_option()
def demo(form: str) -> None:
    """Play a few days of a made-up leaderboard into demo.db.

    It runs the real pipeline against a simulator on loopback. An earlier demo's store is replaced.
    """
    from ingest.api.reader import Reader
    from ingest.cli.output import emit
    from ingest.config import Config
    from ingest.pipeline.demo import demo_report, play

    path = Path(common("db") or "demo.db")
    played = play(path)
    store_in_use.set(path)
    with Reader(Config(None, path)) as store:
        emit(
            played,
            form,
            lambda _: demo_report(played, store.diff(brief=True), store.user(played["passed_user"], since=3)),
        )


@command()
@table_format
def sources(form: str) -> None:
    """List the sources, with their terms and credit."""
    from ingest.cli.output import emit
    from ingest.questions.upkeep.sources import describe_sources, sources_report

    described = describe_sources()
    emit(described, form, sources_report, "sources")
    for broken in described["broken"] if form in ("json", "csv") else ():
        complain(f"the adapter {broken['name']} failed to load: {broken['error']}", 0)


@command()
@click.option("--source", "names", metavar="S", multiple=True, help="Repeatable.")
@click.option("--all", is_flag=True, help="Every source that is not disabled.")
@click.option("--only", metavar="BENCHMARK", help="The partition to read. Default: the last that is listed.")
@options(_folder_option, _network_options, format_option())
def probe(names: tuple[str, ...], form: str, **asked: Any) -> int:
    """Check that a live source is understood, with no store.

    It reads the listing and one partition, and reports whatever it could not use or did not expect.
    """
    from ingest.api import runs
    from ingest.cli.output import emit
    from ingest.pipeline.probe import probes_report

    answer = runs.probe(*names, **asked, config=common("config"))
    emit(answer, form, probes_report)
    return worst([EXIT_CODES[row["outcome"]] for row in answer["sources"]])
