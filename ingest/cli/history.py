"""Commands that bring history in from the past."""

from contextlib import ExitStack
from pathlib import Path

import click

from ingest.cli.base import command, common, format_option, load_config, options
from ingest.cli.exits import EXIT_CODES, worst
from ingest.cli.review import by_option
from ingest.cli.runs import dry_run_option, progress_bar
from store.hints import hint


@command("import")
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--source", metavar="S", help="Whose files these are, or the one source to take from a store.")
@click.option("--at", metavar="WHEN", help="When the files were saved. Default: the date in each one's path.")
@click.option("--approve", is_flag=True, help="Approve each hold as it arises, for a past that is settled.")
@options(dry_run_option, by_option, format_option())
def import_(
    paths: tuple[Path, ...], source: str | None, at: str | None, approve: bool, dry_run: bool, by: str | None, form: str
) -> int:
    """Take in reads from another store, saved files or git.

    A PATH is a store or a backup, a file-based source's folder, saved SOL-ExecBench replies, or the top folder of a
    git repository that holds such files. It is never altered, and importing it again changes nothing.
    """
    from ingest.api.arguments import actor
    from ingest.cli.output import print_blocks, write
    from ingest.history.importer import ImportRequest, importing
    from ingest.pipeline.run import printed_summary
    from ingest.questions.changes.diff import diff_of_span, diff_report
    from ingest.render.data import json_line

    request = ImportRequest(paths, source, at, actor(by) if approve else None, dry_run)
    with ExitStack() as stack:
        with progress_bar("import") as progress:
            store, done = stack.enter_context(importing(load_config(), request, progress))
        for summary, span in done:
            if common("quiet") and summary["outcome"] == "ok" and not any(summary["changes"].values()):
                continue
            if form == "json":
                write([json_line(printed_summary(store, summary, span, dry_run=dry_run))])
                continue
            runs = summary["runs"]
            title = f"Run {runs[0]}" if len(runs) == 1 else f"Runs {runs[0]} to {runs[-1]}"
            diff = diff_of_span(
                store,
                span,
                "Dry run (nothing was written)" if dry_run else title,
                brief=True,
                watch=load_config().watch,
            )
            diff["run"] = summary
            print_blocks(
                diff_report(
                    diff, more="" if dry_run else f" ({hint(f'diff {runs[0] - 1}..{runs[-1]} --all')} lists them)"
                )
            )
    return worst([EXIT_CODES[summary["outcome"]] for summary, _ in done])


@command()
@click.option("--into", metavar="NEW", required=True, type=click.Path(path_type=Path), help="A file that is not there.")
@format_option()
def rebuild(into: Path, form: str) -> int:
    """Write a new store from this one's reads, verdicts and notes.

    Each goes in under its own time, so imported reads take their place in history. This store is left alone.
    """
    from ingest.cli.output import emit
    from ingest.history import rebuild as rebuilder
    from ingest.history.rebuild import rebuilt_report

    with progress_bar("rebuild") as progress:
        rebuilt = rebuilder.rebuild(load_config(), into, progress)
    emit(rebuilt, form, rebuilt_report)
    return 3 if rebuilt["lost"] else 0
