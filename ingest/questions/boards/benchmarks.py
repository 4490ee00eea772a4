"""`ingest benchmarks`: the benchmarks, with their leaders and entrants."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from ingest.errors import NotFound
from ingest.grouping import grouped
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance, closing_lines, name_of, scoring_in
from ingest.questions.doubts import Doubt, with_doubts
from ingest.questions.lookup import (
    FoundBenchmark,
    filter_benchmarks,
    listed_benchmarks,
)
from ingest.questions.people import authors_of, is_all_numbered
from ingest.questions.ranks import contests_of
from ingest.questions.results import doubtful_among, is_unmixed, results_joining, results_of
from ingest.questions.search.groups import Names
from ingest.questions.search.instead import obstacles
from ingest.questions.search.search import search, understood_by
from ingest.questions.view import View
from ingest.questions.where import Spot, Where, version_order
from ingest.render.blocks import Block, Heading, Paragraph, table
from ingest.render.words import amount, count, joined, some
from store import active_counts, boards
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
    doubts: list[Doubt]
    """The doubts on the leading result."""
    other_stacks: list[str]
    unit: str
    """The unit of `score`."""


class Benchmarks(Provenance):
    """What `benchmarks` prints."""

    rows: list[BenchmarkRow]
    other_stacks: list[str]
    """The stacks that any row has left out, though they have results too."""


class _Tally(NamedTuple):
    """How many active results a benchmark has on one GPU and stack, and something that tells their makers apart."""

    results: int
    people: Collection[object]


def _tallies(view: View, target: FoundBenchmark, stored: list[Count], boards: Iterable[Spot]) -> dict[Spot, _Tally]:
    """Count a benchmark's results as `board` does. Those that no other source affects are not loaded."""
    spots = {Spot(target.source, target.id, count.gpu, count.stack) for count in stored}
    if is_unmixed(view, target):
        added = []
    elif view.scoring(target.source).has_boards:  # its entrants are counted from the boards
        added = results_joining(view, target, {*spots, *boards})
    else:
        stored, added = [], results_of(view, target)
    counts, people = Counter[Spot](), defaultdict[Spot, set[object]](set)
    for each in stored:
        spot = Spot(target.source, target.id, each.gpu, each.stack)
        counts[spot] += each.records
        people[spot].update(each.authors)
    for result in (result for result in added if result.is_active):
        counts[result.spot_in(target)] += 1
        people[result.spot_in(target)].update([result.person] * (result.record.value is not None))
    return {spot: _Tally(number, people[spot]) for spot, number in counts.items()}


def _overview(
    view: View, target: FoundBenchmark, where: Where, tops: dict[Spot, Top], stored: list[Count]
) -> list[BenchmarkRow]:
    """Build a row for each of a benchmark's boards, or one row if it has none. The caller describes the leaders."""
    tallies = _tallies(view, target, stored, tops)
    try:
        chosen = where.choose(view, tops or tallies, target.name, every_card=True)
    except NotFound:
        return []

    def row(gpu: str | None, spots: Iterable[Spot], top: Top) -> BenchmarkRow:
        return {
            **target.as_json(),
            "collections": target.collections,
            "gpu": gpu or None,
            "stack": chosen.stack or None,
            "results": sum(tallies[spot].results for spot in spots if spot in tallies),
            "entrants": top.entrants if view.scoring(target.source).people else 0,
            "leader": top.key,
            "author": None,
            "score": top.score,
            "unit": view.scoring(target.source, [target.id]).ranks_by.unit if top.key else "",
            "tags": target.tags,
            "doubts": [],
            "other_stacks": chosen.with_results_at(tallies).other_stacks,
        }

    if tops:
        return [row(spot.gpu, [spot], top) for spot, top in tops.items() if spot in chosen]
    people = {person for spot in chosen.spots for person in tallies[spot].people}
    return [row(chosen.gpu, chosen.spots, Top(len(people), None, None))]


def _tops(view: View, targets: list[FoundBenchmark]) -> dict[tuple[str, str], dict[Spot, Top]]:
    """Return the leader and the number of entrants of each board, by source and benchmark id."""
    found: dict[tuple[str, str], dict[Spot, Top]] = defaultdict(dict)
    contests = [target for target in targets if view.scoring(target.source).has_boards]
    numbered = [target for target in contests if is_all_numbered(view, target.source)]
    sources = {(part, target.id): target.source for target in numbered for part in target.listed_partitions}
    for (part, board), top in boards.tops(view.store, {part for part, _ in sources}, view.upto).items():
        if source := sources.get((part, board.benchmark_id)):
            found[source, board.benchmark_id][Spot(source, *board)] = top
    for contest in contests_of(view, (target for target in contests if not is_all_numbered(view, target.source))):
        found[contest.spot[:2]][contest.spot] = boards.top_of(contest.rows)
    return found


def _fitting(view: View, terms: Sequence[str], source: str | None, where: Where) -> tuple[set[tuple[str, str]], Where]:
    """Return the source and id of each benchmark that fits a question to `find`, and the GPU that it names."""
    names = Names(view, source)
    question = understood_by(names, terms, where.gpu)
    gpus = question.values_of("gpu")
    gpu = gpus[0] if len(gpus) == 1 else None
    is_only_named = len(question.terms) == len(question.words) + bool(gpu)  # then it needs no results
    found = names.benchmarks_matching(question.words) if is_only_named else set()
    if not found:
        fits = search(names, question)
        found = {(s.source, s.benchmark_id) for fit in fits if fit.match != "nearest" for s in fit.group.sets}
        if not found:
            why = "Only other sizes were measured." if fits else obstacles(names, question)[0].text
            raise NotFound(f"no benchmark fits. {why} For the closest, see {hint(shlex.join(['find', *terms]))}")
    return found, Where(gpu, where.stack)


def _describe_leaders(view: View, rows: list[BenchmarkRow]) -> None:
    for led in grouped((row for row in rows if row["leader"]), lambda row: row["source"]):
        keys = [row["leader"] or "" for row in led]
        authors, doubtful = authors_of(view, keys), doubtful_among(view, led[0]["source"], keys)
        for row, key in zip(led, keys, strict=True):
            row["author"], row["doubts"] = authors.get(key), doubtful[key].doubts if key in doubtful else []


def rows_of(view: View, targets: list[FoundBenchmark], where: Where) -> list[list[BenchmarkRow]]:
    """Return each benchmark's rows."""
    partitions = {part for target in targets for part in target.partitions}
    stored, tops = active_counts.of_partitions(view.store, partitions, view.upto), _tops(view, targets)
    found = []
    for target in targets:
        own = [count for part in target.partitions for count in stored[part, target.id]]
        found.append(_overview(view, target, where, tops[target.source, target.id], own))
    _describe_leaders(view, [row for rows in found for row in rows])
    return found


def list_of_rows(view: View, targets: list[FoundBenchmark], rows: list[BenchmarkRow]) -> Benchmarks:
    """Make the answer from these benchmarks' rows, adding the stacks left out and when the data was read."""
    partitions = {part for target in targets for part in target.partitions}
    others = sorted({stack for row in rows for stack in row["other_stacks"]}, key=version_order, reverse=True)
    return {"rows": rows, "other_stacks": others, **view.provenance({target.source for target in targets}, partitions)}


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
    rows = [row for own in rows_of(view, targets, where) for row in own]
    if targets and not rows:
        raise NotFound("no benchmark has that GPU and stack: leave out --gpu and --stack to see what there is")
    if terms:
        targets = [target for target in targets if any(row["source"] == target.source for row in rows)]
    return list_of_rows(view, targets, rows)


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
            amount(scoring.ranks_in(row["unit"], None), row["score"]),
            with_doubts(name_of(row["author"]), row["doubts"]) if row["leader"] else "",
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
    by_source = {rows[0]["source"]: rows for rows in grouped(answer["rows"], lambda row: row["source"])}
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
