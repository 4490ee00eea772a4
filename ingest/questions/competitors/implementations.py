"""`ingest compare` for two implementations: their best results, paired by benchmark and comparison key."""

import shlex
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import geometric_mean
from typing import Literal, NamedTuple

from ingest.errors import NotFound, UsageError, ambiguous, suggestion
from ingest.grouping import grouped
from ingest.names import as_meant, in_natural_order
from ingest.questions.answers import BenchmarkName, Place, Provenance, title
from ingest.questions.boards.advantage import times_better
from ingest.questions.caveats import pair_caveats
from ingest.questions.copies import original_of
from ingest.questions.doubts import Doubted, doubts_in_words
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.results import Result, pick_best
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
    unpaired: int
    """How many more groups only one of them has a result in."""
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
    unpaired: int
    """How many groups only one of them has a result in, including those that belong to no row."""
    without_ratio: int
    """How many pairs are in no ratio, since one of their values is zero or less."""
    doubtful: list[Doubted]
    """The better results that were passed over for their doubts."""
    doubtful_used: list[Doubted]
    """The doubtful results that are in a ratio, since their implementation has no other in that group."""
    only_a: int
    only_b: int
    measured_with: list[str]
    """The implementations that share a comparison key with `a`, those that share the most first."""


def _known_implementations(view: View, source: str | None) -> list[str]:
    return facts.implementations(view.store, source)


class _Named(NamedTuple):
    """An implementation, of one source if it was typed as `SOURCE:NAME`."""

    name: str
    source: str | None = None

    def __str__(self) -> str:
        return joined(self.source, self.name, by=":")


def _as_typed(view: View, text: str, source: str | None) -> _Named:
    """Split `SOURCE:NAME`, unless an implementation has all of that as its name."""
    prefix, colon, name = as_meant(text).partition(":")
    if not colon or prefix not in view.sources or text in view.cached(_known_implementations)(source):
        return _Named(text)
    if source not in (None, prefix):
        raise UsageError(f"{text} is not of --source {source}: leave out one of the two")
    return _Named(name, prefix)


def matching_implementations(view: View, text: str, source: str | None, *, exact: bool = False) -> list[str]:
    """Return the implementations that have this name, in any letter case, or else have it as a part of theirs."""
    typed = _as_typed(view, text, source)
    text, source = typed.name, typed.source or source
    known, lowered = view.cached(_known_implementations)(source), as_meant(text).lower()
    found = [name for name in known if name == text] or [name for name in known if name.lower() == lowered]
    return found if found or exact or not lowered else [name for name in known if lowered in name.lower()]


def _find(view: View, text: str, source: str | None) -> _Named:
    found, typed = matching_implementations(view, text, source), _as_typed(view, text, source)
    source = typed.source or source
    if len(found) > 1:
        raise ambiguous(text, found)
    if not found:
        known = view.cached(_known_implementations)(source)
        remedy = f"choose from {', '.join(known)}" if known else f"{source or 'this store'} names none"
        if len(known) > 20:
            remedy = f"{hint('board BENCHMARK')} names those of a benchmark"
        raise NotFound(f"there is no implementation {text!r}: {suggestion(typed.name, known, remedy)}")
    return typed._replace(name=found[0])


class _Case(NamedTuple):
    """A group, with each implementation's best result in it. At least one of them has a result."""

    benchmark: FoundBenchmark
    facts: Measured
    a: Result | None
    b: Result | None
    passed_over: list[Result]

    @property
    def results(self) -> list[Result]:
        return [result for result in (self.a, self.b) if result]

    @property
    def is_pair(self) -> bool:
        return len(self.results) == 2

    @property
    def ratio(self) -> float | None:
        a, b = (result.record.value or 0 if result else 0 for result in (self.a, self.b))
        return times_better(a, b, higher_wins=self.facts.higher_wins)

    @property
    def spot(self) -> Spot:
        return Spot(self.benchmark.source, self.benchmark.id, self.facts.gpu, self.results[0].record.stack)


def _results_of(view: View, group: Candidates, ranked: list[Result], named: _Named) -> Iterator[Result]:
    """Yield an implementation's results in a group. A source also has the originals that stand for its copies."""
    sets = [each for each in group.sets if each.facts["implementation"] == named.name]
    own = {each.id for each in sets if named.source in (None, each.source)}
    keys = facts.values_in(view.store, list(own), view.upto) if named.source in view.repeaters else ()
    originals = {original_of(view, key, group.group.comparison_key) for key in keys}
    return (result for result in ranked if result.version.fact_set_id in own or result.key in originals)


def _cases(view: View, groups: list[Candidates], a: _Named, b: _Named) -> Iterator[_Case]:
    """Yield each group in which either implementation has a result, unless that is one and the same."""
    for group in groups:
        if any(each.facts["implementation"] in (a.name, b.name) for each in group.sets):
            ranked = list(group.best_first())
            one, other = (pick_best(_results_of(view, group, ranked, named)) for named in (a, b))
            if one.best is not other.best:
                yield _Case(group.benchmark, group.sets[0], one.best, other.best, one.passed_over + other.passed_over)


def _rows(cases: list[_Case]) -> Iterator[ComparedSweep]:
    sweeps = defaultdict(list)
    for case in cases:
        shared = case.facts
        place = (shared.gpu, shared.facts["metric"] or "", shared.facts["mode"] or "")
        sweeps[shared.source, in_natural_order(case.benchmark.name), shared.benchmark_id, place].append(case)
    for (_, _, _, (gpu, metric, mode)), own in sorted(sweeps.items()):
        if ratios := [ratio for case in own if (ratio := case.ratio)]:
            yield {
                **own[0].benchmark.as_json(),
                "gpu": gpu or None,
                "metric": metric or None,
                "mode": mode or None,
                "pairs": len(ratios),
                "unpaired": sum(not case.is_pair for case in own),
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
    if a.name == b.name and not (a.source and b.source):
        raise UsageError(f"{a.name} alone covers every source's: write both as SOURCE:NAME")
    groups = Names(view, source).groups([])
    cases, place = list(_cases(view, groups, a, b)), Place(gpu=where.gpu, stack=where.stack)
    if any(case.is_pair for case in cases):
        spots, subject = {case.spot for case in cases}, f"the comparison of {a} with {b}"
        chosen = where.choose(view, spots, subject, every_card=True, every_stack=True)
        cases, place = [case for case in cases if case.spot in chosen], chosen.as_json()
    groups = [group for group in groups if any(each.facts["implementation"] == a.name for each in group.sets)]
    rivals = Counter(name for group in groups for name in {each.facts["implementation"] for each in group.sets})
    pairs = [case for case in cases if case.is_pair]
    used = [result for pair in pairs for result in pair.results]
    targets = [pair.benchmark for pair in pairs] or [group.benchmark for group in groups]
    sources = {*(target.source for target in targets), *(result.source for result in used)}
    partitions = (part for target in targets for part in target.partitions)
    provenance = view.provenance(sources, partitions, (result.record for result in used))
    provenance["warnings"] += pair_caveats(view, ([result.version for result in pair.results] for pair in pairs))
    return {
        "kind": "implementations",
        "a": str(a),
        "b": str(b),
        **place,
        "rows": list(_rows(cases)),
        "unpaired": len(cases) - len(pairs),
        "without_ratio": sum(pair.ratio is None for pair in pairs),
        "doubtful": [result.as_doubted() for pair in pairs for result in pair.passed_over],
        "doubtful_used": [result.as_doubted() for result in used if result.doubts],
        "only_a": sum(case.b is None for case in cases),
        "only_b": sum(case.a is None for case in cases),
        "measured_with": sorted(rivals.keys() - {a.name, None}, key=lambda name: (-rivals[name], name)),
        **provenance,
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


def _unpaired_in_words(answer: ImplementationsCompared) -> str:
    sides = (answer["a"], answer["only_a"]), (answer["b"], answer["only_b"])
    whose = joined(*(f"{count(cases, 'case')} that only {name} has" for name, cases in sides if cases), by=", and ")
    return f"The ratios leave out {whose}. The other may have failed there, or may not have been run."


def _doubt_lines(answer: ImplementationsCompared) -> Iterator[Block]:
    for what, results in (("Passed over", answer["doubtful"]), ("The ratios include", answer["doubtful_used"])):
        for alike in grouped(results, lambda each: doubts_in_words(each["doubts"])):
            where = some(list(dict.fromkeys(each["benchmark"] for each in alike)), 2)
            text = f"{what} {count(len(alike), 'result')} on {where} ({doubts_in_words(alike[0]['doubts'])})."
            yield Paragraph(text, "warning")


def implementations_report(answer: ImplementationsCompared) -> list[Block]:
    a, b, rows = answer["a"], answer["b"], answer["rows"]
    blocks: list[Block] = [title(answer, f"{a} against {b}")]
    if left_out := answer["without_ratio"]:
        why = f"No ratio can be given for {count(left_out, 'shared case')} with a value of zero or less."
        blocks.append(Paragraph(f"{why} {hint('board BENCHMARK')} has the values."))
        if not rows:
            return blocks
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
            f"{row['unpaired']:,}" if row["unpaired"] else "",
            _times(row["ratio"]),
            f"{_times(row['lowest'])} to {_times(row['highest'])}" if row["pairs"] > 1 else "",
        ]
        for row in rising
    ]
    if len(lines) > _MOST_LINES:
        gap = [f"… {count(len(lines) - _MOST_LINES + 10, 'more line')}", *[""] * (len(lines[0]) - 1)]
        lines = [*lines[: _MOST_LINES - 20], gap, *lines[-10:]]
    blocks.append(Paragraph(f"A ratio is how many times better {a} is, as a geometric mean. Below 1, {b} is better."))
    if len({(row["gpu"], row["metric"]) for row in rows}) < len(rows):
        blocks.append(_overall(rows, a))
    blocks.append(table(["Benchmark", "GPU", "Measured", ">Shapes", ">Unpaired", ">Ratio", "Range"], lines))
    if answer["unpaired"]:
        blocks.append(Paragraph(_unpaired_in_words(answer)))
    blocks += _doubt_lines(answer)
    shapes = hint(shlex.join(["board", rising[0]["benchmark_id"], "--source", rising[0]["source"]]))
    advice = f"The worst for {a} come first. {shapes} has each shape."
    if len(lines) < len(rows):
        advice += " --format csv has every line."
    return [*blocks, Paragraph(advice, "hint")]
