"""The parts that many answers share."""

from typing import TypedDict


class Author(TypedDict):
    """A user at a source. Some sources give no id, or no name."""

    id: str | None
    name: str | None


class BenchmarkName(TypedDict):
    """Which benchmark an answer or a row is of."""

    source: str
    benchmark: str
    benchmark_id: str


class Place(TypedDict):
    """Which GPU and stack. None means every one, or that the source names none."""

    gpu: str | None
    stack: str | None


class MetricMeaning(TypedDict):
    """What one of a source's numbers is."""

    field: str
    label: str
    unit: str
    decimals: int
    higher_wins: bool


class SourceMeaning(TypedDict):
    """What a source's numbers are: its records' values, what its boards rank by, and a table's columns."""

    measure: MetricMeaning
    other_measures: list[MetricMeaning]
    score: MetricMeaning | None
    columns: list[MetricMeaning]
    explanation: str


class Explained(TypedDict):
    """An answer that says what is doubtful about it, and what its numbers mean, by source."""

    warnings: list[str]
    scoring: dict[str, SourceMeaning]


class Provenance(Explained):
    """When an answer's data was read, whether that read was whole, and what must be printed with it."""

    read_at: str | None
    whole: bool
    credit: str
    footnote: str | None
