"""`ingest compare` for two implementations: their best results, paired by benchmark and comparison key."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Literal, NamedTuple

from ingest.errors import NotFound, UsageError, ambiguous, suggestion
from ingest.names import as_meant, in_natural_order
from ingest.questions.answers import BenchmarkName, Place, Provenance, title
from ingest.questions.boards.sweep import times_better
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.results import Result
from ingest.questions.search.groups import Candidates, Names
from ingest.questions.view import View
from ingest.questions.where import Spot, Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import count, joined, some
from store import facts
from store.facts import Measured
from store.hints import hint

_MOST_LINES = 50


class ComparedSweep(BenchmarkName):
    """Two implementations on one benchmark, GPU, metric and mode."""

    gpu: str | None
    metric: str | None
    mode: str | None
    pairs: int
    """How many groups both have a result in."""
    ratio: float
    """How many times better `a` is, as a geometric mean over the pairs."""
    lowest: float
    highest: float


class ImplementationsCompared(Place, Provenance):
    """What `compare` prints for two implementations."""

    kind: Literal["implementations"]
    a: str
    b: str
    rows: list[ComparedSweep]
    measured_with: list[str]
    """The implementations that share a comparison key with `a`, those that share the most first."""


def _known_implementations(view: View, source: str | None) -> list[str]:
    return facts.implementations(view.store, source)


def matching_implementations(view: View, text: str, source: str | None, *, exact: bool = False) -> list[str]:
    """Return the implementations that have this name, in any letter case, or else have it as a part of theirs."""
    known, lowered = view.cached(_known_implementations)(source), as_meant(text).lower()
    found = [name for name in known if name == text] or [name for name in known if name.lower() == lowered]
    return found if found or exact or not lowered else [name for name in known if lowered in name.lower()]


def _find(view: View, text: str, source: str | None) -> str:
    found = matching_implementations(view, text, source)
    if len(found) > 1:
        raise ambiguous(text, found)
    if not found:
        known = view.cached(_known_implementations)(source)
        remedy = f"choose from {', '.join(known)}" if known else f"{source or 'this store'} names none"
        if len(known) > 20:
            remedy = f"{hint('board BENCHMARK')} names those of a benchmark"
        raise NotFound(f"there is no implementation {text!r}: {suggestion(text, known, remedy)}")
    return found[0]


class _Pair(NamedTuple):
    benchmark: FoundBenchmark
    facts: Measured
    a: Result
    b: Result

    @property
    def spot(self) -> Spot:
        return Spot(self.benchmark.source, self.benchmark.id, self.facts.gpu, self.a.record.stack)


def _pairs(groups: list[Candidates], a: str, b: str) -> Iterator[_Pair]:
    """Yield the best results of both implementations in each group that has both."""
    for group in groups:
        named = {each.id: each.facts["implementation"] for each in group.sets}
        if {a, b} <= set(named.values()):
            best = {named[result.version.fact_set_id or 0]: result for result in reversed(list(group.best_first()))}
            if a in best and b in best:
                yield _Pair(group.benchmark, group.sets[0], best[a], best[b])


def _rows(pairs: list[_Pair]) -> Iterator[ComparedSweep]:
    sweeps = defaultdict(list)
    for pair in pairs:
        shared = pair.facts
        if ratio := times_better(pair.a.record.value or 0, pair.b.record.value or 0, higher_wins=shared.higher_wins):
            place = (shared.gpu, shared.facts["metric"] or "", shared.facts["mode"] or "")
            sweep = (shared.source, in_natural_order(pair.benchmark.name), shared.benchmark_id, place)
            sweeps[sweep].append((pair, ratio))
    for (_, _, _, (gpu, metric, mode)), own in sorted(sweeps.items()):
        ratios = [ratio for _, ratio in own]
        yield {
            **own[0][0].benchmark.as_json(),
            "gpu": gpu or None,
            "metric": metric or None,
            "mode": mode or None,
            "pairs": len(ratios),
            "ratio": geometric_mean(ratios),
            "lowest": min(ratios),
            "highest": max(ratios),
        }


def compare_implementations(
    view: View, first: str, second: str, where: Where, source: str | None
) -> ImplementationsCompared:
    """Compare two implementations wherever both were measured, on every stack unless one is asked for."""
    a, b = _find(view, first, source), _find(view, second, source)
    if a == b:
        raise UsageError(f"{first} and {second} are both the implementation {a}: name two")
    groups = Names(view, source).groups([])
    groups = [group for group in groups if any(each.facts["implementation"] == a for each in group.sets)]
    pairs, place = list(_pairs(groups, a, b)), Place(gpu=where.gpu, stack=where.stack)
    if pairs:
        spots, subject = {pair.spot for pair in pairs}, f"the comparison of {a} with {b}"
        chosen = where.choose(view, spots, subject, every_card=True, every_stack=True)
        pairs, place = [pair for pair in pairs if pair.spot in chosen], chosen.as_json()
    rivals = Counter(name for group in groups for name in {each.facts["implementation"] for each in group.sets})
    used = [version for pair in pairs for version in (pair.a, pair.b)]
    targets = [pair.benchmark for pair in pairs] or [group.benchmark for group in groups]
    sources = {*(target.source for target in targets), *(version.source for version in used)}
    partitions = (part for target in targets for part in target.partitions)
    return {
        "kind": "implementations",
        "a": a,
        "b": b,
        **place,
        "rows": list(_rows(pairs)),
        "measured_with": sorted(rivals.keys() - {a, None}, key=lambda name: (-rivals[name], name)),
        **view.provenance(sources, partitions, (version.record for version in used)),
    }


def _times(ratio: float) -> str:
    return f"{ratio:,.2f}×" if ratio >= 0.1 else f"{ratio:.2g}×"


def _what(row: ComparedSweep) -> str:
    return joined(row["mode"], (row["metric"] or "").replace("_", " "), by=" ")


def _overall(rows: Sequence[ComparedSweep], a: str) -> Block:
    """Sum up the rows for each GPU and metric. Each row counts once, however many shapes it has."""
    ratios = defaultdict(list)
    for row in rows:
        ratios[(row["metric"] or "").replace("_", " "), row["gpu"] or ""].append(row["ratio"])
    lines = [
        [gpu, metric, _times(geometric_mean(own)), f"{sum(round(ratio, 2) > 1 for ratio in own):,} of {len(own):,}"]
        for (metric, gpu), own in sorted(ratios.items())
    ]
    return table(["GPU", "Metric", ">Mean ratio", f">{a} is ahead in"], lines)


def implementations_report(answer: ImplementationsCompared) -> list[Block]:
    a, b, rows = answer["a"], answer["b"], answer["rows"]
    blocks: list[Block] = [title(answer, f"{a} against {b}")]
    if not rows:
        rivals = answer["measured_with"]
        instead = f"{a} was measured beside {some(rivals, 8) if rivals else 'no other implementation'}."
        return [*blocks, Paragraph(f"They have no results under the same comparison key. {instead}")]
    rising = sorted(rows, key=lambda row: row["ratio"])
    lines = [
        [
            row["benchmark"],
            row["gpu"] or "",
            _what(row),
            f"{row['pairs']:,}",
            _times(row["ratio"]),
            f"{_times(row['lowest'])} to {_times(row['highest'])}" if row["pairs"] > 1 else "",
        ]
        for row in rising
    ]
    if len(lines) > _MOST_LINES:
        gap = [f"… {count(len(lines) - _MOST_LINES + 10, 'more line')}", "", "", "", "", ""]
        lines = [*lines[: _MOST_LINES - 20], gap, *lines[-10:]]
    blocks.append(Paragraph(f"A ratio is how many times better {a} is, as a geometric mean. Below 1, {b} is better."))
    if len({(row["gpu"], row["metric"]) for row in rows}) < len(rows):
        blocks.append(_overall(rows, a))
    blocks.append(table(["Benchmark", "GPU", "Measured", ">Shapes", ">Ratio", "Range"], lines))
    shapes = hint(shlex.join(["board", rising[0]["benchmark_id"], "--source", rising[0]["source"]]))
    advice = f"The worst for {a} come first. {shapes} has each shape."
    if len(lines) < len(rows):
        advice += " --format csv has every line."
    return [*blocks, Paragraph(advice, "hint")]
