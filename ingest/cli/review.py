"""Commands that show the runs, what they changed, and what is held."""

from typing import Any

import click

from ingest.cli.base import CappedOption, command, format_option, options, reader, source_option, table_format
from ingest.cli.exits import complain
from ingest.cli.output import emit, log
from ingest.questions.changes.diff import SHOWN, diff_report
from ingest.questions.changes.findings import findings_report
from ingest.questions.changes.review import holds_report
from ingest.questions.changes.runs import runs_report
from ingest.questions.changes.worse import worse_lines

_diff_format = format_option("csv", "md", "latex", "html")
_everything = click.option("--all", "everything", is_flag=True, help="Fold nothing, and give each result's key.")
_span = options(
    click.argument("run", metavar="[RUN | A..B]", required=False),
    click.option("--since", metavar="WHEN", help="After a run, or since a date, a time or an age such as 7d."),
    source_option,
)


@command()
@source_option
@click.option(
    "--limit", cls=CappedOption, type=click.IntRange(1, 2**31), metavar="N", help="Only the newest N. Default: all."
)
@table_format
def runs(form: str, **asked: Any) -> None:
    """List the runs, newest first."""
    with reader() as store:
        emit(store.runs(**asked), form, runs_report, "runs")


@command()
@_span
@_everything
@click.option(
    "--fail-if-worse",
    metavar="PERCENT",
    help="For a build: exit 1 if any result, applied or held, is worse by more than this, such as 10%, or now fails.",
)
@_diff_format
def diff(everything: bool, form: str, **asked: Any) -> int:
    """Show what changed, by default in the last command's runs.

    A..B is the net change from the store after run A to the store after run B.
    """
    for_a_program = form in ("json", "csv")
    with reader() as store:
        answer = store.diff(**asked, brief=not (everything or for_a_program))
    emit(answer, form, lambda _: diff_report(answer, None if everything else SHOWN), "changes")
    if for_a_program:
        for warning in answer["warnings"]:
            log.warning("%s", warning)
    worse = answer.get("worse")
    for line in worse_lines(answer, worse, asked["fail_if_worse"]) if worse else ():
        complain(line, 1)
    return 1 if worse else 0


@command()
@_span
@table_format
def findings(form: str, **asked: Any) -> None:
    """List each finding, by default of the last command's runs.

    JSON and CSV include the rows that were set aside.
    """
    with reader() as store:
        emit(store.findings(**asked), form, findings_report, "findings")


@command()
@click.argument("hold", metavar="[ID]", type=click.IntRange(0), required=False)
@source_option
@_everything
@_diff_format
def review(hold: int | None, source: str | None, everything: bool, form: str) -> None:
    """List the open holds, or show one as a diff."""
    with reader() as store:
        if hold is None:
            emit(store.review(source=source), form, lambda answer: holds_report(answer, everything=everything), "holds")
        else:
            limit = None if everything else SHOWN
            emit(store.review(hold, source=source), form, lambda answer: diff_report(answer, limit), "changes")
