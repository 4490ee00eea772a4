"""Deciding what is news about a run or an import."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import timedelta

from ingest.config import Config
from ingest.doubting import NEW_STACK
from ingest.operate.webhook.messages import News, about_run
from ingest.questions.changes.diff import Diff, diff_of_run, diff_of_span, summary_of
from ingest.questions.changes.held import hold_groups, hold_row
from ingest.questions.changes.leader_changes import leader_change
from ingest.questions.changes.record_changes import RecordChange
from ingest.questions.changes.totals import summary_of_import
from ingest.questions.competitors.moves import is_a_loss
from ingest.questions.view import View
from manifests.instants import format_instant
from store import benchmarks, boards, holds, ledger, reads, records
from store.boards import LoggedLead
from store.database import LATEST, Store
from store.hints import command_line
from store.ledger import Run, Span
from store.reads import StoredRead
from store.timeline import Timeline

_RECENT = timedelta(days=1)
"""What an import's reads showed longer ago than this is history, not news."""
_FAULTS = {"fetch-failed", "bad-row", "adapter-error", "internal-error", "store-error", "source-down", "stale-reply"}


def _has_failed(run: Run) -> bool:
    """Tell whether a run is a failure. One that a person stopped with Ctrl-C is not: it ended, with no error."""
    if run.outcome == "interrupted":
        return run.finished_at is None or run.error is not None
    return run.outcome in ("failed", "partial")


def ends_a_crash(run: Run) -> bool:
    """Tell whether a run reached its end and was stored, even if it found the source down."""
    if run.outcome == "failed":
        return not _FAULTS.isdisjoint(summary_of(run)["findings"])
    return run.outcome != "interrupted"


def _why_it_failed(run: Run) -> str:
    if run.outcome == "interrupted":
        return f"It was {run.error or 'killed'} before it had finished. What it had read is kept."
    return run.error or "Some replies or rows could not be used."


def _news_of_failure(run: Run, last: Run | None) -> str | None:
    """Describe a failure when it starts, changes in kind or ends. Return None while it merely goes on."""
    if not _has_failed(run):
        return f"It has recovered: run {last.id} was {last.outcome}." if last and _has_failed(last) else None
    faults = _FAULTS & summary_of(run)["findings"].keys()
    goes_on = last and last.outcome == run.outcome and faults <= summary_of(last)["findings"].keys()
    return None if goes_on else _why_it_failed(run)


def _harms(diff: Diff, watch: Sequence[str]) -> list[RecordChange]:
    return [
        change
        for change in diff["changes"]
        if change["author"]["id"] in watch
        and change["kind"] in ("disqualified", "removed", "changed")
        and not (change["kind"] == "changed" and change["detail_only"])
    ]


def _news(failure: str | None, diff: Diff, new_holds: set[int], watch: Sequence[str]) -> News:
    losses = list(filter(is_a_loss, diff["moves"]))
    new_stacks = [finding["message"] for finding in diff["findings"] if finding["code"] == NEW_STACK]
    return News(failure, new_holds, _harms(diff, watch), losses, diff["leaders"], diff["doubtful"], new_stacks)


def of_run(store: Store, config: Config, run: Run, *, after_crash: bool) -> str | None:
    """Return the message about a run, or None. `after_crash` says that a failure was posted without the store."""
    follows_on = run.mode in ("backfill", "sync") and (
        _has_failed(run) or not (run.outcome == "interrupted" or (run.filtered and run.outcome == "ok"))
    )
    failure = _news_of_failure(run, ledger.previous_sync(store, run) if follows_on else None)
    if after_crash and ends_a_crash(run):
        failure = _why_it_failed(run) if _has_failed(run) else failure or "It has recovered."
    elif after_crash:
        failure = None  # this is the crash itself, or another like it
    diff = diff_of_run(store, run.id, brief=True, watch=config.watch, every_leader=True)
    new_holds = {hold["id"] for hold in diff["holds"] if hold["run"] == run.id}  # a hold is announced once
    news = _news(failure, diff, new_holds, config.watch)
    return about_run(summary_of(run), news, diff, command_line(f"diff {run.id}", config.db))


def _shown_at(store: Store, logged: LoggedLead, its_reads: list[StoredRead]) -> str:
    """Return when the source showed a change of leader. An import may log it much later, and many reads at once."""
    applied = [read for read in its_reads if read.commit <= logged.commit]
    versions = records.with_keys(store, filter(None, (logged.lead.old, logged.lead.new)), logged.commit).values()
    causes = {version.reply_set_id for version in versions if version.commit_id == logged.commit}
    first_seen = {read.reply_set: read.placed_at for read in reversed(applied) if read.reply_set in causes}
    if first_seen and logged.lead.cause != "left-board":
        return max(first_seen.values())
    return max((read.placed_at for read in applied), default="")


def _imported_reads(store: Store, source: str, runs: set[int]) -> dict[int, list[StoredRead]]:
    """Return the reads that these runs brought, by partition, oldest first."""
    found: dict[int, list[StoredRead]] = {}
    for read in reads.of_source(Timeline(store), source):
        if read.run in runs and read.partition_id:
            found.setdefault(read.partition_id, []).append(read)
    return found


def _diff_since(view: View, span: Span, lately: dict[int, list[StoredRead]], since: str, watch: Sequence[str]) -> Diff:
    """Return what an import's reads showed since a time. `lately` has the reads of the partitions read since then."""
    store = view.store
    commits = (read.commit for each in lately.values() for read in each if read.placed_at >= since)
    span = replace(span, after=min(commits, default=ledger.last_commit(store)) - 1)
    diff = diff_of_span(store, span, "", brief=True, sum_up_holds=False, watch=watch)
    diff["leaders"] = [
        leader_change(view, logged)
        for logged in boards.leads_in(store, span)
        if _shown_at(store, logged, lately.get(logged.partition_id, [])) >= since
    ]
    ids = {id_ for partition in lately for id_ in benchmarks.of_partition(store, partition)}
    diff["changes"] = [change for change in diff["changes"] if change["benchmark_id"] in ids]
    diff["doubtful"] = [change for change in diff["doubtful"] if change["benchmark_id"] in ids]
    diff["moves"] = [move for move in diff["moves"] if move["benchmark_id"] in ids]
    return diff


def of_import(store: Store, config: Config, runs: Sequence[Run]) -> str | None:
    """Return the message about one import's runs, or None. It has the holds left open, and the last day's events."""
    first, source, since = runs[0], runs[0].source, format_instant(store.clock() - _RECENT)
    span = Span(ledger.bounds(store, Span(run=first.id))[0], source=source, command=first.command)
    with_approvals = ledger.runs_in(store, span)[::-1]
    ids = {run.id for run in with_approvals}
    lately = {id_: each for id_, each in _imported_reads(store, source, ids).items() if each[-1].placed_at >= since}
    left_open = [hold for hold in holds.open_holds(store, source) if hold.run in ids]
    failed = [run for run in runs if _has_failed(run) and (lately or run.outcome == "interrupted")]
    if not (lately or left_open or failed):
        return None
    view = View(store, LATEST)
    diff = _diff_since(view, span, lately, since, config.watch)
    diff["holds"], diff["hold_groups"] = list(map(hold_row, left_open)), hold_groups(view, left_open)
    diff["scoring"] = view.meanings([source])
    news = _news(_why_it_failed(failed[-1]) if failed else None, diff, {hold.id for hold in left_open}, config.watch)
    which = f"{first.id - 1}..{max(ids)}" if len(ids) > 1 else first.id
    summary = summary_of_import(store, with_approvals)
    return about_run(summary, news, diff, command_line(f"diff {which}", config.db))
