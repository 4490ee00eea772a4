"""`ingest workloads`: the cases that a benchmark is timed on."""

from collections.abc import Callable, Sequence
from typing import Any, NotRequired, TypedDict, TypeVar, cast

from ingest.errors import UsageError
from ingest.grouping import grouped
from ingest.questions.answers import BenchmarkName, Provenance, closing_lines
from ingest.questions.boards.board import Ranking, command_for, ranking_of
from ingest.questions.boards.sweep import (
    Settings,
    in_order_of_size,
    is_sweep,
    most_varied_first,
    split_settings,
)
from ingest.questions.lookup import FoundBenchmark, find_benchmark
from ingest.questions.view import View
from ingest.questions.where import ANYWHERE, Where
from ingest.render import words
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import duration
from manifests.board import Case
from manifests.canonical import Json
from store import benchmarks


class CaseRow(TypedDict):
    """One case that a benchmark is timed on, numbered from 1."""

    case: int
    axes: dict[str, Any]
    baseline_ms: float | None
    bound_ms: float | None


class WorkloadRow(CaseRow):
    """A case, or a shape that was measured. Only the second kind has the keys below."""

    gpus: NotRequired[list[str]]
    results: NotRequired[int]


class Workloads(BenchmarkName, Provenance):
    """What `workloads` prints."""

    tags: list[str]
    measured: bool
    """True if the source lists no cases, and the rows are the shapes that it has active results for."""
    rows: list[WorkloadRow]


Row = TypeVar("Row", bound=CaseRow)


def cases_of(view: View, target: FoundBenchmark) -> list[Case]:
    return benchmarks.cases(view.store, target.parts[-1])


def case_rows(cases: list[Case]) -> list[CaseRow]:
    return [
        {"case": number, "axes": case.axes, "baseline_ms": case.baseline_ms, "bound_ms": case.bound_ms}
        for number, case in enumerate(cases, 1)
    ]


def _measured_shapes(ranking: Ranking) -> list[WorkloadRow]:
    by_shape = grouped(ranking["rows"], lambda row: frozenset(row["settings"].items()))
    shapes = [(rows[0]["settings"], rows) for rows in by_shape]
    every: list[Settings] = [settings for settings, _ in shapes]
    names = most_varied_first(every, split_settings(every)[0])
    shapes.sort(key=lambda shape: in_order_of_size(shape[0], names))
    return [
        {
            "case": number,
            "axes": settings,
            "baseline_ms": None,
            "bound_ms": None,
            "gpus": sorted({row["gpu"] for row in rows if row["gpu"]}),
            "results": len(rows),
        }
        for number, (settings, rows) in enumerate(shapes, 1)
    ]


def workloads(view: View, name: str, source: str | None, where: Where = ANYWHERE) -> Workloads:
    """List a benchmark's cases, which are the same everywhere, or else the shapes that were measured in `where`."""
    target = find_benchmark(view, name, source)
    cases = cases_of(view, target)
    provenance = view.provenance([target.source], target.partitions)
    if cases or not provenance["read_at"]:
        rows = cast(list[WorkloadRow], case_rows(cases))
        return {**target.as_json(), "tags": target.tags, "measured": False, "rows": rows, **provenance}
    ranking = ranking_of(view, target, where)
    if not is_sweep(ranking):
        remedy = f"try {command_for('board', ranking)}" if ranking["rows"] else "it has no ranked results either"
        raise UsageError(f"{target.source} gives no cases for {target.name}: {remedy}")
    provenance = cast(Provenance, {name: value for name, value in ranking.items() if name in provenance})
    return {**target.as_json(), "tags": target.tags, "measured": True, "rows": _measured_shapes(ranking), **provenance}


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
    def measured(row: WorkloadRow) -> list[str]:
        return [f"{row['results']:,}", ", ".join(row["gpus"])] if answer["measured"] else ["", ""]

    heading = words.joined(answer["benchmark"], answer["measured"] and "the shapes that were measured")
    return [Heading(heading, 1), *cases_table(answer["rows"], (">Results", "GPUs"), measured), *closing_lines(answer)]
