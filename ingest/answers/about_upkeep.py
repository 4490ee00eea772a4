"""Answers about the mirror itself, and what looks after it."""

from typing import NotRequired, TypedDict

from ingest.answers.about_changes import FindingGroup, Summary


class LastRun(TypedDict):
    """One of a source's backfills or syncs."""

    run: int
    outcome: str
    error: str | None
    filtered: bool
    """Its filter left out a partition that had been read before, so it is not counted as a success."""


class FailingPartition(TypedDict):
    """A partition whose last read failed, or was not whole."""

    partition: str
    error: str
    tried_at: str | None


class KeptBackBoard(TypedDict):
    """A board that stays as stored, though the source shows a newer one."""

    benchmark_id: str
    benchmark: str
    gpu: str
    stack: str
    why: str
    """`held`, `rejected` or `unreadable`."""
    since: str


class SourceStatus(TypedDict):
    """How one source is doing."""

    source: str
    enabled: bool
    stale: bool
    last_success: str | None
    age_seconds: float | None
    stale_after_seconds: float
    last_change: str | None
    last_run: LastRun | None
    """Its newest backfill or sync, which may still be running."""
    records: int
    open_holds: int
    boards_kept_back: int
    dated_in_the_future: bool
    failing_partitions: list[FailingPartition]
    credit: str
    watched: bool
    """Whether it can go stale."""
    state: str
    """`fresh`, `partial`, `failing`, `stale` or `disabled`."""
    last_finished: LastRun | None
    """Its newest backfill or sync that has ended, or was killed. The state goes by this one."""
    kept_back: list[KeptBackBoard]
    oldest_read: str | None
    """When the listed partition that has waited longest was last read."""
    oldest_read_age_seconds: float | None
    boards_only: bool
    """Whether its settings leave out everything but its boards."""


class WebhookRefusal(TypedDict):
    """The webhook's answer to the last message, which was therefore dropped."""

    status: int
    at: str


class Notified(TypedDict):
    """What `notify` prints."""

    sent: int


class Status(TypedDict):
    """What `status` prints. It is `ok` if there are sources, and none is stale."""

    ok: bool
    sources: list[SourceStatus]
    undelivered_notifications: int
    webhook_refusal: WebhookRefusal | None


class SourceRow(TypedDict):
    """An installed adapter."""

    name: str
    title: str
    base_url: str
    homepage: str | None
    rate: float
    reads_folders: bool
    credit: str
    terms: str
    checked: str
    notice: str
    """The text of a licence that must go with any copy of its data, if there is one."""


class BrokenAdapter(TypedDict):
    """An installed adapter that failed to load."""

    name: str
    error: str


class Sources(TypedDict):
    """What `sources` prints."""

    sources: list[SourceRow]
    broken: list[BrokenAdapter]


class Probed(TypedDict):
    """What a source's listing and one of its partitions came to. `outcome` is `ok`, `partial` or `failed`."""

    source: str
    outcome: str
    requests: int
    partitions: int
    partition: str | None
    results: int
    findings: list[FindingGroup]


class Probes(TypedDict):
    """What `probe` prints."""

    sources: list[Probed]


class Fault(TypedDict):
    """Something that `verify` found."""

    code: str
    message: str


class Verified(TypedDict):
    """What `verify` prints. `faults` has the first 1,000 of `total`."""

    ok: bool
    faults: list[Fault]
    total: int
    checked: NotRequired[dict[str, int]]
    digest: NotRequired[str]
    """Of a bundle."""


class Bundled(TypedDict):
    """What `bundle` prints."""

    file: str
    digest: str
    records: int


class BackedUp(TypedDict):
    """What `backup` prints."""

    file: str
    bytes: int
    removed: list[str]
    """The older copies that were deleted."""


class Pruned(TypedDict):
    """What `prune` prints."""

    replies: int
    bytes: int
    kept_not_understood: int
    dry_run: bool


class Reported(TypedDict):
    """What `report` prints."""

    folder: str
    files: int


class Noted(TypedDict):
    """What `note` prints."""

    key: str
    actor: str
    text: str


class Lost(TypedDict):
    """A `record`, `verdict` or `note` that did not carry over into a rebuilt store."""

    kind: str
    subject: str
    why: str


class Rebuilt(TypedDict):
    """What `rebuild` prints."""

    into: str
    records: int
    runs: int
    lost: list[Lost]


class Demonstrated(TypedDict):
    """What `demo` prints: each day's run, what happened on it, and commands to try with what each shows."""

    db: str
    runs: list[Summary]
    days: list[str]
    passed_user: str
    """The id of one who lost a rank on the last day."""
    things_to_try: dict[str, str]


class JobTimes(TypedDict):
    """A job, and when it next fires."""

    name: str
    source: str | None
    """None for a backup, and for a sync of every source."""
    cron: str
    timezone: str
    next: list[str]
    mode: str


class Jobs(TypedDict):
    """What `schedule list` prints."""

    jobs: list[JobTimes]
    unscheduled: list[str]
    """The enabled sources that no job reads."""
