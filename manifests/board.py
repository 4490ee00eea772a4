"""Benchmarks, and the rankings that a source publishes for them."""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from manifests.canonical import Json

WhyKeptBack = Literal["held", "rejected", "unreadable"]


@dataclass(slots=True)
class Case:
    axes: Json
    baseline_ms: float | None = None
    bound_ms: float | None = None


@dataclass(slots=True)
class Benchmark:
    id: str
    name: str
    collections: list[str] = field(default_factory=list)
    cases: list[Case] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    operations: list[str] = field(default_factory=list)
    """The digests of the operations that it times. If empty, they are found from its records."""


class BoardId(NamedTuple):
    benchmark_id: str
    gpu: str
    stack: str


@dataclass(slots=True)
class BoardRow:
    rank: int
    key: str
    entrant: str | None
    """The id or name that distinguishes this row's user, if there is one."""
    score: float
    metrics: Json


@dataclass(slots=True)
class ReferenceLine:
    name: str
    score: float | None
    metrics: Json


@dataclass(slots=True)
class Board:
    """The source's own ranking, best row first."""

    id: BoardId
    rows: list[BoardRow]
    references: list[ReferenceLine] = field(default_factory=list)
    basis: str = ""
    """An id for what the scores were computed from. Scores with different bases can't be compared."""
    complete: bool = field(default=True, compare=False)
    """False when some of its rows could not be read."""

    def leaving(self, new: "Board") -> list[str]:
        """Return the keys of this board's rows whose entrants are not on the new board."""
        keys = {row.key for row in new.rows}
        entrants = {row.entrant for row in new.rows} - {None}
        return [row.key for row in self.rows if row.key not in keys and row.entrant not in entrants]


@dataclass(frozen=True, slots=True)
class Lead:
    """A change of a board's leader."""

    board: BoardId
    old: str | None
    new: str | None
    cause: str
    old_score: float | None
    new_score: float | None
