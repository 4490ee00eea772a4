"""Commands that show what changed, and an operator's verdicts."""

from __future__ import annotations

import getpass
import os
from typing import TYPE_CHECKING, Any, Literal

import click

from ingest.cli.base import command, format_option, options, source_option, table_format, viewing, writing
from ingest.errors import UsageError

if TYPE_CHECKING:
    from ingest.config import Config
    from ingest.queries.diffs import Diff
    from ingest.summary import Summary
    from store.database import Store
    from store.versions import Version


def _actor(_: click.Context, __: click.Parameter, given: str | None) -> str:
    try:
        return given or os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"


def _not_blank(_: click.Context, __: click.Parameter, text: str | None) -> str | None:
    if text is not None and not text.strip():
        raise click.BadParameter("it must say something.")
    return text


def _reason(*, required: bool) -> Any:
    return click.option("--reason", metavar="TEXT", required=required, callback=_not_blank, help="Why, for the ledger.")


by_option = click.option(
    "--by", "actor", metavar="NAME", callback=_actor, help="Who decides. Default: your login name."
)
_all_lines = click.option("--all", "everything", is_flag=True, help="List every change, with nothing folded.")
_span = options(
    click.argument("which", metavar="[RUN | A..B]", required=False),
    click.option("--since", metavar="WHEN", help="After a run, or since a date, a time or an age such as 7d."),
    source_option,
)
_holds = options(
    click.argument("ids", metavar="[ID]...", type=click.IntRange(0), nargs=-1),
    click.option("--run", type=click.IntRange(0, 2**62), metavar="N", help="The open holds of this run."),
    click.option("--all", "everything", is_flag=True, help="Every open hold."),
)
_records = options(
    click.argument("record", required=False),
    click.option("--user", metavar="ID", help="All of this user's records, by id or by exact name."),
    source_option,
)


def _print_diff(found: Diff, form: str, *, everything: bool) -> None:
    from ingest.cli.output import emit
    from ingest.reports.diff_layout import SHOWN, diff_report

    answer = found.as_json() if form in ("json", "csv") else {}
    emit(answer, form, lambda: diff_report(found, None if everything else SHOWN), "changes")


@command()
@source_option
@click.option("--limit", type=click.IntRange(1, 2**31), metavar="N", help="Only the newest N. Default: all.")
@table_format
def runs(source: str | None, limit: int | None, form: str) -> None:
    """List the runs, newest first."""
    from ingest.cli.output import emit
    from ingest.queries import health
    from ingest.reports.health_layout import runs_table

    with viewing() as view:
        found = health.runs(view.store, source, limit)
    emit({"runs": found}, form, lambda: [runs_table(found)], "runs")


@command()
@_span
@_all_lines
@format_option("csv", "md", "html")
def diff(which: str | None, since: str | None, source: str | None, everything: bool, form: str) -> None:
    """Show what changed, by default in the last run.

    A..B is the net change from the store after run A to the store after run B.
    """
    from ingest.queries.diffs import choose_span, diff_of_span

    with viewing() as view:
        _print_diff(
            diff_of_span(view.store, *choose_span(view.store, which, since, source)), form, everything=everything
        )


@command()
@_span
@table_format
def findings(which: str | None, since: str | None, source: str | None, form: str) -> None:
    """List each finding, by default of the last run.

    JSON and CSV include the rows that were set aside.
    """
    from ingest.cli.output import emit
    from ingest.queries.diffs import choose_span
    from ingest.reports.health_layout import findings_table
    from store.findings import each

    with viewing() as view:
        found = each(view.store, choose_span(view.store, which, since, source)[0])
    emit({"findings": found}, form, lambda: [findings_table(found)], "findings")


@command()
@click.argument("hold", metavar="[ID]", type=click.IntRange(0), required=False)
@source_option
@format_option("csv", "md", "html")
def review(hold: int | None, source: str | None, form: str) -> None:
    """List the open holds, or show one as a diff."""
    from ingest.cli.output import emit
    from ingest.queries.diffs import diff_of_hold, hold_numbered
    from ingest.queries.health import open_holds
    from ingest.reports.health_layout import holds_table

    with viewing() as view:
        if hold is not None:
            _print_diff(diff_of_hold(view.store, hold_numbered(view.store, hold)), form, everything=True)
        else:
            found = open_holds(view.store, source)
            emit({"holds": found}, form, lambda: [holds_table(found)], "holds")


def _report_verdicts(config: Config, store: Store, done: list[Summary], form: str, otherwise: str) -> None:
    from ingest import notifying
    from ingest.cli.output import print_blocks, write
    from ingest.queries.diffs import diff_of_run
    from ingest.reports.data import json_line
    from ingest.reports.diff_layout import diff_report

    for summary in done:
        notifying.after_run(store, config.webhook, summary["source"])
        if form == "json":
            write([json_line(summary)])
        else:
            with store.reading():
                print_blocks(
                    diff_report(diff_of_run(store, summary["run"] or 0), more=" (`ingest diff --all` lists them)")
                )
    if not done:
        click.echo(otherwise, err=form == "json")


def _decide(
    verdict: Literal["approve", "reject"],
    ids: tuple[int, ...],
    run: int | None,
    everything: bool,
    reason: str | None,
    actor: str,
    form: str,
) -> None:
    from ingest.apply.operator_verdicts import decide

    if bool(ids) + (run is not None) + everything != 1:
        raise UsageError(f"say what to {verdict}: hold ids, or --run N, or --all (see `ingest review`)")
    with writing() as (config, store):
        _report_verdicts(config, store, decide(store, verdict, ids, run, actor, reason), form, "Nothing is held.")


@command()
@options(_holds, _reason(required=False), by_option, format_option())
def approve(**arguments: Any) -> None:
    """Apply held changes, exactly as they were shown."""
    _decide("approve", **arguments)


@command()
@options(_holds, _reason(required=True), by_option, format_option())
def reject(**arguments: Any) -> None:
    """Drop held changes.

    They stay out of later proposals for as long as the source goes on proposing them.
    """
    _decide("reject", **arguments)


def _set_retraction(
    verdict: Literal["retract", "reinstate"],
    record: str | None,
    user: str | None,
    source: str | None,
    reason: str | None,
    actor: str,
    form: str,
) -> None:
    from ingest.apply.operator_verdicts import set_retraction
    from ingest.queries.lookup import find_author, find_record, records_by
    from ingest.queries.view import View

    if (record is None) == (user is None):
        raise UsageError(f"say what to {verdict}: a record, or --user ID")
    with writing() as (config, store):

        def find() -> list[Version]:
            view = View(store)
            return (
                records_by(view, find_author(view, user, source, exact=True))
                if user
                else [find_record(view, record or "", source)]
            )

        done = set_retraction(store, verdict, find, actor, reason)
        _report_verdicts(config, store, done, form, f"There was nothing to {verdict}.")


@command()
@options(_records, _reason(required=True), by_option, format_option())
def retract(**arguments: Any) -> None:
    """Take a record, or a user's, out of the active results.

    The verdict outlives later runs. With --user, it covers the records that the user has now.
    """
    _set_retraction("retract", **arguments)


@command()
@options(_records, _reason(required=False), by_option, format_option())
def reinstate(**arguments: Any) -> None:
    """Undo a retraction."""
    _set_retraction("reinstate", **arguments)


@command()
@click.argument("record")
@click.argument("text", callback=_not_blank)
@options(source_option, by_option, format_option())
def note(record: str, text: str, source: str | None, actor: str, form: str) -> None:
    """Add a note, which is shown with the record."""
    from ingest.cli.output import emit
    from ingest.queries.lookup import find_record
    from ingest.queries.view import View
    from ingest.reports.blocks import Paragraph
    from store import notes

    with writing() as (_, store), store.writing(durable=True):
        key = find_record(View(store), record, source).record.key
        notes.add(store, key, actor, text)
    emit({"key": key, "actor": actor, "text": text}, form, lambda: [Paragraph(f"Noted on {key}.")])


COMMANDS = [runs, diff, findings, review, approve, reject, retract, reinstate, note]
