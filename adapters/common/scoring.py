"""What a source's numbers mean. The commands and pages know only what is declared here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manifests.board import Case
from manifests.canonical import Json
from manifests.record import Record


@dataclass(frozen=True)
class Metric:
    field: str
    """Its name in a record's `fields` and a board row's `metrics`."""
    label: str
    unit: str = ""
    """`ns`, `ms`, `s` and `bytes` are rescaled for reading. Any other is written after the number."""
    decimals: int = 4
    higher_wins: bool = False

    def beats(self, one: float, other: float) -> bool:
        return one > other if self.higher_wins else one < other


@dataclass(frozen=True)
class Estimate:
    score: float
    latency_ms: float | None
    """Like the speed-up, it is over the cases that passed."""
    case_scores: list[float]
    case_gains: list[float]
    """How much the score would rise if that case alone were as fast as it can be."""
    speedup: float | None = None
    cases_faster: int | None = None


@dataclass(frozen=True, kw_only=True)
class Scoring:
    measure: Metric = Metric("value", "Value")
    """Describes `Record.value`, by which records under one comparison key rank."""
    other_measures: tuple[Metric, ...] = ()
    """Describe the values of records that have another unit than `measure`."""
    score: Metric | None = None
    """What the source's boards rank by. None where it publishes no ranking."""
    columns: tuple[Metric, ...] = ()
    """The metrics that a table of results shows."""
    explanation: str = ""
    statistic: str | None = None
    """What the value really is, where the manifests name it otherwise to keep their digests."""
    summarise: Callable[[Json], str] | None = None
    """A record's `fields` in one line."""
    group: Callable[[Record], str] | None = None
    """What a record's comparison key stands for, in words."""
    footnote: Callable[[Sequence[Record], str], str] | None = None
    """What must be printed with these records, if anything, given the date on which they were retrieved."""
    standing: Callable[[Sequence[float], int], float] | None = None
    """A user's score over a collection, from their board scores and the collection's size."""
    estimate: Callable[[Sequence[Case], Sequence[float]], Estimate] | None = None
    """What these latencies, in milliseconds and one a case, would score. A case that failed took infinitely long."""
    latency_to_score: Callable[[Sequence[Case], float, float, float], float | None] | None = None
    """Given a result's latency and score, about the latency at which it would reach another score."""

    latency_field: str | None = None
    """The field that has a result's latency in milliseconds, which a competitor's brief shows."""
    submitted_field: str | None = None
    """The field that has the time of submission, by which `progress` goes. Without one, it goes by `observed_at`."""

    read_trace: Callable[[Json], Json | None] = lambda line: line
    """A line of the source's own trace files as axes and `latency_ms`, or None if it times nothing.

    It may add `status`, `definition` and `hardware`. Any other object is returned as it is.
    """

    def as_json(self) -> Json:
        """All but its functions."""
        return {
            "measure": vars(self.measure).copy(),
            "other_measures": [vars(metric).copy() for metric in self.other_measures],
            "score": self.score and vars(self.score).copy(),
            "columns": [vars(metric).copy() for metric in self.columns],
            "explanation": self.explanation,
        }

    @classmethod
    def from_json(cls, described: Mapping[str, Any]) -> "Scoring":
        return cls(
            measure=Metric(**described["measure"]),
            other_measures=tuple(Metric(**metric) for metric in described["other_measures"]),
            score=described["score"] and Metric(**described["score"]),
            columns=tuple(Metric(**metric) for metric in described["columns"]),
            explanation=described["explanation"],
        )

    @property
    def ranks_by(self) -> Metric:
        return self.score or self.measure

    def measure_in(self, unit: str | None, higher_wins: bool | None = None) -> Metric:
        """What a record's value is, given its own unit and direction."""
        measures = (self.measure, *self.other_measures)
        found = next((m for m in measures if unit in (None, m.unit)), None)
        found = found or Metric("value", "Latency" if unit == "ns" else "Value", unit or "")
        return found if higher_wins in (None, found.higher_wins) else replace(found, higher_wins=bool(higher_wins))

    def measure_of(self, record: Record) -> Metric:
        return self.measure_in(record.unit, record.higher_wins)


def present(**values: Any) -> Json:
    """The keyword arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}
