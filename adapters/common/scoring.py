"""What a source's numbers mean. The commands and pages know only what is declared here."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from manifests.board import Case
from manifests.canonical import Json
from manifests.record import Record


@dataclass(frozen=True)
class Metric:
    """One of a source's numbers: where to find it, how to show it, and which direction wins."""

    field: str
    """Its name in a record's `fields` and a board row's `metrics`."""
    label: str
    unit: str = ""
    """`ns`, `ms`, `s`, `bytes` and `fraction` are rescaled for reading. Any other is written after the number."""
    decimals: int = 4
    higher_wins: bool = False

    def in_unit(self, unit: str) -> "Metric":
        """Return this metric for a figure that has its own unit, as where boards differ in theirs."""
        return self if unit == self.unit else replace(self, unit=unit)

    def beats(self, one: float, other: float) -> bool:
        return one > other if self.higher_wins else one < other


@dataclass(frozen=True)
class Estimate:
    """What a set of local timings would score."""

    score: float
    latency_ms: float | None
    """The mean latency. Like the speed-up, it covers only the cases that passed."""
    case_scores: list[float]
    case_gains: list[float]
    """How much the score would rise if that case alone were as fast as it can be."""
    speedup: float | None = None
    cases_faster: int | None = None


@dataclass(frozen=True, kw_only=True)
class Formulas:
    """A contest's own arithmetic, which `standings`, `user`, `progress` and `score` use. Every part is optional."""

    standing: Callable[[Sequence[float], int], float] | None = None
    """Computes a user's score over a collection, from their board scores and the collection's size.

    Users rank by it in the direction of `Scoring.score`. It must allow for the benchmarks that they did not enter.
    If what a score is worth depends on its board's leader, give a `RelativeStanding`.
    """
    estimate: Callable[[Sequence[Case], Sequence[float]], Estimate] | None = None
    """Computes the score of one latency for each case, in milliseconds. A failed case has an infinite latency."""
    latency_to_score: Callable[[Sequence[Case], float, float, float], float | None] | None = None
    """Estimates, from a result's latency and score, the latency at which it would reach another score."""
    latency_field: str | None = None
    """The field that holds a result's latency in milliseconds, which `user` shows."""
    submitted_field: str | None = None
    """The field that holds the time of submission. Without one, `progress` uses `observed_at`."""
    read_trace: Callable[[Json], Json | None] = lambda line: line
    """Converts a line of the source's trace files to axes and `latency_ms`, or to None if it has no timing.

    It may add `status`, `definition` and `hardware`. It returns any other object unchanged.
    """


@dataclass(frozen=True, kw_only=True)
class Scoring:
    """What a source's numbers mean, and how to show them."""

    measure: Metric = Metric("value", "Value")
    """Describes `Record.value`, by which records under one comparison key rank."""
    other_measures: tuple[Metric, ...] = ()
    """Describe the values of records that have another unit than `measure`."""
    score: Metric | None = None
    """What the source's boards rank by. None where it publishes no ranking."""
    score_varies: bool = False
    """True if a board ranks by its records' values, in whatever unit and direction those have."""
    columns: tuple[Metric, ...] = ()
    """The metrics that a table of results shows."""
    explanation: str = ""
    people: str | None = "entrant"
    """What the source calls a record's author. None if it has no people, and that name is an implementation's."""
    versions: str = "stack"
    """What the source calls a record's `stack`."""
    statistic: str | None = None
    """What the value really is, if the manifests must call it something else to keep their digests."""
    summarise: Callable[[Json], str] | None = None
    """Summarises a record's `fields` in one line."""
    group: Callable[[Record], str] | None = None
    """Describes in words what the records under one comparison key have in common."""
    footnote: Callable[[Sequence[Record], str], str] | None = None
    """Returns any text that must be printed with these records, given the date on which they were retrieved."""
    caveat: Callable[[Sequence[Record]], str | None] | None = None
    """Returns a warning for ranking or pairing these records, if they differ in a way that no digest shows."""
    formulas: Formulas = Formulas()
    """How the source computes scores and standings, where it says."""

    def as_json(self) -> Json:
        """Return the metrics and the explanation as plain data."""
        return {
            "measure": vars(self.measure).copy(),
            "other_measures": [vars(metric).copy() for metric in self.other_measures],
            "score": self.score and vars(self.score).copy(),
            "columns": [vars(metric).copy() for metric in self.columns],
            "explanation": self.explanation,
            "people": self.people,
            "versions": self.versions,
        }

    @classmethod
    def from_json(cls, described: Mapping[str, Any]) -> "Scoring":
        return cls(
            measure=Metric(**described["measure"]),
            other_measures=tuple(Metric(**metric) for metric in described["other_measures"]),
            score=described["score"] and Metric(**described["score"]),
            columns=tuple(Metric(**metric) for metric in described["columns"]),
            explanation=described["explanation"],
            people=described.get("people", cls.people),
            versions=described.get("versions", cls.versions),
        )

    @property
    def has_boards(self) -> bool:
        """Tell whether the source publishes a ranking of its own."""
        return self.score is not None

    @property
    def ranks_by(self) -> Metric:
        return self.score or self.measure

    @property
    def author_label(self) -> str:
        """Return the heading for a record's `author_name`."""
        return "Author" if self.people == "entrant" else (self.people or "implementation").capitalize()

    def place_name(self, gpu: str | None, stack: str | None) -> str:
        """Name a GPU and a stack in the source's words, such as `B200 · round v6.0`."""
        return " · ".join(filter(None, (gpu, stack and f"{self.versions} {stack}")))

    def measure_in(self, unit: str | None, higher_wins: bool | None = None) -> Metric:
        """Return the metric that describes a value with this unit and direction."""
        measures = (self.measure, *self.other_measures)
        found = next((m for m in measures if unit in (None, m.unit)), None)
        found = found or Metric("value", "Latency" if unit == "ns" else "Value", unit or "")
        return found if higher_wins in (None, found.higher_wins) else replace(found, higher_wins=bool(higher_wins))

    def measure_of(self, record: Record) -> Metric:
        return self.measure_in(record.unit, record.higher_wins)

    def ranks_in(self, unit: str | None, higher_wins: bool | None) -> Metric:
        """Return what ranks a board whose records have this unit and direction."""
        return self.measure_in(unit, higher_wins) if self.score_varies else self.ranks_by

    def narrowed_to(self, scales: Collection[tuple[str | None, bool | None]]) -> "Scoring":
        """Give a score that varies the unit and the direction of some records, as far as they all share those."""
        if not self.score_varies or not scales:
            return self
        units, directions = map(set, zip(*scales, strict=True))
        unit = units.pop() if len(units) == 1 else ""
        if self.other_measures:  # they describe each of its units already
            score = replace(self.measure_in(unit), field=self.ranks_by.field) if unit else self.ranks_by
            return replace(self, score=score, columns=tuple(score if c == self.score else c for c in self.columns))
        metric = Scoring().measure_in(unit, directions == {True})
        return replace(self, measure=metric, score=metric, columns=(metric,))

    def for_records(self, records: Iterable[Record]) -> "Scoring":
        return self.narrowed_to({(record.unit, record.higher_wins) for record in records})

    def ranks_key_by(self, records: Mapping[str, Record], key: str) -> Metric:
        """Return what ranks the board that one of these records is on."""
        return self.for_records([records[key]] if key in records else []).ranks_by

    def score_of(self, record: Record) -> float | None:
        """Return the figure that the source ranks a record by."""
        return record.fields.get(self.score.field) if self.score else record.value


def present(**values: Any) -> Json:
    """Return the keyword arguments that are not None."""
    return {name: value for name, value in values.items() if value is not None}
