"""Commands that show what changed, and an operator's verdicts."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from ingest.cli.base import command, format_option, located, options, reader, source_option, table_format
from store.hints import hint

if TYPE_CHECKING:
    from ingest.questions.changes.diff import Summary


def _reason(*, required: bool) -> Any:
    return click.option("--reason", metavar="TEXT", required=required, help="Why, for the ledger.")


by_option = click.option("--by", metavar="NAME", help="Who decides. Default: your login name.")
_diff_format = format_option("csv", "md", "latex", "html")
_span = options(
    click.argument("run", metavar="[RUN | A..B]", required=False),
    click.option("--since", metavar="WHEN", help="After a run, or since a date, a time or an age such as 7d."),
    source_option,
)
_holds = options(
    click.argument("ids", metavar="[ID]...", type=click.IntRange(0), nargs=-1),
    click.option("--run", type=click.IntRange(0, 2**62), metavar="N", help="The open holds of this run."),
    click.option("--all", is_flag=True, help="Every open hold."),
)
_records = options(
    click.argument("record", required=False),
    click.option("--user", metavar="ID", help="All of this user's records, by id or by exact name."),
    source_option,
)


@command()
@source_option
@click.option("--limit", type=click.IntRange(1, 2**31), metavar="N", help="Only the newest N. Default: all.")
@table_format
def runs(form: str, **asked: Any) -> None:
    """List the runs, newest first."""
    from ingest.cli.output import emit
    from ingest.questions.changes.runs import runs_table

    with reader() as store:
        emit(store.runs(**asked), form, lambda answer: [runs_table(answer["runs"])], "runs")


@command()
@_span
@click.option("--all", "everything", is_flag=True, help="List every change, with nothing folded.")
@_diff_format
def diff(everything: bool, form: str, **asked: Any) -> None:
    """Show what changed, by default in the last command's runs.

    A..B is the net change from the store after run A to the store after run B.
    """
    from ingest.cli.output import emit, log
    from ingest.questions.changes.diff import SHOWN, diff_report

    for_a_program = form in ("json", "csv")
    with reader() as store:
        answer = store.diff(**asked, brief=not (everything or for_a_program))
    emit(answer, form, lambda _: diff_report(answer, None if everything else SHOWN), "changes")
    for warning in answer["warnings"] if for_a_program else ():
        log.warning("%s", warning)


@command()
@_span
@table_format
def findings(form: str, **asked: Any) -> None:
    """List each finding, by default of the last command's runs.

    JSON and CSV include the rows that were set aside.
    """
    from ingest.cli.output import emit
    from ingest.questions.changes.findings import findings_table

    with reader() as store:
        emit(store.findings(**asked), form, lambda answer: [findings_table(answer["findings"])], "findings")


@command()
@click.argument("hold", metavar="[ID]", type=click.IntRange(0), required=False)
@source_option
@_diff_format
def review(hold: int | None, source: str | None, form: str) -> None:
    """List the open holds, or show one as a diff."""
    from ingest.cli.output import emit
    from ingest.questions.changes.diff import diff_report
    from ingest.questions.changes.review import holds_table

    with reader() as store:
        if hold is None:
            emit(store.review(source=source), form, lambda answer: [holds_table(answer["holds"])], "holds")
        else:
            emit(store.review(hold), form, lambda answer: diff_report(answer, None), "changes")


def _print_verdicts(done: list[Summary], form: str, otherwise: str) -> None:
    from ingest.cli.output import print_blocks, write
    from ingest.questions.changes.diff import diff_report
    from ingest.render.data import json_line

    if not done:
        click.echo(otherwise, err=form == "json")
    elif form == "json":
        write(map(json_line, done))
    else:
        with reader() as store:
            for run in (summary["run"] for summary in done):
                print_blocks(
                    diff_report(store.diff(run, brief=True), more=f" ({hint(f'diff {run} --all')} lists them)")
                )


@command()
@options(_holds, _reason(required=False), by_option, format_option())
def approve(ids: tuple[int, ...], form: str, **asked: Any) -> None:
    """Apply held changes, exactly as they were shown."""
    from ingest.api import verdicts

    _print_verdicts(verdicts.approve(*ids, **asked, **located()), form, "Nothing is held.")


@command()
@options(_holds, _reason(required=True), by_option, format_option())
def reject(ids: tuple[int, ...], form: str, **asked: Any) -> None:
    """Drop held changes.

    They stay out of later proposals for as long as the source goes on proposing them.
    """
    from ingest.api import verdicts

    _print_verdicts(verdicts.reject(*ids, **asked, **located()), form, "Nothing is held.")


@command()
@options(_records, _reason(required=True), by_option, format_option())
def retract(form: str, **asked: Any) -> None:
    """Take a record, or a user's, out of the active results.

    The verdict outlives later runs. With --user, it covers the records that the user has now.
    """
    from ingest.api import verdicts

    _print_verdicts(verdicts.retract(**asked, **located()), form, "There was nothing to retract.")


@command()
@options(_records, _reason(required=False), by_option, format_option())
def reinstate(form: str, **asked: Any) -> None:
    """Undo a retraction."""
    from ingest.api import verdicts

    _print_verdicts(verdicts.reinstate(**asked, **located()), form, "There was nothing to reinstate.")


@command()
@click.argument("record")
@click.argument("text")
@options(source_option, by_option, format_option())
def note(form: str, **asked: Any) -> None:
    """Add a note, which is shown with the record."""
    from ingest.api import verdicts
    from ingest.cli.output import say

    noted = verdicts.note(**asked, **located())
    say(noted, form, f"Noted on {noted['key']}.")
