"""`ingest benchmarks`: the benchmarks, with their leaders and entrants."""

import shlex
from collections import defaultdict
from collections.abc import Sequence

from ingest.errors import NotFound
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in
from ingest.questions.lookup import FoundBenchmark, filter_benchmarks, listed_benchmarks
from ingest.questions.ranks import authors_of
from ingest.questions.search.find import search, understood_by
from ingest.questions.search.groups import Names
from ingest.questions.view import View
from ingest.questions.where import Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import amount
from manifests.board import BoardId
from store import active_counts, boards
from store.active_counts import Count
from store.boards import Top
from store.hints import hint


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


def _overview(
    target: FoundBenchmark, asked: Where, tops: dict[BoardId, Top], counts: list[Count]
) -> list[BenchmarkRow]:
    """Build a row for each of a benchmark's boards, or one row if it has none. The caller adds the leaders' names."""
    places = {(board.gpu, board.stack) for board in tops} or {(count.gpu, count.stack) for count in counts}
    try:
        where = asked.with_defaults(places, target.name, every_card=True)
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

    rows = [row(board.gpu, top) for board, top in tops.items() if where.has(board.gpu, board.stack)]
    return rows or [row(where.gpu, Top(len({author for count in counts for author in count.authors}), None, None))]


def _fitting(view: View, terms: Sequence[str], source: str | None, where: Where) -> tuple[set[tuple[str, str]], Where]:
    """Return the source and id of each benchmark that fits terms like those of `find`, and the GPU that they name."""
    names = Names(view, source)
    asked = understood_by(view, names, terms, where.gpu, None)
    found = names.benchmarks_matching(asked["words"])
    if not found or asked["dtype"] or asked["axes"] or asked["shape"] or "gpu_count" in asked:
        fits, hints = search(view, names, asked)
        found = {(s.source, s.benchmark_id) for fit in fits if fit.match != "nearest" for s in fit.group.sets}
        if not found:
            nearest = f"Only other sizes were measured: see {hint(shlex.join(['find', *terms]))}."
            raise NotFound(f"no benchmark fits. {nearest if fits else hints[0]}")
    return found, Where.asked(view, asked["gpu"], where.stack)


def benchmark_list(
    view: View,
    where: Where,
    source: str | None = None,
    collection: str | None = None,
    tags: Sequence[str] = (),
    terms: Sequence[str] = (),
) -> Benchmarks:
    targets = filter_benchmarks(listed_benchmarks(view, source), collection, tags)
    if terms:
        fitting, where = _fitting(view, terms, source, where)
        targets = [target for target in targets if (target.source, target.id) in fitting]
    partitions = {part for target in targets for part in target.partitions}
    counts = active_counts.of_partitions(view.store, partitions, view.upto)
    tops: dict[tuple[int, str], dict[BoardId, Top]] = defaultdict(dict)
    for (partition, board), top in boards.tops(view.store, partitions, view.upto).items():
        tops[partition, board.benchmark_id][board] = top
    rows: list[BenchmarkRow] = []
    for target in targets:
        own = {board: top for part in target.listed_partitions for board, top in tops[part, target.id].items()}
        own_counts = [count for part in target.partitions for count in counts[part, target.id]]
        rows += _overview(target, where, own, own_counts)
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    if terms:
        targets = [target for target in targets if any(row["source"] == target.source for row in rows)]
    leaders = authors_of(view, (row["leader"] for row in rows if row["leader"]))
    for row in rows:
        row["author"] = leaders.get(row["leader"] or "")
    return {"rows": rows, **view.provenance({target.source for target in targets}, partitions)}


def benchmarks_report(answer: Benchmarks) -> list[Block]:
    rows = answer["rows"]
    several = len({row["source"] for row in rows}) > 1
    lines = [
        [
            row["source"] if several else "",
            row["benchmark_id"] if row["benchmark_id"] != row["benchmark"] else "",
            row["benchmark"],
            ", ".join(row["collections"]),
            row["gpu"] or "",
            row["stack"] or "",
            f"{row['entrants']:,}" if answer["scoring"][row["source"]]["people"] else "",
            f"{row['results']:,}",
            amount(scoring_in(answer, row["source"]).ranks_by, row["score"]),
            name_of(row["author"]) if row["leader"] else "",
        ]
        for row in rows
    ]
    headers = ["Source", ">Id", "Benchmark", "Collection", "GPU", "Stack", ">Entrants", ">Results", ">Best", "Leader"]
    return [table(headers, lines) if rows else Paragraph("No benchmarks."), *closing_lines(answer)]
