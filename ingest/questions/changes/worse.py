"""`ingest diff --fail-if-worse`: the results that got worse by more than a limit, each judged alone."""

import math
import re
from collections.abc import Iterator

from adapters.common.contract import NOW_FAILS
from adapters.common.scoring import Scoring
from ingest.errors import UsageError
from ingest.questions.answers import Explained, scoring_in
from ingest.questions.boards.steps import steps_in
from ingest.questions.changes.change_words import change_line, shifts
from ingest.questions.changes.held import held_changes
from ingest.questions.changes.record_changes import NetChange, NetChanges, RecordChange
from ingest.questions.view import View
from ingest.render.words import count, joined
from store import history, holds, ledger, partitions
from store.ledger import Span

_MOST_NAMED = 5


class Worsening(RecordChange):
    """A change that makes a result worse by more than a limit."""

    worse_by: float | None
    """How much worse, as a share of the old figure. None if it now fails, or if the old figure was 0."""
    held: bool


def parse_limit(text: str) -> float:
    """Return the share that a percentage such as `10%` stands for. The sign is required, as 0.1 could mean either."""
    if not (found := re.fullmatch(r"\s*([0-9]+\.?[0-9]*|\.[0-9]+)\s*%\s*", text)):
        raise UsageError(f"--fail-if-worse {text!r} is not a percentage: write one such as 10% or 2.5%")
    return float(found[1]) / 100


def _worse_by(change: RecordChange, scoring: Scoring) -> float:
    """Return the share by which a result's score or value got worse. It is infinite for one that now fails."""
    old, new = change["value"]
    if change["old_state"] == "active" and old is not None:
        says_it_failed = change["kind"] == "removed" and change["reason"] == NOW_FAILS
        if says_it_failed or (new is None and change["state"] != "removed"):
            return math.inf
    if change["state"] != "active" or not change["comparable"]:
        return 0
    worse = [(shift.old or 0, shift.new or 0) for shift in shifts(change, scoring) if shift.verdict == "worse"]
    # Rounding keeps 1 → 1.1 from being more than 10%.
    return max((round(abs((after - before) / before), 9) if before else math.inf for before, after in worse), default=0)


def _under_new_keys(view: View, span: Span) -> Iterator[NetChange]:
    """Yield the additions that time an earlier record's case again, as changes of that record."""
    runs = {run.id: run.source for run in ledger.runs_in(view.store, span)}
    added_to = frozenset(each.partition_id for each in history.count_additions(view.store, span))
    for adapter in map(view.adapter, set(runs.values())):
        if adapter.series or adapter.same_case:
            own = (partition.id for partition in partitions.of_source(view.store, adapter.name).values())
            for step in steps_in(view, adapter.name, added_to.intersection(own)).steps:
                if step.when.run in runs and step.old.record.key != step.new.record.key:
                    yield NetChange("changed", step.old, step.new)


def worse_than(view: View, span: Span, limit: float) -> list[Worsening]:
    """Return the span's applied and held changes that are worse by more than a share, the worst first."""
    store, at_the_end = view.store, view.at(ledger.bounds(view.store, span)[1])
    closed = {hold.id for hold in holds.closed_in(store, span)}
    waiting = (hold for hold in holds.proposed_in(store, span) if hold.id not in closed)
    changes = [(change, False) for change in (*NetChanges(store, span).edits, *_under_new_keys(at_the_end, span))]
    changes += [(change, True) for hold in waiting for change in held_changes(store, hold)]
    found: list[tuple[float, Worsening]] = []
    for change, is_held in changes:
        described = change.as_json(at_the_end, None)
        if (share := _worse_by(described, view.scoring(change.new.source))) > limit:
            found.append((share, {**described, "worse_by": share if share < math.inf else None, "held": is_held}))
    return [each for _, each in sorted(found, key=lambda pair: (-pair[0], pair[1]["key"]))]


def worse_lines(answer: Explained, worse: list[Worsening], limit: str) -> list[str]:
    """Say how many results are over the limit, and name the worst few."""
    named = [
        joined(change_line(each, scoring_in(answer, each["source"])), each["held"] and "held for review")
        for each in worse[:_MOST_NAMED]
    ]
    verb = "is" if len(worse) == 1 else "are"
    first = (
        f"{count(len(worse), 'result')} {verb} worse by more than {limit.strip()}, or failing. The worst: {named[0]}"
    )
    return [first, *(f"also {line}" for line in named[1:])]
