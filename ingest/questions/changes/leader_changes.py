"""Changes of leader, as they were logged and as they net out over a span."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NotRequired, TypeVar

from adapters.common.scoring import Metric
from ingest.gate.leaders import as_overtaking, cause_in_changes, is_a_swap
from ingest.grouping import grouped
from ingest.questions.answers import Author, BenchmarkName, Place, name_of
from ingest.questions.changes.folding import UNFOLDED
from ingest.questions.changes.record_changes import STRIKES, NetChange
from ingest.questions.doubts import Doubt, doubts_in_words, with_doubts
from ingest.questions.people import Person, people_of
from ingest.questions.results import Result
from ingest.questions.view import View, author_of
from ingest.render.words import amount, joined, some
from store import benchmarks, boards, records
from store.boards import LoggedLead
from store.ledger import Span
from store.versions import Version


class LeaderChange(BenchmarkName, Place):
    """A board has a new leader, or none. `old` and `new` are keys."""

    old: str | None
    new: str | None
    cause: str
    reason: str | None
    old_author: Author | None
    new_author: Author | None
    same_author: bool
    """Whether one person made both results."""
    old_score: float | None
    new_score: float | None
    unit: str
    """The unit of the scores."""
    old_state: str | None
    old_score_now: float | None
    """The old leader's score after this change, which differs if it was rescored."""
    old_doubts: list[Doubt]
    new_doubts: list[Doubt]
    run: int
    at: str
    new_score_now: NotRequired[float | None]
    """In a history: the new leader's score today, which differs if it has been rescored since."""


def leaders_in(view: View, logged: LoggedLead) -> tuple[Person | None, Person | None]:
    """Return who led before a change of leader, and who after it. A result may have passed to another user since."""
    moments = (logged.lead.old, (logged.since or logged.commit) - 1), (logged.lead.new, logged.commit)
    old, new = (people_of(view.at(commit), [key]).get(key) if key else None for key, commit in moments)
    return old, new


def _owner_before(view: View, logged: LoggedLead) -> Version | None:
    """Return the old leader's record as it was while it led, since it may have passed to another user."""
    key, before = logged.lead.old, (logged.since or logged.commit) - 1
    return records.with_keys(view.store, [key], before, names_upto=view.upto).get(key) if key else None


def leader_change(view: View, logged: LoggedLead, edited: Mapping[str, Version] | None = None) -> LeaderChange:
    """Describe a change of leader, using its two records as they were then unless `edited` has other versions."""
    keys, benchmark_id = filter(None, (logged.lead.old, logged.lead.new)), logged.lead.board.benchmark_id
    versions = records.with_keys(view.store, keys, logged.commit, names_upto=view.upto)
    metric = view.scoring(logged.source).for_records(version.record for version in versions.values()).ranks_by
    lead = as_overtaking(logged.lead, higher_wins=metric.higher_wins)
    if lead.new is None and lead.cause in ("overtaken", "rescored"):  # neither explains an empty board
        lead = replace(lead, cause="left-board")
    old, new = ((edited or {}).get(key or "") or versions.get(key or "") for key in (lead.old, lead.new))
    old_owner = _owner_before(view, logged) or old
    known = benchmarks.of_partition(view.store, logged.partition_id, view.upto)
    return {
        "source": logged.source,
        "benchmark": known[benchmark_id].name if benchmark_id in known else benchmark_id,
        "benchmark_id": benchmark_id,
        "gpu": lead.board.gpu or None,
        "stack": lead.board.stack or None,
        "old": lead.old,
        "new": lead.new,
        "cause": lead.cause,
        "reason": old.reason_for(lead.cause if lead.cause in STRIKES else old.state) if old else None,
        "old_author": author_of(old_owner.record) if old_owner else None,
        "new_author": author_of(new.record) if new else None,
        "same_author": bool(old and new) and len(set(leaders_in(view, logged))) == 1,
        "old_score": lead.old_score,
        "new_score": lead.new_score,
        "unit": metric.unit,
        "old_state": old.state if old else None,
        "old_score_now": old.record.fields.get(metric.field, lead.old_score) if old else None,
        "old_doubts": Result(view, old).doubts if old else [],
        "new_doubts": Result(view, new).doubts if new else [],
        "run": logged.run,
        "at": logged.at,
    }


def only_swapped(view: View, logged: LoggedLead) -> bool:
    """Tell whether tied results only changed places. Earlier releases logged that, and a net change can come to it."""
    lead, board = logged.lead, (logged.partition_id, logged.lead.board)
    if lead.old_score != lead.new_score:
        return False
    moments = ((logged.since or logged.commit) - 1, logged.commit)
    rows = (boards.placings(view.store, [logged.partition_id], commit).get(board, ()) for commit in moments)
    return is_a_swap((lead.old, lead.new), *({row.key: row.score for row in each} for each in rows))


def leads_without_ties(view: View, span: Span) -> list[LoggedLead]:
    return [logged for logged in boards.leads_in(view.store, span) if not only_swapped(view, logged)]


def net_leads(view: View, span: Span, edits: Sequence[NetChange]) -> Iterator[LoggedLead]:
    """Yield each board's net change of leader over a span, from its first leader to its last."""
    changes = {edit.new.record.key: edit.as_change() for edit in edits}
    for steps in grouped(leads_without_ties(view, span), lambda logged: (logged.partition_id, logged.lead.board)):
        first, last = steps[0].lead, steps[-1].lead
        if len(steps) == 1 and first.cause != "left-board":  # a later run may explain why a row left
            yield steps[0]
        elif first.old != last.new or cause_in_changes(first.old, last.new, changes):
            lost_by = next(step.lead.cause for step in reversed(steps) if step.lead.old == first.old)
            otherwise = "left-board" if lost_by == "left-board" else "overtaken"
            cause = cause_in_changes(first.old, last.new, changes) or otherwise
            cause = first.cause if cause == "first" else cause
            net = replace(
                steps[-1],
                lead=replace(last, old=first.old, old_score=first.old_score, cause=cause),
                since=steps[0].commit,
            )
            if not only_swapped(view, net):
                yield net


Lead = TypeVar("Lead", bound=LeaderChange)


def by_consequence(leaders: Iterable[Lead]) -> list[list[Lead]]:
    """Order changes of leader for a reader, each in a list by itself unless one run made many for the same cause.

    Overtakings and first leaders are routine, so they come last. The many come just before them, and hide nothing.
    """
    every = list(leaders)
    routine = [lead for lead in every if lead["cause"] in ("overtaken", "first")]
    others = [lead for lead in every if lead["cause"] not in ("overtaken", "first")]
    many = [alike for alike in grouped(others, lambda lead: (lead["run"], lead["cause"])) if len(alike) > UNFOLDED]
    folded = {(alike[0]["run"], alike[0]["cause"]) for alike in many}
    few = (lead for lead in others if (lead["run"], lead["cause"]) not in folded)
    return [*([lead] for lead in few), *many, *([lead] for lead in routine)]


_BECAUSE = {
    "first": "the first on this board",
    "added": "on a board that had been left with none",
    "overtaken": "overtaking {old}",
    "rescored": "ahead of {old} after a rescoring",
    "disqualified": "because the old one, {old}, was disqualified",
    "removed": "because the old one, {old}, was removed",
    "retracted": "because the old one, {old}, was retracted",
    "changed": "as the leading result passed to them from {old}",
    "restored": "restored at the source",
    "reinstated": "reinstated by an operator",
    "left-board": "because the old one, {old}, has left the board",
}


Naming = Callable[[Author | None], str]


def why_leader_changed(lead: LeaderChange, metric: Metric, name: Naming = name_of) -> str:
    now = lead["old_score_now"] if lead["cause"] == "rescored" else lead["old_score"]
    scores = " → ".join(dict.fromkeys(amount(metric, score) for score in (lead["old_score"], now)))
    about = joined(scores, doubts_in_words(lead["old_doubts"]), by=", ")
    old = joined(name(lead["old_author"]), about and f"({about})", by=" ")
    why = _BECAUSE[lead["cause"]].replace("{old}", old)
    if lead["cause"] == "overtaken":
        if lead["same_author"]:
            why = with_doubts(f"improving on their own {scores}", lead["old_doubts"])
        elif lead["old_score"] == lead["new_score"]:
            why = f"level with {old}, but listed first by the source"
        if lead["old_state"] not in (None, "active"):
            why += f", which was also {lead['old_state']}"
    return joined(why, lead["reason"], by=": ")


def successors_in_words(leaders: Sequence[LeaderChange], name: Naming = name_of) -> str:
    """Say who many boards pass to, with any doubtful results first, and how many are left with no leader."""
    led = sorted((lead for lead in leaders if lead["new"]), key=lambda lead: not lead["new_doubts"])
    names = list(dict.fromkeys(with_doubts(name(lead["new_author"]), lead["new_doubts"]) for lead in led))
    unled = len(leaders) - len(led)
    return joined(led and f"{len(led):,} to {some(names)}", unled and f"{unled:,} left with no leader")


def since_rescored(lead: LeaderChange, metric: Metric) -> str:
    then, now = amount(metric, lead["new_score"]), amount(metric, lead.get("new_score_now"))
    return f"since rescored to {now}" if now not in ("", then) else ""


def in_unit(metric: Metric, unit: str) -> Metric:
    """Give a source's metric the unit of one of its boards, since they may differ."""
    return replace(metric, unit=unit)


def leader_line(lead: LeaderChange, metric: Metric) -> str:
    where, metric = joined(lead["gpu"], lead["stack"], by=", "), in_unit(metric, lead["unit"])
    place, why = joined(lead["benchmark"], where and f"({where})", by=" "), why_leader_changed(lead, metric)
    if lead["new"] is None:
        return f"No leader on {place}: {why.removeprefix('because ')}"
    leader = joined(name_of(lead["new_author"]), amount(metric, lead["new_score"]), by=" with ")
    return f"New leader on {place}: {with_doubts(leader, lead['new_doubts'])}, {why}"
