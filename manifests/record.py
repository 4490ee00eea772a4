"""The record: one result at a source, and the changes that happen to it."""

from dataclasses import dataclass, field
from typing import Literal

from manifests.canonical import Json

State = Literal["active", "disqualified", "removed"]
Kind = Literal["added", "changed", "disqualified", "removed", "restored", "retracted", "reinstated", "annotated"]

Item = tuple[str, str, str]
"""Names a proposed change: its key, its kind and the new digest."""

COUNTED_KINDS: tuple[Kind, ...] = ("added", "changed", "disqualified", "removed", "restored")


@dataclass(slots=True, kw_only=True)
class Record:
    """What the source says of one result. Only `digest` and `state` decide whether it has changed."""

    key: str
    """Stays for life, and starts with the source's name and a slash."""
    external_id: str
    benchmark: str
    benchmark_id: str
    digest: str
    """Of the run manifest."""
    comparison_key: str
    observed_at: str
    value: float | None
    """The primary measurement, in the adapter's unit. A record with none is never ranked."""
    author_id: str | None = None
    author_name: str | None = field(default=None, compare=False)
    gpu: str = ""
    stack: str = ""
    state: State = "active"
    reason: str | None = None
    fields: Json = field(default_factory=dict)
    """The source's own fields under its own names. Diffs compare these."""
    metadata: Json = field(default_factory=dict)
    """Of the run manifest. The author's current name is put before `title` when it is read."""
    flags: list[str] = field(default_factory=list)
    aliases: list[str] = field(default_factory=list)
    """Other external ids that find this record."""
    details: Json = field(default_factory=dict)
    """Facts for people that no digest covers."""
    memory: Json = field(default_factory=dict)
    """The adapter's own notes, handed back to it and shown to nobody."""
    reply: str | None = field(default=None, compare=False)
    """The path of the reply that this came from."""


@dataclass(slots=True)
class Change:
    """A step in a record's life. `annotated` alters neither digest nor state, and no diff shows it."""

    kind: Kind
    old: Record | None
    new: Record
    detail_only: bool = False
    """The digest moved only because a richer endpoint gave more detail."""


def kind_of_change(old: Record, new: Record) -> Kind | None:
    if old.state != new.state:
        return "restored" if new.state == "active" else new.state
    if old.digest != new.digest:
        return "changed"
    if old != new or (new.author_id is None and old.author_name != new.author_name):
        return "annotated"
    return None
