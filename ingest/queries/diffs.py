"""What changed over a span of the store's history, or would if a hold were approved."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

from ingest.errors import NotFound, UsageError
from ingest.leaders import Snapshot, cause_in_changes, changes_of_leader
from ingest.queries.view import View, commit_at
from ingest.summary import Summary, summary_of
from manifests.canonical import Json
from manifests.record import Change, Kind, Record, kind_of_change
from store import benchmarks, boards, findings, history, holds, ledger, records
from store.boards import LoggedLead
from store.database import Store
from store.holds import Hold
from store.ledger import Span
from store.versions import Version


def author_json(record: Record) -> Json:
    return {"id": record.author_id, "name": record.author_name}


def changed_fields(old: Record, new: Record) -> Json:
    names = dict.fromkeys([*old.fields, *new.fields])
    pairs = {name: [old.fields.get(name), new.fields.get(name)] for name in names}
    pairs |= {"gpu": [old.gpu, new.gpu], "stack": [old.stack, new.stack]}
    if old.author_id and new.author_id:
        pairs["user_id"] = [old.author_id, new.author_id]
    edits = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return edits or ({"value": [old.value, new.value]} if old.value != new.value else {})


@dataclass(frozen=True)
class NetChange:
    """A record's net change."""

    kind: Kind
    old: Version | None
    new: Version
    detail_only: bool = False

    def as_change(self) -> Change:
        return Change(self.kind, self.old.record if self.old else None, self.new.record, self.detail_only)

    def as_json(self) -> Json:
        record = self.new.record
        return {
            "key": record.key,
            "kind": self.kind,
            "old_digest": self.old.record.digest if self.old else None,
            "new_digest": record.digest,
            "fields": changed_fields(self.old.record, record) if self.old else {},
            "reason": self.new.reason,
            "source": self.new.source,
            "benchmark": record.benchmark,
            "author": author_json(record),
            "state": self.new.state,
            "origin": self.new.origin,
            "detail_only": self.detail_only,
        }


@dataclass
class Diff:
    """Additions, which can be a whole source, are counted here and listed only on demand."""

    view: View
    title: str
    span: Span | None = None
    run: Summary | None = None
    hold: Json | None = None
    edits: list[NetChange] = field(default_factory=list)
    leads: list[LoggedLead] = field(default_factory=list)
    holds: list[Json] = field(default_factory=list)
    closed_holds: list[Json] = field(default_factory=list)
    findings: list[Json] = field(default_factory=list)
    added: list[tuple[str, int]] = field(default_factory=list)
    added_since_edited: dict[str, Version] = field(default_factory=dict)

    def additions(self) -> Iterator[NetChange]:
        for version in history.additions(self.view.store, self.span) if self.span else ():
            yield NetChange("added", None, self.added_since_edited.get(version.record.key, version))

    @cached_property
    def _edited(self) -> dict[str, Version]:
        return {edit.new.record.key: edit.new for edit in self.edits}

    def leader(self, logged: LoggedLead) -> Json:
        return lead_json(self.view, logged, self._edited)

    def as_json(self) -> Json:
        return {
            "changes": [edit.as_json() for edits in (self.edits, self.additions()) for edit in edits],
            "leaders": [self.leader(logged) for logged in self.leads],
            "holds": self.holds,
            "closed_holds": self.closed_holds,
            "findings": self.findings,
            "run": self.run,
            **({"hold": self.hold} if self.hold else {}),
        }


def lead_json(view: View, logged: LoggedLead, edited: dict[str, Version] | None = None) -> Json:
    """A change of leader, with its two records as they were then, or as `edited` has them."""
    lead = logged.lead
    versions = records.with_keys(view.store, filter(None, (lead.old, lead.new)), logged.commit, names_upto=view.upto)
    old, new = ((edited or {}).get(key or "") or versions.get(key or "") for key in (lead.old, lead.new))
    known = benchmarks.of_partition(view.store, logged.partition_id, view.upto)

    return {
        "source": logged.source,
        "benchmark": known[lead.board.benchmark_id].name
        if lead.board.benchmark_id in known
        else lead.board.benchmark_id,
        "benchmark_id": lead.board.benchmark_id,
        "gpu": lead.board.gpu or None,
        "stack": lead.board.stack or None,
        "old": lead.old,
        "new": lead.new,
        "cause": lead.cause,
        "reason": old.reason if old and old.state != "active" else None,
        "old_author": old and author_json(old.record),
        "new_author": new and author_json(new.record),
        "old_score": lead.old_score,
        "new_score": lead.new_score,
        "run": logged.run,
        "at": logged.at,
    }


def hold_json(hold: Hold) -> Json:
    facts = ("id", "source", "reason", "changes", "partition", "removals", "state", "run", "opened_at", "closed_run")
    return {fact: getattr(hold, fact) for fact in facts}


def _net_kind(old: Version, new: Version) -> Kind | None:
    if (old.retraction is None) != (new.retraction is None):
        return "reinstated" if new.retraction is None else "retracted"
    kind = kind_of_change(old.record, new.record)
    return None if kind == "annotated" else kind


def _net_edits(diff: Diff, span: Span) -> None:
    store = diff.view.store
    by_key = defaultdict(list)
    for version in history.edits(store, span):
        by_key[version.record.key].append(version)
    for key, versions in by_key.items():
        if span.run is None and history.added_in(store, span, key):
            diff.added_since_edited[key] = versions[-1]
            continue
        old = history.version(store, versions[0].previous_id or 0, span.upto)
        if kind := _net_kind(old, versions[-1]):
            detail_only = kind == "changed" and all(v.detail_only for v in versions if v.kind == "changed")
            diff.edits.append(NetChange(kind, old, versions[-1], detail_only))


def _net_leads(diff: Diff, span: Span) -> None:
    by_board = defaultdict(list)
    for logged in boards.leads_in(diff.view.store, span):
        by_board[logged.partition_id, logged.lead.board].append(logged)
    changes = {edit.new.record.key: edit.as_change() for edit in diff.edits}
    for steps in by_board.values():
        first, last = steps[0].lead, steps[-1].lead
        if len(steps) == 1 and first.cause != "left-board":  # which a later run may have explained
            diff.leads += steps
        elif first.old != last.new:
            lost_by = next(step.lead.cause for step in reversed(steps) if step.lead.old == first.old)
            otherwise = "left-board" if lost_by == "left-board" else "overtaken"
            cause = cause_in_changes(first.old, last.new, changes) or otherwise
            diff.leads.append(
                replace(steps[-1], lead=replace(last, old=first.old, old_score=first.old_score, cause=cause))
            )


def diff_of_span(store: Store, span: Span, title: str) -> Diff:
    run = ledger.get_run(store, span.run) if span.run else None
    diff = Diff(View(store, span.upto), title, span, summary_of(run) if run else None)
    _net_edits(diff, span)
    _net_leads(diff, span)
    diff.added = history.additions_by_partition(store, span)
    diff.holds = [hold_json(hold) for hold in holds.proposed_in(store, span)]
    diff.closed_holds = [hold_json(hold) for hold in holds.closed_in(store, span)]
    diff.findings = findings.grouped(store, span)
    return diff


def diff_of_run(store: Store, run: int) -> Diff:
    if not ledger.get_run(store, run):
        raise NotFound(f"there is no run {run}: see `ingest runs`")
    return diff_of_span(store, Span(run=run), f"Run {run}")


def choose_span(store: Store, which: str | None, since: str | None, source: str | None) -> tuple[Span, str]:
    """A run, `A..B` (after A, up to and with B), a period or, by default, the last run. With a title for it."""
    View(store).check_source(source)
    if which and since:
        raise UsageError("give a run or a range, or --since, but not both")
    if since:
        return Span(commit_at(store, since, end_of_day=False), source=source), f"Changes since {_named(since)}"
    if which and ".." in which:
        start, _, end = which.partition("..")
        span = Span(commit_at(store, start, end_of_day=False) if start not in ("", "0") else 0, source=source)
        span = replace(span, upto=commit_at(store, end, end_of_day=True)) if end else span
        if span.after > span.upto:
            raise UsageError(f"the range {which} runs backwards: put the earlier end first")
        return span, f"Changes after {_named(start or '0')}, up to {_named(end) if end else 'now'}"
    if which is None:
        for run in ledger.recent_runs(store, source, 1):
            return Span(run=run.id), f"Run {run.id}"
        raise NotFound("there has been no run yet: run `ingest backfill` first")
    if not re.fullmatch(r"[0-9]{1,18}", which):
        raise UsageError(f"{which!r} is not a run number or a range such as 3..7: for a period, use --since")
    if not ledger.get_run(store, int(which)):
        raise NotFound(f"there is no run {which}: see `ingest runs`")
    return Span(run=int(which)), f"Run {int(which)}"


def _named(when: str) -> str:
    return f"run {when}" if when.isdigit() else f"{when} ago" if when[-1] in "smhdw" else when


def hold_numbered(store: Store, number: int) -> Hold:
    if hold := holds.get(store, number):
        return hold
    raise NotFound(f"there is no hold {number}: see `ingest review`")


def diff_of_hold(store: Store, hold: Hold) -> Diff:
    """For an open hold, this is exactly what approval would do."""
    view = View(store)
    diff = Diff(view, f"Hold {hold.id}", hold=hold_json(hold))
    for version in history.proposed(store, hold.id, view.upto):
        if hold.state == "open" and version.partition_id != hold.partition_id:
            continue  # it has moved to another partition since
        old = history.version(store, version.previous_id or 0, view.upto)
        diff.edits.append(NetChange(version.kind, old, version, version.detail_only))
    assert diff.hold is not None
    diff.hold["leaving"] = []
    if hold.state != "open":
        return diff
    current = records.of_partition(store, hold.partition_id)
    stored = boards.of_partition(store, hold.partition_id)
    held = {board.id: board for board in holds.boards(store, hold.id)}
    diff.hold["leaving"] = [key for id_, board in held.items() if id_ in stored for key in stored[id_].leaving(board)]
    states = {key: version.state for key, version in current.items()}
    changes = {edit.new.record.key: edit.as_change() for edit in diff.edits}
    after = states | {key: change.new.state for key, change in changes.items() if states[key] != "retracted"}
    higher_wins = view.scoring(hold.source).ranks_by.higher_wins
    diff.leads = [
        LoggedLead(lead, hold.source, hold.partition_id, view.upto, hold.run, hold.opened_at)
        for lead in changes_of_leader(
            Snapshot(stored, states), Snapshot(stored | held, after), changes, higher_wins=higher_wins
        )
    ]
    return diff
