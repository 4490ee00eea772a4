"""Each record's net change over a span."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, TypedDict

from adapters.common.flags import FAILED
from adapters.common.scoring import Scoring
from ingest.grouping import grouped
from ingest.questions.answers import Author, BenchmarkName
from ingest.questions.doubts import Doubt
from ingest.questions.ranks import placed_at
from ingest.questions.results import Result
from ingest.questions.view import View, author_of
from manifests.canonical import Json
from manifests.facts import Facts
from manifests.record import Change, Kind, Record, kind_of_change
from store import history
from store.database import Store
from store.ledger import Span
from store.versions import Version

STRIKES = ("disqualified", "removed", "retracted")


class RecordChange(BenchmarkName):
    """A record's net change."""

    key: str
    kind: str
    old_digest: str | None
    new_digest: str
    fields: dict[str, list[Any]]
    """The old and new value of each field that changed, under the source's own names."""
    reason: str | None
    author: Author
    state: str
    origin: str
    detail_only: bool
    score: float | None
    """The figure that its source ranks it by."""
    unit: str | None
    rank: int | None
    """The source's rank for it, if it is on a board: after it was added, or before any other kind of change."""
    active_rank: int | None
    """Its rank among the board's active rows at that same moment."""
    value: list[float | None]
    """The primary measurement, before and after."""
    facts: Facts
    old_state: str | None
    value_unit: str | None
    higher_wins: bool | None
    """Whether a higher `value` is better."""
    external_id: str
    gpu: str | None
    """The GPU as its source names it."""
    stack: str | None
    comparable: bool
    """False if its comparison key changed, so that its old and new values measure different things."""
    doubts: list[Doubt]
    failed: bool
    """Whether the source says that the run failed."""
    old_reason: str | None
    """The source's reason for the state that it had before."""


class Rescoring(TypedDict):
    """The last change of the figure that a result is ranked by."""

    at: str
    old: float
    new: float


Life = Sequence[tuple[Version, int, str]]
"""A record's versions, oldest first, each with its run and time."""


def last_rescoring(scoring: Scoring, life: Life) -> Rescoring | None:
    scores = [(scoring.score_of(version.record), at) for version, _, at in life]
    for (old, _), (new, at) in reversed(list(pairwise(scores))):
        if old is not None and new is not None and old != new:
            return {"at": at, "old": old, "new": new}
    return None


def changed_fields(old: Record, new: Record) -> dict[str, list[Any]]:
    names = dict.fromkeys([*old.fields, *new.fields])
    pairs = {name: [old.fields.get(name), new.fields.get(name)] for name in names}
    pairs |= {"gpu": [old.gpu, new.gpu], "stack": [old.stack, new.stack]}
    if old.author_id and new.author_id:
        pairs["user_id"] = [old.author_id, new.author_id]
    edits = {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}
    return edits or ({"value": [old.value, new.value]} if old.value != new.value else {})


@dataclass(frozen=True)
class NetChange:
    """A record's first and last versions in a span, and the kind of change between them."""

    kind: Kind
    old: Version | None
    new: Version
    detail_only: bool = False

    def as_change(self) -> Change:
        return Change(self.kind, self.old.record if self.old else None, self.new.record, self.detail_only)

    def as_json(self, view: View, commit: int | None) -> RecordChange:
        """Describe the change, with the ranks that the record had at a commit if one is given."""
        record, scoring = self.new.record, view.scoring(self.new.source)
        placed = None if commit is None else view.cached(placed_at)(self.new.partition_id, commit).get(record.key)
        return {
            "key": record.key,
            "kind": self.kind,
            "old_digest": self.old.record.digest if self.old else None,
            "new_digest": record.digest,
            "fields": changed_fields(self.old.record, record) if self.old else {},
            "reason": self.new.reason if self.old is None else self.new.reason_for(self.kind),
            "source": self.new.source,
            "benchmark": record.benchmark,
            "benchmark_id": record.benchmark_id,
            "author": author_of(record),
            "state": self.new.state,
            "origin": self.new.origin,
            "detail_only": self.detail_only,
            "score": scoring.score_of(record),
            "unit": scoring.ranks_in(record.unit, None).unit if scoring.score else record.unit,
            "rank": placed.row.rank if placed else None,
            "active_rank": placed.active_rank if placed else None,
            "value": [self.old.record.value if self.old else None, record.value],
            "facts": self.new.facts,
            "old_state": self.old.state if self.old else None,
            "value_unit": record.unit,
            "higher_wins": record.higher_wins,
            "external_id": record.external_id,
            "gpu": record.gpu or None,
            "stack": record.stack or None,
            "comparable": self.old is None or self.old.record.comparison_key == record.comparison_key,
            "doubts": Result(view, self.new).doubts,
            "failed": FAILED in map(view.adapter(self.new.source).flags.get, record.flags),
            "old_reason": self.old.record.reason if self.old else None,
        }


def _net_kind(old: Version, new: Version) -> Kind | None:
    if (old.retraction is None) != (new.retraction is None):
        return "reinstated" if new.retraction is None else "retracted"
    kind = kind_of_change(old.record, new.record)
    return None if kind == "annotated" else kind


class NetChanges:
    """The net changes over a span. Additions can be a whole source, so they are loaded only on demand."""

    def __init__(self, store: Store, span: Span) -> None:
        self.store, self.span = store, span
        self.edits: list[NetChange] = []
        self._added_and_edited: dict[str, Version] = {}
        self._versions = history.all_but_additions(store, span)
        for versions in grouped(self._versions, lambda version: version.record.key):
            key = versions[0].record.key
            if span.run is None and history.added_in(store, span, key):
                self._added_and_edited[key] = versions[-1]
                continue
            old = history.version(store, versions[0].previous_id or 0, span.upto)
            if kind := _net_kind(old, versions[-1]):
                detail_only = kind == "changed" and all(v.detail_only for v in versions if v.kind == "changed")
                self.edits.append(NetChange(kind, old, versions[-1], detail_only))

    @property
    def added_and_struck(self) -> int:
        """Count the records that were added in the span, and then stopped being active."""
        return sum(version.state != "active" for version in self._added_and_edited.values())

    def covered(self) -> Iterator[NetChange]:
        """Yield each disqualification, removal and retraction that the net changes don't show."""
        shown = {(edit.new.record.key, edit.kind) for edit in self.edits}
        strikes = [version for version in self._versions if version.kind in STRIKES]
        last = {(version.record.key, version.kind): version.id for version in strikes}
        in_net = {last[each] for each in shown & last.keys()}
        for new in (version for version in strikes if version.id not in in_net):
            yield NetChange(new.kind, history.version(self.store, new.previous_id or 0, self.span.upto), new)

    def additions(self) -> Iterator[NetChange]:
        for version in history.additions(self.store, self.span):
            yield NetChange("added", None, self._added_and_edited.get(version.record.key, version))


def field_edits(fields: Json) -> str:
    def shown(value: Any) -> str:
        return "none" if value is None else str(value)

    return ", ".join(f"{name} {shown(old)} → {shown(new)}" for name, (old, new) in fields.items())
