"""Answers about runs, and what they changed or held."""

from typing import Any, NotRequired, TypedDict

from ingest.questions.answers import Author, BenchmarkName, Explained, Place


class Summary(TypedDict):
    """One run, as `--format json` prints it."""

    run: int | None
    """None in a dry run."""
    source: str
    mode: str
    outcome: str
    requests: int
    partitions: dict[str, int]
    changes: dict[str, int]
    held: int
    holds: list[int]
    findings: dict[str, int]
    ignored: dict[str, int]
    """Rows that are rightly not results, by reason."""
    started_at: str
    finished_at: str | None
    actor: str | None
    reason: str | None
    error: str | None
    diff: NotRequired["Diff"]
    """In a dry run."""
    runs: NotRequired[list[int]]
    """Every run that an import wrote. The counts are their totals."""


class Runs(TypedDict):
    """What `runs` prints, newest first."""

    runs: list[Summary]


class RecordChange(BenchmarkName):
    """A record's net change."""

    key: str
    kind: str
    old_digest: str | None
    new_digest: str
    fields: dict[str, list[Any]]
    """The old and new value of each that changed, under the source's own names."""
    reason: str | None
    author: Author
    state: str
    origin: str
    detail_only: bool
    score: float | None
    """What its source ranks it by."""
    unit: str | None
    rank: int | None
    """On its board, if it is on one: after it was added, or before any other change."""


class LeaderChange(BenchmarkName, Place):
    """A board has a new leader, or none. `old` and `new` are keys."""

    old: str | None
    new: str | None
    cause: str
    reason: str | None
    old_author: Author | None
    new_author: Author | None
    old_score: float | None
    new_score: float | None
    old_state: str | None
    old_score_now: float | None
    """The old leader's score after this change, which differs if it was rescored."""
    run: int
    at: str
    new_score_now: NotRequired[float | None]
    """In a history: the new leader's score today, which differs if it has been rescored since."""


class Move(BenchmarkName, Place):
    """A user's net change of rank on a board. `by` is who is now ahead and was not.

    `cause` is `overtaken`, `improved`, `rival-left`, or the kind of change to their own result.
    """

    author: Author
    old_rank: int | None
    new_rank: int | None
    cause: str
    by: list[Author]


class HoldRow(TypedDict):
    """A partition's changes that wait for an operator, or once did."""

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


class LeavingRow(BenchmarkName, Place):
    """A board's row that a hold would take off it."""

    key: str
    author: Author
    rank: int
    score: float


class HoldDetail(HoldRow):
    """A hold, with the rows that would leave a board, and how it ended."""

    leaving: list[str]
    """The keys of `leaving_rows`."""
    leaving_rows: list[LeavingRow]
    closed_at: str | None
    decided_by: str | None
    decided_because: str | None
    successor: int | None
    """The hold that replaced it."""


class Holds(TypedDict):
    """What `review` prints."""

    holds: list[HoldRow]


class FindingGroup(TypedDict):
    """Findings with one code and message, and where the first was."""

    code: str
    message: str
    count: int
    partition: str | None
    subject: str | None


class FindingRow(TypedDict):
    """One finding, with any row that was set aside."""

    run: int
    code: str
    partition: str | None
    subject: str | None
    message: str
    raw: str | None


class Findings(TypedDict):
    """What `findings` prints."""

    findings: list[FindingRow]


class Added(TypedDict):
    """How many records one partition gained."""

    partition: str
    count: int


class Diff(Explained):
    """What `diff` prints, and `review` of one hold."""

    title: str
    changes: list[RecordChange]
    leaders: list[LeaderChange]
    moves: list[Move]
    """Of the users that `[notify] watch` names."""
    holds: list[HoldRow]
    closed_holds: list[HoldRow]
    findings: list[FindingGroup]
    added: list[Added]
    """The largest first. A brief diff has only these counts where there are many additions."""
    first_leaders: int
    """How many boards gained their first leader. A brief diff has only this count where there are many."""
    run: Summary | None
    """The last of `runs`."""
    runs: list[Summary]
    """Oldest first, where the diff is of one run or one command. Empty for a range or a period."""
    hold: NotRequired[HoldDetail]
