"""Answers about benchmarks, and who is ahead on them."""

from typing import Any, Literal, NotRequired, TypedDict

from ingest.answers.about_changes import LeaderChange
from ingest.answers.about_competing import Progress
from ingest.answers.about_records import Rescoring, Shown
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance


class RankedRow(Place):
    """A result on a board."""

    rank: int
    key: str
    source: str
    author: Author
    metrics: dict[str, Any]
    score: float | None
    """What the row is ranked by."""
    value: float | None
    unit: str | None
    higher_wins: bool | None
    state: str
    reason: str | None
    flags: list[str]
    observed_at: str
    comparison_key: str
    group: NotRequired[str]
    """What its comparison key stands for, where the ranking is ours."""
    active_rank: int | None
    """Its rank, less the rows above it that are not active. None if it is not active itself."""
    disputed: list[str]
    """The metrics for which the result's own reply has another figure than the board."""


class ReferenceRow(TypedDict):
    """A line on a board that is no result, such as the baseline."""

    name: str
    score: float | None
    metrics: dict[str, Any]
    gpu: str


class Ranking(BenchmarkName, Place, Provenance):
    """What `board` prints. If it is not `official`, rows rank by their values, within each comparison key."""

    official: bool
    collections: list[str]
    tags: list[str]
    rows: list[RankedRow]
    references: list[ReferenceRow]
    unranked: int
    other_stacks: list[str]


class BenchmarkRow(BenchmarkName, Place):
    """One of a benchmark's boards, or the benchmark as a whole where it has none. `leader` is a key."""

    collections: list[str]
    tags: list[str]
    results: int
    entrants: int
    leader: str | None
    author: Author | None
    score: float | None


class Benchmarks(Provenance):
    """What `benchmarks` prints."""

    rows: list[BenchmarkRow]


class CaseRow(TypedDict):
    """One case that a benchmark is timed on, numbered from 1."""

    case: int
    axes: dict[str, Any]
    baseline_ms: float | None
    bound_ms: float | None


class Workloads(BenchmarkName, Provenance):
    """What `workloads` prints."""

    tags: list[str]
    rows: list[CaseRow]


class StandingRow(TypedDict):
    """A user's place over a collection."""

    rank: int
    author: Author
    score: float
    entered: int
    wins: int


class Standings(Place, Provenance):
    """What `standings` prints."""

    source: str
    collection: str
    benchmarks: int
    rows: list[StandingRow]


class BenchmarkHistory(BenchmarkName, Place, Provenance):
    """What `history` prints of a benchmark."""

    rows: list[LeaderChange]


class StruckRow(Place):
    """A result that is not active, with its place on the board when it last was."""

    key: str
    author: Author
    state: str
    reason: str | None
    score: float | None
    unit: str | None
    former_rank: int | None
    at: str


class BoardDetail(Place):
    """One official board, or our own ranking on one stack. Only the first kind has leaders and progress."""

    ranking: Ranking
    leads: list[LeaderChange]
    progress: Progress | None
    others: list[RankedRow]
    """Active results that have no rank here: their authors did better, or they have no value."""


class BenchmarkDetail(BenchmarkName, Provenance):
    """All that a benchmark's page shows. The newest stack comes first."""

    collections: list[str]
    tags: list[str]
    page: str | None
    holds: list[int]
    boards: list[BoardDetail]
    struck: list[StruckRow]
    rescored: dict[str, Rescoring]
    cases: list[CaseRow]


class UserLead(LeaderChange):
    """A change of leader in which a user `took`, `kept` or `lost` the lead."""

    event: str


class UserHistory(Place, Provenance):
    """What `history --user` prints."""

    source: str
    user: Author
    rows: list[UserLead]


class Entry(TypedDict):
    """A user's row on a board."""

    rank: int
    key: str
    score: float


class ComparedBoard(BenchmarkName):
    """Two users on one board. `ahead` is `a`, `b` or None."""

    gpu: str | None
    a: Entry | None
    b: Entry | None
    ahead: str | None


class UsersCompared(Place, Provenance):
    """What `compare` prints of two users."""

    kind: Literal["users"]
    source: str
    a: Author
    b: Author
    ahead: dict[str, int]
    rows: list[ComparedBoard]


class RecordsCompared(Provenance):
    """What `compare` prints of two records. `winner` is a key."""

    kind: Literal["records"]
    comparable: bool
    refusal: str | None
    winner: str | None
    rows: list[Shown]


class ScoredCase(CaseRow):
    """A case with your timing, its score, and the most that it could still add. A failed one has no timing."""

    latency_ms: float | None
    score: float
    gain: float


class StandingEffect(TypedDict):
    """A user's place in a collection now, and with these timings submitted."""

    collection: str
    author: Author
    rank: int | None
    score: float
    new_rank: int
    new_score: float


class ScoreEstimate(BenchmarkName, Place, Provenance):
    """What `score` prints."""

    estimate: bool
    file: str | None
    score: float
    latency_ms: float | None
    speedup: float | None
    cases_faster: int | None
    standings: list[StandingEffect]
    """For the user that was named, in each of the benchmark's collections."""
    rank: int
    entrants: int
    leader_score: float | None
    most_to_gain: ScoredCase | None
    matched_by: str
    rows: list[ScoredCase]
