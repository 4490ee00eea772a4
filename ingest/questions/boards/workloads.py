"""`ingest workloads`: the cases that a benchmark is timed on."""

from collections.abc import Callable, Sequence
from typing import Any, TypedDict, TypeVar

from ingest.errors import UsageError
from ingest.questions.answers import BenchmarkName, Provenance, closing_lines
from ingest.questions.lookup import FoundBenchmark, find_benchmark
from ingest.questions.view import View
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import duration
from manifests.board import Case
from manifests.canonical import Json
from store import benchmarks
from store.hints import hint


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


Row = TypeVar("Row", bound=CaseRow)


def cases_of(view: View, target: FoundBenchmark) -> list[Case]:
    return benchmarks.cases(view.store, target.parts[-1])


def case_rows(cases: list[Case]) -> list[CaseRow]:
    return [
        {"case": number, "axes": case.axes, "baseline_ms": case.baseline_ms, "bound_ms": case.bound_ms}
        for number, case in enumerate(cases, 1)
    ]


def workloads(view: View, name: str, source: str | None) -> Workloads:
    target = find_benchmark(view, name, source)
    cases = cases_of(view, target)
    provenance = view.provenance([target.source], target.partitions)
    if not cases and provenance["read_at"]:
        raise UsageError(f"{target.source} gives no cases for {target.name}: try {hint('board')}")
    return {**target.as_json(), "tags": target.tags, "rows": case_rows(cases), **provenance}


def shared_axes(rows: Sequence[CaseRow]) -> Json:
    first = rows[0]["axes"] if rows else {}
    return {name: size for name, size in first.items() if all(row["axes"].get(name) == size for row in rows)}


def cases_table(
    rows: Sequence[Row], headers: tuple[str, ...] = (), more: Callable[[Row], list[str]] = lambda _: []
) -> list[Block]:
    """Lay out cases as a table, with the extra columns that `more` gives. Axes that never vary go beneath it."""
    fixed = shared_axes(rows)
    varying = list(dict.fromkeys(name for row in rows for name in row["axes"] if name not in fixed))
    lines = [
        [
            str(row["case"]),
            *(words.size(row["axes"].get(name, "")) for name in varying),
            duration(row["baseline_ms"], "ms"),
            duration(row["bound_ms"], "ms"),
            *more(row),
        ]
        for row in rows
    ]
    cases = table([">Case", *(f">{name}" for name in varying), ">Baseline", ">Bound", *headers], lines)
    return [cases, Paragraph(f"In every case: {words.axes(fixed)}")] if fixed else [cases]


def workloads_report(answer: Workloads) -> list[Block]:
    return [Heading(answer["benchmark"], 1), *cases_table(answer["rows"]), *closing_lines(answer)]
