"""Commands that record an operator's verdicts and notes."""

from typing import Any

import click

from ingest.api import verdicts
from ingest.cli.base import CappedOption, by_option, command, format_option, locations, options, reader, source_option
from ingest.cli.output import print_blocks, say, write
from ingest.questions.changes.diff import Summary, diff_report
from ingest.render.data import json_line
from store.hints import hint


def _reason(*, required: bool) -> Any:
    return click.option("--reason", metavar="TEXT", required=required, help="Why. It is recorded with the verdict.")


_holds = options(
    click.argument("ids", metavar="[ID]...", type=click.IntRange(0), nargs=-1),
    click.option(
        "--run", cls=CappedOption, type=click.IntRange(0, 2**62), metavar="N", help="The open holds of this run."
    ),
    click.option("--all", is_flag=True, help="Every open hold."),
)
_records = options(
    click.argument("record", required=False),
    click.option("--user", metavar="ID", help="All of this user's records, by id or by exact name."),
    source_option,
)


def _print_verdicts(done: list[Summary], form: str, otherwise: str) -> None:
    if not done:
        click.echo(otherwise, err=form == "json")
    elif form == "json":
        write(map(json_line, done))
    else:
        with reader() as store:
            for summary in done:
                in_full = hint(f"diff {summary['run']} --all")
                print_blocks(diff_report(store.diff(summary["run"], brief=True), more=f" ({in_full} lists them)"))


@command()
@options(_holds, _reason(required=False), by_option, format_option())
def approve(ids: tuple[int, ...], form: str, **asked: Any) -> None:
    """Apply held changes, exactly as they were shown."""
    _print_verdicts(verdicts.approve(*ids, **asked, **locations()), form, "Nothing is held.")


@command()
@options(_holds, _reason(required=True), by_option, format_option())
def reject(ids: tuple[int, ...], form: str, **asked: Any) -> None:
    """Drop held changes.

    Later runs leave them out too, for as long as the source goes on showing them.
    """
    _print_verdicts(verdicts.reject(*ids, **asked, **locations()), form, "Nothing is held.")


@command()
@options(_records, _reason(required=True), by_option, format_option())
def retract(form: str, **asked: Any) -> None:
    """Take a record, or a user's, out of the active results.

    Later runs don't undo it. With --user, it covers the records that the user has now, and makes later ones doubtful.
    """
    _print_verdicts(verdicts.retract(**asked, **locations()), form, "There was nothing to retract.")


@command()
@options(_records, _reason(required=False), by_option, format_option())
def reinstate(form: str, **asked: Any) -> None:
    """Undo a retraction."""
    _print_verdicts(verdicts.reinstate(**asked, **locations()), form, "There was nothing to reinstate.")


@command()
@click.argument("record")
@click.argument("text")
@options(source_option, by_option, format_option())
def note(form: str, **asked: Any) -> None:
    """Add a note, which is shown with the record."""
    noted = verdicts.note(**asked, **locations())
    say(noted, form, f"Noted on {noted['key']}.")
