"""Parsing the run, range or period that `diff` and `findings` are given."""

import re
from dataclasses import replace

from ingest.errors import NotFound, UsageError
from ingest.questions.view import View, commit_at, span_of_run
from ingest.render.words import numbered, when
from store import ledger
from store.hints import hint
from store.ledger import Span


def choose_span(view: View, which: str | None, since: str | None, source: str | None) -> tuple[Span, str]:
    """Return the span of history that the arguments name, and a title for it.

    `which` is a run, or `A..B` for everything after A up to and including B. The default is the last command's runs.
    """
    view.check_source(source)
    store = view.store
    if which and since:
        raise UsageError("give a run or a range, or --since, but not both")
    if since:
        return Span(commit_at(store, since, end_of_day=False), source=source), f"Changes since {when(since)}"
    if which and ".." in which:
        start, _, end = which.partition("..")
        span = Span(commit_at(store, start, end_of_day=False) if start not in ("", "0") else 0, source=source)
        span = replace(span, upto=commit_at(store, end, end_of_day=True)) if end else span
        if span.after > span.upto:
            raise UsageError(f"the range {which} runs backwards: put the earlier end first")
        return span, f"Changes after {when(start or '0')}, up to {when(end) if end else 'now'}"
    if which is None:
        newest = ledger.recent_runs(store, source, 1)
        if not newest:
            raise NotFound(f"there has been no run yet: run {hint('backfill')} first")
        span = ledger.span_of_command(store, newest[0], source)
        return span, numbered("Run", sorted(run.id for run in ledger.runs_in(store, span)))
    if not re.fullmatch(r"[0-9]{1,18}", which):
        raise UsageError(f"{which!r} is not a run number or a range such as 3..7: for a period, use --since")
    if run := ledger.get_run(store, int(which)):
        require_source(f"run {run.id}", run.source, source)
    return span_of_run(store, int(which)), f"Run {int(which)}"


def require_source(what: str, its_source: str, asked: str | None) -> None:
    """Refuse a `--source` that contradicts the run or hold that was named."""
    if asked not in (None, its_source):
        raise UsageError(f"{what} is of {its_source}, not {asked}: leave out either the number or --source")
