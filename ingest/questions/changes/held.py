"""Holds as a list shows them: what each would do, with many that are alike taken together."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypedDict

from ingest.grouping import Item, grouped
from ingest.questions.changes.change_words import change_line
from ingest.questions.changes.folding import UNFOLDED, fold
from ingest.questions.changes.record_changes import NetChange
from ingest.questions.view import View
from ingest.render.words import count, joined, numbered
from store import history
from store.database import LATEST, Store
from store.hints import hint
from store.holds import Hold


class HoldRow(TypedDict):
    """A hold: changes to one partition that wait, or once waited, for an operator's decision."""

    id: int
    source: str
    reason: str
    changes: int
    partition: str
    removals: int
    state: str
    run: int
    opened_at: str
    closed_run: int | None


class HoldGroup(TypedDict):
    """One open hold, or many at one source that make the same kinds of change."""

    source: str
    holds: list[int]
    summary: list[str]
    """What they would do, in a line for each kind of change. The wording is for people, and may change."""


def hold_row(hold: Hold) -> HoldRow:
    return {
        "id": hold.id,
        "source": hold.source,
        "reason": hold.reason,
        "changes": hold.changes,
        "partition": hold.partition,
        "removals": hold.removals,
        "state": hold.state,
        "run": hold.run,
        "opened_at": hold.opened_at,
        "closed_run": hold.closed_run,
    }


def held_changes(store: Store, hold: Hold) -> list[NetChange]:
    return [
        NetChange(version.kind, history.version(store, version.previous_id or 0, LATEST), version, version.detail_only)
        for version in history.proposed(store, hold.id, LATEST)
    ]


def many_alike(holds: Iterable[Item], key: Callable[[Item], Hashable], *, folded: bool = True) -> Iterator[list[Item]]:
    """Yield holds together where many share a key and they are to be `folded`, and otherwise each by itself."""
    for alike in grouped(holds, key):
        if folded and len(alike) > UNFOLDED:
            yield alike
        else:
            yield from ([hold] for hold in alike)


def hold_groups(view: View, holds: Iterable[Hold]) -> list[HoldGroup]:
    """Sum up the open ones among these holds. A hold that is unlike many others comes first, so that it is seen."""
    changes = {
        hold: [change.as_json(view, None) for change in held_changes(view.store, hold) if not change.detail_only]
        for hold in holds
        if hold.state == "open"
    }
    groups = many_alike(changes, lambda hold: (hold.source, frozenset(change["kind"] for change in changes[hold])))
    found: list[HoldGroup] = []
    for group in sorted(groups, key=len):
        scoring = view.scoring(group[0].source)
        kinds = grouped((change for hold in group for change in changes[hold]), lambda change: change["kind"])
        summary = [
            fold(each, scoring).summary or f"1 {each[0]['kind']}: {change_line(each[0], scoring)}"
            for each in sorted(kinds, key=len, reverse=True)
        ]
        found.append({"source": group[0].source, "holds": [hold.id for hold in group], "summary": summary})
    return found


def members_of(group: HoldGroup, holds: Iterable[HoldRow]) -> list[HoldRow]:
    numbers = set(group["holds"])
    return [hold for hold in holds if hold["id"] in numbers]


def what_many_would_do(group: HoldGroup) -> list[str]:
    return group["summary"] or [f"entrants would leave {count(len(group['holds']), 'board')}"]


def group_lines(group: HoldGroup, holds: Sequence[HoldRow], *, hints: bool = True) -> list[str]:
    """Describe many holds in one line, or one hold by its reason with what it would do below."""
    first = members_of(group, holds)[0]
    review = hint(f"review {first['id']}")
    if len(group["holds"]) == 1:
        see = f" (see {review})" if hints else ""
        top = f"Hold {first['id']} on {first['partition']}: {first['reason']}{see}"
        return [top, *(f"  {line}" for line in group["summary"])]
    what = "; ".join(what_many_would_do(group))
    see = f" ({review} shows the first)" if hints else ""
    return [f"{numbered('Hold', group['holds'])} at {group['source']}: {what}{see}"]


def closed_alike(holds: Iterable[HoldRow], *, folded: bool = True) -> list[list[HoldRow]]:
    """List closed holds, each by itself unless they are to be `folded` and many at its source ended the same way."""
    return list(many_alike(holds, lambda hold: (hold["source"], hold["state"]), folded=folded))


def closed_lines(holds: Iterable[HoldRow], *, folded: bool, hints: bool = True) -> list[str]:
    """Say how each of these holds ended. If `folded`, many that ended the same way share a line."""
    lines = []
    for group in closed_alike(holds, folded=folded):
        first, changes = group[0], sum(hold["changes"] for hold in group)
        name, size = numbered("Hold", [hold["id"] for hold in group]), changes and count(changes, "change")
        if len(group) > 1:
            lines.append(joined(f"{name} at {first['source']}: {first['state']}", size))
        else:
            see = hints and "see " + hint(f"review {first['id']}")
            ended = f"{first['state']} in run {first['closed_run']}"
            lines.append(joined(f"{name} on {first['partition']}: {ended}", size, see))
    return lines
