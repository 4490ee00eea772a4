"""Answers for someone who competes on a board."""

from typing import TypedDict

from ingest.answers.about_changes import Move
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance


class OwnStanding(TypedDict):
    """A user's place in a collection. `old_rank` is as of the moment that moves are counted from."""

    collection: str
    gpu: str | None
    rank: int | None
    old_rank: int | None
    score: float
    entrants: int
    entered: int
    benchmarks: int
    wins: int


class Rival(TypedDict):
    """The row above a user's."""

    author: Author
    score: float
    key: str


class BriefRow(BenchmarkName):
    """A user on one board. `rank`, `score` and `key` are None where they have no row."""

    gpu: str | None
    collection: str | None
    rank: int | None
    score: float | None
    key: str | None
    leader_score: float | None
    gain: float | None
    """What matching the leader would add to their collection score. None where there are no collections."""
    next: Rival | None
    latency_ms: float | None
    latency_to_pass_ms: float | None
    """An estimate of the latency that would pass `next`."""


class Brief(Place, Provenance):
    """What `user` prints. The rows with the largest gain come first."""

    source: str
    author: Author
    since: str
    since_first_run: bool
    """True if the default start was before the source's first run, so that moves are counted from that run."""
    standings: list[OwnStanding]
    rows: list[BriefRow]
    moves: list[Move]


class ProgressRow(TypedDict):
    """A day on which the best score rose, with the result that raised it last."""

    date: str
    score: float
    key: str
    author: Author


class Progress(Place, Provenance):
    """What `progress` prints. `subject` is the benchmark or the collection."""

    source: str
    subject: str
    benchmarks: int
    user: Author | None
    rows: list[ProgressRow]


class UserRow(TypedDict):
    """Someone who competes at a source, with the number of their active results."""

    source: str
    author: Author
    results: int


class CollectionRow(TypedDict):
    """A collection that has standings."""

    source: str
    collection: str
    benchmarks: int
