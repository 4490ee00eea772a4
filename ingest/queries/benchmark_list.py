"""What benchmarks there are, and what each is timed on."""

from collections.abc import Sequence

from ingest.answers.about_rankings import BenchmarkRow, Benchmarks, CaseRow, Workloads
from ingest.errors import NotFound, UsageError
from ingest.queries.board_rankings import active_rows, boards_of, places_of
from ingest.queries.lookup import FoundBenchmark, listed_benchmarks, narrowed
from ingest.queries.view import View, author_of
from ingest.queries.where import Where
from manifests.board import Case
from store import benchmarks, records


def cases_of(view: View, target: FoundBenchmark) -> list[Case]:
    return benchmarks.cases(view.store, target.parts[-1])


def case_rows(cases: list[Case]) -> list[CaseRow]:
    return [
        {"case": number, "axes": case.axes, "baseline_ms": case.baseline_ms, "bound_ms": case.bound_ms}
        for number, case in enumerate(cases, 1)
    ]


def workloads(view: View, target: FoundBenchmark) -> Workloads:
    cases = cases_of(view, target)
    provenance = view.provenance([target.source], target.partitions)
    if not cases and provenance["read_at"]:
        raise UsageError(f"{target.source} gives no cases for {target.name}: try `ingest board`")
    return {**target.as_json(), "tags": target.tags, "rows": case_rows(cases), **provenance}


def _overview(view: View, target: FoundBenchmark, asked: Where) -> list[BenchmarkRow]:
    """One row for each of the benchmark's boards, or a single row where it has none."""
    every = boards_of(view, target)
    counts = [c for part in target.partitions for c in records.active_counts(view.store, part, target.id, view.upto)]
    try:
        where = asked.with_defaults(places_of(every) or {(count.gpu, count.stack) for count in counts}, target.name)
    except NotFound:
        return []
    counts = [count for count in counts if where.has(count.gpu, count.stack)]
    blank: BenchmarkRow = {
        **target.as_json(),
        "collections": target.collections,
        **where.as_json(),
        "results": sum(count.records for count in counts),
        "entrants": len({author for count in counts for author in count.authors}),
        "leader": None,
        "author": None,
        "score": None,
        "tags": target.tags,
    }
    rows: list[BenchmarkRow] = []
    for chosen in (board for board in every if where.has(board.id.gpu, board.id.stack)):
        active = active_rows(view, chosen)
        results = sum(count.records for count in counts if count.gpu == chosen.id.gpu)
        rows.append({**blank, "gpu": chosen.id.gpu or None, "results": results, "entrants": len(active)})
        for row, version in active[:1]:
            rows[-1] |= {"leader": row.key, "author": author_of(version.record), "score": row.score}
    return rows or [blank]


def benchmark_list(
    view: View, where: Where, source: str | None = None, collection: str | None = None, tags: Sequence[str] = ()
) -> Benchmarks:
    targets = narrowed(listed_benchmarks(view, source), collection, tags)
    rows = [row for target in targets for row in _overview(view, target, where)]
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    sources = (target.source for target in targets)
    return {"rows": rows, **view.provenance(sources, (part for target in targets for part in target.partitions))}
