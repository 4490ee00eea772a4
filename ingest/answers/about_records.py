"""Answers about single results."""

from typing import Any, Literal, NotRequired, TypedDict

from ingest.questions.answers import Author, BenchmarkName, Place, Provenance


class Envelope(TypedDict):
    """A manifest. Its digest covers all of it but `metadata`."""

    apiVersion: str
    kind: str
    metadata: dict[str, Any]
    spec: dict[str, Any]


class ManifestLine(TypedDict):
    """A line of `export --manifests`."""

    digest: str
    manifest: Envelope


class _RecordFacts(BenchmarkName, Place):
    key: str
    external_id: str
    state: str
    """`active`, `disqualified`, `removed` or `retracted`."""
    reason: str | None
    digest: str
    comparison_key: str
    author: Author
    observed_at: str
    value: float | None
    """The primary measurement. None for a run that is never ranked."""
    unit: str
    higher_wins: bool
    flags: list[str]
    fields: dict[str, Any]
    """The source's own, under its own names."""
    details: dict[str, Any]
    collections: list[str]
    tags: list[str]
    manifest: dict[str, Envelope]
    """`run`, with `protocol` and `environment`, or with `model`, `configuration` and `workload`."""


class RecordLine(_RecordFacts):
    """A line of `export`."""

    credit: str
    footnote: NotRequired[str]


class ReplyOrigin(TypedDict):
    """The raw reply that a version came from. With no `url`, it was inferred from a read as a whole."""

    url: str | None
    hash: str | None
    fetched_at: str
    pruned: bool


class RecordVersion(TypedDict):
    """One step in a record's life."""

    run: int
    at: str
    kind: str
    origin: str
    actor: str | None
    reason: str | None
    digest: str
    fields: dict[str, list[Any]]
    """The old and new value of each that changed."""
    reply: ReplyOrigin


class Note(TypedDict):
    """An operator's note on a record."""

    at: str
    actor: str
    text: str


class Gap(TypedDict):
    """How far a value is from the first in its group, and that as a share of the first's."""

    value: float
    share: float | None


class Twin(TypedDict):
    """The record that stands for a catalog's copy. `why` is set if the two disagree."""

    key: str
    state: str
    reason: str | None
    value: float | None
    why: str | None


class First(TypedDict):
    """The result that is ahead of all others, with what it is ranked by."""

    key: str
    author: Author
    score: float


class Rescoring(TypedDict):
    """The last change of the figure that a result is ranked by."""

    at: str
    old: float
    new: float


class GroupStanding(TypedDict):
    """A record's place by its value, among the active ones under its comparison key. This rank is ours."""

    group_rank: int | None
    group_size: int
    gap_to_first: Gap | None
    group_first: First | None


class OfficialStanding(TypedDict):
    """A record's place on the source's own board, if it is on one."""

    official_rank: int | None
    board_size: int | None
    score_gap: float | None
    """From the board's leader."""
    active_rank: int | None
    """The official rank, less the rows above it that are not active. None if it is not active itself."""
    active_size: int | None
    leader: First | None


class Shown(_RecordFacts, GroupStanding, OfficialStanding, Provenance):
    """What `show` prints."""

    aliases: list[str]
    summary: str
    """Its metrics in a line."""
    page: str | None
    """The source's own page for it."""
    twin: Twin | None
    remarks: list[str]
    """What to know before trusting it: a rescoring, a figure that is in dispute, what a flag means."""
    unpublished: list[str]
    """What its source does not say of it."""
    statistic: str | None
    """What its value really is, where its manifest names that otherwise."""
    notes: list[Note]
    versions: list[RecordVersion]
    reply: ReplyOrigin
    citation: str
    bibtex: str


class FeedManifest(ManifestLine):
    """A manifest in the feed."""

    type: Literal["manifest"]


class FeedRecord(RecordLine):
    """A record in the feed, to be upserted by its key."""

    type: Literal["record"]


class FeedCursor(TypedDict):
    """The feed's last line."""

    type: Literal["cursor"]
    cursor: str


FeedLine = FeedManifest | FeedRecord | FeedCursor


class AuditRow(TypedDict):
    """A catalog's run that its source contradicts. `why` is the twin's state, or `changed`."""

    key: str
    twin: str
    why: str
    reason: str | None
    benchmark: str
    value: float | None
    twin_value: float | None
    unit: str | None


class Audit(Provenance):
    """What `audit` prints. `compared` counts the runs that have a twin."""

    rows: list[AuditRow]
    compared: int
