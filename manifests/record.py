"""The record: one result at a source, and the changes that happen to it."""

from dataclasses import dataclass, field
from typing import Literal

from manifests.canonical import Json

State = Literal["active", "disqualified", "removed"]
Kind = Literal["added", "changed", "disqualified", "removed", "restored", "retracted", "reinstated", "annotated"]

Item = tuple[str, str, str]
"""The identity of a proposed change: the record's key, the kind of change and the new digest."""

COUNTED_KINDS: tuple[Kind, ...] = ("added", "changed", "disqualified", "removed", "restored")


@dataclass(slots=True, kw_only=True)
class Record:
    """One result, as the source reports it. It counts as changed if its state, digest, value or author id changes."""

    key: str
    """A permanent id, which starts with the source's name and a slash."""
    external_id: str
    benchmark: str
    benchmark_id: str
    digest: str
    """The digest of the run manifest."""
    comparison_key: str
    observed_at: str
    value: float | None
    """The primary measurement. A record with none is never ranked."""
    unit: str | None = None
    """The unit of `value`. The default is that of the adapter's `Scoring.measure`."""
    higher_wins: bool | None = None
    """Whether a higher value is better. The default comes from the adapter's measure for that unit."""
    author_id: str | None = None
    author_name: str | None = field(default=None, compare=False)
    gpu: str = ""
    stack: str = ""
    state: State = "active"
    reason: str | None = None
    fields: Json = field(default_factory=dict)
    """The source's own fields under its own names. Diffs compare these."""
    metadata: Json = field(default_factory=dict)
    """The run manifest's metadata. The author's current name is put before `title` when it is read."""
    flags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Other external ids that find this record."""
    details: Json = field(default_factory=dict)
    """Details for people that no digest covers."""
    facts: Json = field(default_factory=dict)
    """Any of `Facts` that the manifests don't say. No digest covers them, and a new one is not a change."""
    memory: Json = field(default_factory=dict)
    """The adapter's own notes, handed back to it and shown to nobody."""
    reply: str | None = field(default=None, compare=False)
    """The path of the reply that this came from."""


@dataclass(slots=True)
class Change:
    """One change to a record. The kind `annotated` is for changes to neither result nor state, which diffs omit."""

    kind: Kind
    old: Record | None
    new: Record
    detail_only: bool = False
    """True if the digest changed only because another endpoint gave more detail."""
    origin: str = "source"
    """What caused the change: `source`, `adapter` (in a replay) or `operator`."""
    reply_set: int | None = None
    """The id of the stored replies that showed the change. With None, the record keeps its current ones."""

    @property
    def item(self) -> Item:
        return self.new.key, self.kind, self.new.digest


@dataclass(frozen=True, slots=True)
class Statement:
    """A version of a record that is not yet accepted. It is kept until it is, or until the source shows another."""

    record: Record
    reply_set: int
    origin: str = "source"
    detail_only: bool = False
    revived: bool = False
    """True if an incomplete read showed the record while its removal was held."""


Rejections = dict[tuple[str, str], Record | None]
"""Rejected changes, by record key and kind. The value is the rejected version for an edit, and otherwise None."""


def has_new_owner(old: Record, new: Record) -> bool:
    """Check whether a result has passed to another user. Learning an id, where none was known, doesn't count."""
    return old.author_id != new.author_id and None not in (old.author_id, new.author_id)


def is_edit(old: Record, new: Record) -> bool:
    return old.digest != new.digest or old.value != new.value or has_new_owner(old, new)


def change_of_state(old: Record, new: Record) -> Kind | None:
    if old.state == new.state:
        return None
    return "restored" if new.state == "active" else new.state


def kind_of_change(old: Record, new: Record) -> Kind | None:
    if kind := change_of_state(old, new):
        return kind
    if is_edit(old, new):
        return "changed"
    if old != new or (new.author_id is None and old.author_name != new.author_name):
        return "annotated"
    return None
