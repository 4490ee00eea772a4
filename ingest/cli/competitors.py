"""Commands for someone who competes on a board."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from ingest.api.reader import Reader
from ingest.cli.base import command, format_option, options, reader
from ingest.cli.output import emit, emit_each, log_warnings, write
from ingest.cli.questions import ask, places, question
from ingest.questions.competitors.progress import progress_report
from ingest.questions.competitors.score import score_report
from ingest.questions.competitors.user_layout import brief_report


@command()
@click.argument("user", metavar="U")
@click.option("--collection", metavar="C", help="Default: each one that they have entered.")
@click.option("--since", metavar="WHEN", help="Where moves are counted from. Default: a day ago.")
@click.option("--all", "everything", is_flag=True, help="List every board and move.")
@question
def user(everything: bool, form: str, **asked: Any) -> None:
    """Say where a user can gain most, and who passed them.

    U is an id, a name, or a part of a name that only one has.
    """
    brief = form not in ("json", "csv") and not everything
    ask(Reader.user, partial(brief_report, everything=everything), form, brief=brief, **asked)


@command()
@click.argument("benchmark", required=False)
@click.option("--collection", metavar="C", help="The mean over this collection's benchmarks.")
@click.option("--user", metavar="U", help="Only this user's results.")
@options(places, format_option("csv", "md", "latex", "svg"))
def progress(form: str, **asked: Any) -> None:
    """Show the best score to date, by day of submission."""
    with reader() as store:
        answer = store.progress(**asked)
        if form == "svg":
            write([store.progress_figure(answer).encode()])
            log_warnings(answer)
        else:
            emit(answer, form, progress_report)


@command()
@click.argument("benchmark")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--user", metavar="U", help="Also say what it would do to this user's rank in the collection.")
@click.option("--unit", type=click.Choice(["ns", "us", "ms", "s"]), help="The timings' unit, if the file has none.")
@click.option("--column", metavar="NAME", help="The column of timings, where several could be.")
@question
def score(files: tuple[Path, ...], form: str, **asked: Any) -> None:
    """Estimate what your own timings would score and rank.

    FILE has one timing for each case, as CSV, TSV, JSON or a trace file. Cases match by their axes, else by order.
    Several files are shown side by side, and JSON has one line for each.
    """
    with reader() as store:
        answers = [store.score(file=file, **asked) for file in files]
    emit_each(answers, form, lambda: score_report(answers), "file")
