"""What happened inside a range of runs that its net change doesn't show."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal, cast

from adapters.common.scoring import Scoring
from ingest.grouping import grouped
from ingest.questions.changes.folding import Fold, fold_lines, folds
from ingest.questions.changes.leader_changes import (
    LeaderChange,
    by_consequence,
    leader_change,
    leader_line,
    leads_without_ties,
)
from ingest.questions.changes.record_changes import NetChanges, RecordChange
from ingest.questions.view import View
from ingest.render.words import first_few
from store import ledger


class EarlierChange(RecordChange):
    """A disqualification, removal or retraction, with the run that made it."""

    run: int
    at: str


class EarlierLeader(LeaderChange):
    """A change of leader that a later one has covered."""

    kind: Literal["leader"]
    key: str | None
    """The same as `new`."""


Between = list[EarlierChange | EarlierLeader]


def _changes(view: View, net: NetChanges) -> Iterator[EarlierChange]:
    for change in net.covered():
        commit = change.new.commit_id or 0
        run, at = ledger.run_and_time(view.store, commit)
        yield {**change.as_json(view, commit - 1), "run": run, "at": at}


def _leaders(view: View, net: NetChanges, shown: Sequence[LeaderChange]) -> Iterator[EarlierLeader]:
    known = {(lead["old"], lead["new"], lead["cause"]) for lead in shown}
    for steps in grouped(leads_without_ties(view, net.span), lambda each: (each.partition_id, each.lead.board)):
        for logged in steps if len(steps) > 1 else ():
            lead = leader_change(view, logged)
            if lead["cause"] != "first" and (lead["old"], lead["new"], lead["cause"]) not in known:
                yield {**lead, "kind": "leader", "key": lead["new"]}


def between(view: View, net: NetChanges, leaders: Sequence[LeaderChange]) -> Between:
    """List the strikes and changes of leader that are in neither `net` nor its `leaders`, oldest first."""
    found: Between = [*_changes(view, net), *_leaders(view, net, leaders)]
    return sorted(found, key=lambda each: each["run"])


def changes_among(events: Between) -> list[EarlierChange]:
    return [cast(EarlierChange, event) for event in events if event["kind"] != "leader"]


def leaders_among(events: Between) -> list[EarlierLeader]:
    return [cast(EarlierLeader, event) for event in events if event["kind"] == "leader"]


def between_lines(events: Between, scorings: Mapping[str, Scoring], most: int | None, more: str) -> Iterator[str]:
    """Describe the events, with the strikes first. They are folded, unless `most` is None."""
    for alike in grouped(changes_among(events), lambda change: change["kind"]):
        for folded in folds(alike, scorings) if most else (Fold([change]) for change in alike):
            first = cast(EarlierChange, folded.changes[0])
            top, *below = fold_lines(folded, scorings[first["source"]], most or 1, more)
            yield from (top if folded.common else f"Run {first['run']}: {first['kind'].capitalize()}: {top}", *below)
    leaders = (lead for alike in by_consequence(leaders_among(events)) for lead in alike)
    lines = [f"Run {lead['run']}: {leader_line(lead, scorings[lead['source']].ranks_by)}" for lead in leaders]
    yield from first_few(lines, most, more)
