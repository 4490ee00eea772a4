"""`ingest benchmarks`: the benchmarks, with their leaders and entrants."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ingest.errors import NotFound
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in
from ingest.questions.boards.result_counts import ResultCounts
from ingest.questions.lookup import (
    FoundBenchmark,
    filter_benchmarks,
    listed_benchmarks,
)
from ingest.questions.ranks import authors_of
from ingest.questions.search.find import search, understood_by
from ingest.questions.search.groups import Names
from ingest.questions.view import View
from ingest.questions.where import Where, version_order
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined, some
from manifests.board import BoardId
from store import boards
from store.active_counts import Count
from store.boards import Top
from store.hints import hint

_MOST_LINES = 60
"""How many benchmarks of several sources the text lists. Above that, it only sums up each source."""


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
        where = asked.among([(target.source, target.id)]).with_defaults(places, target.name, every_card=True)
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
    counts = ResultCounts(view, targets)
    tops: dict[tuple[int, str], dict[BoardId, Top]] = defaultdict(dict)
    for (partition, board), top in boards.tops(view.store, partitions, view.upto).items():
        tops[partition, board.benchmark_id][board] = top
    rows: list[BenchmarkRow] = []
    for target in targets:
        own = {board: top for part in target.listed_partitions for board, top in tops[part, target.id].items()}
        rows += _overview(target, where, own, counts.of(target))
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    if terms:
        targets = [target for target in targets if any(row["source"] == target.source for row in rows)]
    leaders = authors_of(view, (row["leader"] for row in rows if row["leader"]))
    for row in rows:
        row["author"] = leaders.get(row["leader"] or "")
    return {"rows": rows, **view.provenance({target.source for target in targets}, partitions)}


def _is_empty(row: BenchmarkRow) -> bool:
    return not row["results"] and not row["leader"]


def _summary(answer: Benchmarks, by_source: dict[str, list[BenchmarkRow]]) -> Iterator[Block]:
    """Give a line for each source, and say how to narrow the list."""

    def line(source: str, rows: list[BenchmarkRow]) -> list[str]:
        sizes: Counter[str] = Counter()
        for row in rows:
            sizes[row["benchmark"]] += row["results"]
        filled = {row["benchmark_id"] for row in rows if not _is_empty(row)}
        empty = {row["benchmark_id"] for row in rows} - filled
        stacks = sorted({row["stack"] for row in rows if row["stack"] and not _is_empty(row)}, key=version_order)
        return [
            source,
            f"{len(filled):,}",
            f"{len(empty):,}" if empty else "",
            f"{sizes.total():,}",
            f"{answer['scoring'][source]['versions']} {some(stacks[::-1])}" if stacks else "",
            some(sorted({name for row in rows for name in row["collections"]}), 4),
            sizes.most_common(1)[0][0] if filled else "",
        ]

    headers = ["Source", ">Benchmarks", ">Empty", ">Results", "Counted in", "Collections", "Largest"]
    yield table(headers, [line(source, rows) for source, rows in by_source.items()])
    largest = max(answer["rows"], key=lambda row: row["results"])
    by_name = hint(shlex.join(["benchmarks", largest["benchmark"]]))
    one_source = hint(shlex.join(["benchmarks", "--source", largest["source"]]))
    yield Paragraph(f"List one source's with {one_source}.", "hint")
    yield Paragraph(f"Or narrow the list with --collection, --gpu, or any words of a name, as in {by_name}.", "hint")


def _listing(answer: Benchmarks, source: str, rows: list[BenchmarkRow]) -> Iterator[Block]:
    """List one source's benchmarks. Those that have no results share one line."""
    scoring = scoring_in(answer, source)
    filled = [row for row in rows if not _is_empty(row)]
    lines = [
        [
            row["benchmark_id"] if row["benchmark_id"] != row["benchmark"] else "",
            row["benchmark"],
            ", ".join(row["collections"]),
            row["gpu"] or "",
            row["stack"] or "",
            f"{row['entrants']:,}" if scoring.people else "",
            f"{row['results']:,}",
            amount(scoring.ranks_by, row["score"]),
            name_of(row["author"]) if row["leader"] else "",
        ]
        for row in filled
    ]
    if lines:
        places, people = ["GPU", scoring.versions.capitalize()], f">{(scoring.people or '').capitalize()}s"
        yield table([">Id", "Benchmark", "Collection", *places, people, ">Results", ">Best", "Leader"], lines)
    listed = {row["benchmark_id"] for row in filled}
    if empty := list(dict.fromkeys(row["benchmark"] for row in rows if row["benchmark_id"] not in listed)):
        rest = " --format csv lists them all." if len(empty) > 5 else ""
        yield Paragraph(f"No results for {count(len(empty), 'benchmark')}: {some(empty, 5)}.{rest}")


def benchmarks_report(answer: Benchmarks) -> list[Block]:
    by_source = defaultdict(list)
    for row in answer["rows"]:
        by_source[row["source"]].append(row)
    blocks: list[Block] = []
    if len(by_source) > 1 and sum(not _is_empty(row) for row in answer["rows"]) > _MOST_LINES:
        blocks += _summary(answer, by_source)
    else:
        for source, rows in by_source.items():
            filled = len({row["benchmark_id"] for row in rows if not _is_empty(row)})
            results = count(sum(row["results"] for row in rows), "result")
            blocks.append(Heading(joined(source, filled and f"{results} in {count(filled, 'benchmark')}")))
            blocks += _listing(answer, source, rows)
    return [*(blocks or [Paragraph("No benchmarks.")]), *closing_lines(answer)]
