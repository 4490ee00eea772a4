"""The last day, as the overview shows it: `diff --since 1d`, with what happened in between put among the rest."""

from collections.abc import Iterator, Sequence
from typing import TypedDict, cast

from ingest.doubting import DOUBTFUL_RESULT
from ingest.questions.changes.between import changes_among, leaders_among
from ingest.questions.changes.diff import Diff, Summary, diff_of_span, summary_of
from ingest.questions.changes.leader_changes import LeaderChange
from ingest.questions.changes.record_changes import RecordChange
from ingest.questions.view import View
from store import findings, history, ledger
from store.ledger import Span
from store.versions import Version


class DayChange(RecordChange):
    """A change, with the run that made it."""

    run: int
    state_now: str


class DayLeader(LeaderChange):
    """A change of leader."""

    is_latest: bool
    """False if the board's leader has changed again since."""
    state_now: str | None
    """The state of the new leader's result now, if the day has changed that result."""


class LastDay(TypedDict):
    """What happened in the 24 hours up to now."""

    diff: Diff
    changes: list[DayChange]
    """The diff's doubtful results and changes, without additions or mere gains of detail."""
    leaders: list[DayLeader]
    """Oldest first. A board whose leader changed more than once has each step in place of the net change."""
    runs: dict[int, Summary]
    """The runs by number, newest first."""


def _board(lead: LeaderChange) -> tuple[str | None, ...]:
    return lead["source"], lead["benchmark_id"], lead["gpu"], lead["stack"]


def _leaders(diff: Diff, versions: Sequence[Version]) -> list[DayLeader]:
    steps = leaders_among(diff["between"])
    told = {(_board(lead), lead["run"], lead["new"]) for lead in steps}
    net = (lead for lead in diff["leaders"] if (_board(lead), lead["run"], lead["new"]) not in told)
    leaders = sorted([*steps, *net], key=lambda lead: lead["run"])
    latest = {_board(lead): lead for lead in leaders}
    states: dict[str | None, str] = {version.record.key: version.state for version in versions}
    return [
        {**each, "is_latest": latest[_board(each)] is each, "state_now": states.get(each["new"])} for each in leaders
    ]


def _doubtful(view: View, span: Span, diff: Diff) -> Iterator[DayChange]:
    noted = findings.each(view.store, span) if diff["doubtful"] else []
    runs = {finding["subject"]: finding["run"] for finding in noted if finding["code"] == DOUBTFUL_RESULT}
    return ({**each, "run": runs[each["key"]], "state_now": each["state"]} for each in diff["doubtful"])


def _changes(view: View, diff: Diff, versions: Sequence[Version]) -> Iterator[DayChange]:
    last = {version.record.key: version for version in versions}
    last_of_kind = {(version.record.key, str(version.kind)): version for version in versions}
    for change in diff["changes"]:
        if change["kind"] != "added" and not change["detail_only"]:
            version = last_of_kind.get((change["key"], change["kind"]), last[change["key"]])
            run, _ = ledger.run_and_time(view.store, version.commit_id or 0)
            yield {**change, "run": run, "state_now": change["state"]}
    for earlier in changes_among(diff["between"]):
        yield cast(DayChange, {**earlier, "state_now": last[earlier["key"]].state})


def last_day(view: View, watch: Sequence[str]) -> LastDay:
    span = Span(view.a_day_before())
    diff = diff_of_span(view.store, span, "The last day", brief=True, sum_up_holds=False, watch=watch)
    versions = history.all_but_additions(view.store, span)
    return {
        "diff": diff,
        "changes": [*_doubtful(view, span, diff), *_changes(view, diff, versions)],
        "leaders": _leaders(diff, versions),
        "runs": {run.id: summary_of(run) for run in ledger.runs_in(view.store, span)},
    }
