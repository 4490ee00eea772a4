"""From what a user typed to a span of the store's history."""

import re
from dataclasses import replace

from ingest.errors import NotFound, UsageError
from ingest.queries.view import View, commit_at
from ingest.reports.words import when
from store import ledger
from store.database import Store
from store.ledger import Span


def choose_span(store: Store, which: str | None, since: str | None, source: str | None) -> tuple[Span, str]:
    """A run, `A..B` (after A, up to and with B), a period or, by default, the last run. With a title for it."""
    View(store).check_source(source)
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
        for run in ledger.recent_runs(store, source, 1):
            return Span(run=run.id), f"Run {run.id}"
        raise NotFound("there has been no run yet: run `ingest backfill` first")
    if not re.fullmatch(r"[0-9]{1,18}", which):
        raise UsageError(f"{which!r} is not a run number or a range such as 3..7: for a period, use --since")
    if not ledger.get_run(store, int(which)):
        raise NotFound(f"there is no run {which}: see `ingest runs`")
    return Span(run=int(which)), f"Run {int(which)}"
