"""What benchmarks there are, and what each is timed on."""

from collections import defaultdict
from collections.abc import Sequence

from ingest.answers.about_rankings import BenchmarkRow, Benchmarks, CaseRow, Workloads
from ingest.errors import NotFound, UsageError
from ingest.questions.lookup import FoundBenchmark, listed_benchmarks, narrowed
from ingest.questions.ranks import authors_of
from ingest.questions.view import View
from ingest.questions.where import Where
from manifests.board import BoardId, Case
from store import active_counts, benchmarks, boards
from store.active_counts import Count
from store.boards import Top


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


def _overview(
    target: FoundBenchmark, asked: Where, tops: dict[BoardId, Top], counts: list[Count]
) -> list[BenchmarkRow]:
    """One row for each of the benchmark's boards, or a single row where it has none. Leaders are not yet named."""
    try:
        where = asked.with_defaults(
            {(each.gpu, each.stack) for each in tops} or {(c.gpu, c.stack) for c in counts}, target.name
        )
    except NotFound:
        return []
    counts = [count for count in counts if where.has(count.gpu, count.stack)]

    def row(gpu: str | None, top: Top) -> BenchmarkRow:
        return {
            **target.as_json(),
            "collections": target.collections,
            "gpu": gpu or None,
            "stack": where.stack or None,
            "results": sum(count.records for count in counts if gpu in (None, count.gpu)),
            "entrants": top.entrants,
            "leader": top.key,
            "author": None,
            "score": top.score,
            "tags": target.tags,
        }

    return [row(board.gpu, top) for board, top in tops.items() if where.has(board.gpu, board.stack)] or [
        row(where.gpu, Top(len({author for count in counts for author in count.authors}), None, None))
    ]


def benchmark_list(
    view: View, where: Where, source: str | None = None, collection: str | None = None, tags: Sequence[str] = ()
) -> Benchmarks:
    targets = narrowed(listed_benchmarks(view, source), collection, tags)
    partitions = {part for target in targets for part in target.partitions}
    counts = active_counts.of_partitions(view.store, partitions, view.upto)
    tops: dict[tuple[int, str], dict[BoardId, Top]] = defaultdict(dict)
    for (partition, board), top in boards.tops(view.store, partitions, view.upto).items():
        tops[partition, board.benchmark_id][board] = top
    rows: list[BenchmarkRow] = []
    for target in targets:
        own = {board: top for part in target.listed_partitions for board, top in tops[part, target.id].items()}
        rows += _overview(
            target, where, own, [count for part in target.partitions for count in counts[part, target.id]]
        )
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    leaders = authors_of(view, (row["leader"] for row in rows if row["leader"]))
    for row in rows:
        row["author"] = leaders.get(row["leader"] or "")
    return {"rows": rows, **view.provenance({target.source for target in targets}, partitions)}
