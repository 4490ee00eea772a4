"""`ingest history` for a source that is no contest: what was measured again, and how it changed."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import geometric_mean
from typing import Literal

from ingest.grouping import grouped
from ingest.questions.answers import BenchmarkName, Place, Provenance, closing_lines, name_of, title
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.view import View, author_of
from ingest.questions.where import Spot, Where
from ingest.render.blocks import Block, Paragraph, table
from ingest.render.words import count, joined
from store import active_counts, reads, remeasurements
from store.hints import hint
from store.remeasurements import Remeasurement

_MOST_LINES = 40


class MeasuredAgain(BenchmarkName):
    """The results of one implementation that one run measured again, on one benchmark, GPU and metric."""

    run: int
    at: str
    revision: str | None
    """The git commit that they came from, if it is known."""
    gpu: str | None
    implementation: str
    metric: str | None
    higher_wins: bool
    results: int
    ratio: float
    """The geometric mean of new value over old."""
    worst: str
    """The key of the result that fared worst."""
    worst_ratio: float
    others: float | None
    """`ratio` for all other implementations in the same run, on the same benchmark, GPU and metric."""
    observed_at: str
    """When the newest of them was measured."""


class MeasurementHistory(Place, Provenance):
    """What `history` prints for a source that is no contest, or for one of its benchmarks. Rows are oldest first."""

    kind: Literal["measurements"]
    source: str
    benchmark: str | None
    rows: list[MeasuredAgain]
    incomparable: int
    """How many more results were measured again, but under another comparison key or with a value of 0."""


def _is_comparable(again: Remeasurement) -> bool:
    old, new = again.old.record, again.new.record
    return old.comparison_key == new.comparison_key and (old.value or 0) > 0 and (new.value or 0) > 0


def _ratio(again: Remeasurement) -> float:
    return (again.new.record.value or 0) / (again.old.record.value or 1)


def _worsening(ratio: float, *, higher_wins: bool) -> float:
    """Convert a ratio of new over old to one that is above 1 if the result got worse."""
    return 1 / ratio if higher_wins else ratio


def _rows_of_run(view: View, together: list[Remeasurement], revision: str | None) -> Iterable[MeasuredAgain]:
    """Yield a row for each implementation among the results of one run, benchmark, GPU and metric."""

    def name_in(again: Remeasurement) -> str:
        return again.new.facts["implementation"] or name_of(author_of(again.new.record))

    by_name = {name_in(own[0]): own for own in grouped(together, name_in)}
    first = together[0].new
    higher_wins = view.scoring(first.source).measure_of(first.record).higher_wins
    for name, own in sorted(by_name.items()):
        others = [_ratio(again) for other, theirs in by_name.items() if other != name for again in theirs]
        worst = max(own, key=lambda again: _worsening(_ratio(again), higher_wins=higher_wins))
        yield {
            "run": own[0].run,
            "at": own[0].at,
            "revision": revision,
            "source": first.source,
            "benchmark": first.record.benchmark,
            "benchmark_id": first.record.benchmark_id,
            "gpu": first.record.gpu or None,
            "implementation": name,
            "metric": first.facts["metric"],
            "higher_wins": higher_wins,
            "results": len(own),
            "ratio": geometric_mean(map(_ratio, own)),
            "worst": worst.new.record.key,
            "worst_ratio": _ratio(worst),
            "others": geometric_mean(others) if others else None,
            "observed_at": max(again.new.record.observed_at for again in own),
        }


def _revision(view: View, partition: int, reply_set: int, commit: int) -> str | None:
    return reads.revision_of(view.store, partition, reply_set, commit)


def _of_partitions(
    view: View, source: str, partitions: frozenset[int]
) -> tuple[list[Remeasurement], dict[tuple[int, str], list[active_counts.Count]]]:
    found = remeasurements.in_partitions(view.store, partitions, view.upto, view.adapter(source).series)
    return found, active_counts.of_partitions(view.store, partitions, view.upto)


def measurement_history(
    view: View, source: str, targets: Sequence[FoundBenchmark], benchmark: str | None, where: Where
) -> MeasurementHistory:
    """List each time that these benchmarks' results were measured again, on every stack unless one is asked for."""
    partitions, ids = {part for target in targets for part in target.partitions}, {target.id for target in targets}
    found, counts = view.cached(_of_partitions)(source, frozenset(partitions))
    found = [again for again in found if again.new.record.benchmark_id in ids]

    def spot(again: Remeasurement) -> Spot:
        record = again.new.record
        return Spot(source, record.benchmark_id, record.gpu, record.stack)

    spots = {Spot(source, id_, each.gpu, each.stack) for (_, id_), own in counts.items() if id_ in ids for each in own}
    spots.update(map(spot, found))
    chosen = where.choose(view, spots, benchmark or source, every_card=benchmark is None, every_stack=True)
    found = [again for again in found if spot(again) in chosen and where.admits(again.new)]
    groups = defaultdict(list)
    for again in filter(_is_comparable, found):
        new, record = again.new, again.new.record
        revision = view.cached(_revision)(new.partition_id, new.reply_set_id, new.commit_id or 0)
        measured = (new.facts["metric"], record.unit, record.higher_wins)
        groups[revision, again.run, record.benchmark_id, record.gpu, measured].append(again)
    rows = [row for (revision, *_), together in groups.items() for row in _rows_of_run(view, together, revision)]
    return {
        "kind": "measurements",
        "source": source,
        "benchmark": benchmark,
        **chosen.as_json(),
        "rows": sorted(rows, key=lambda row: (row["run"], row["benchmark"], row["gpu"] or "", row["metric"] or "")),
        "incomparable": len(found) - sum(row["results"] for row in rows),
        **view.provenance([source], partitions, (again.new.record for again in found)),
    }


def change_in_words(ratio: float | None) -> str:
    return "" if ratio is None else f"{ratio - 1:+z,.1%}"


def verdict_of(row: MeasuredAgain) -> str:
    if round(row["ratio"], 3) == 1:
        return ""
    is_worse = _worsening(row["ratio"], higher_wins=row["higher_wins"]) > 1
    if row["metric"] in ("latency", "throughput"):
        return "slower" if is_worse else "faster"
    return "worse" if is_worse else "better"


def _changes(rows: list[MeasuredAgain], *, name_benchmarks: bool) -> Block:
    lines = [
        [
            row["implementation"],
            row["gpu"] or "",
            (row["metric"] or "").replace("_", " "),
            f"{row['results']:,}",
            change_in_words(row["ratio"]),
            verdict_of(row),
            change_in_words(row["others"]),
            change_in_words(row["worst_ratio"]) if row["results"] > 1 else "",
            row["observed_at"][:10],
            str(row["run"]),
            (row["revision"] or "")[:10],
            row["benchmark"] if name_benchmarks else row["worst"],
        ]
        for row in rows
    ]
    last = "Benchmark" if name_benchmarks else "Worst result"  # either can be long
    what = ["Implementation", "GPU", "Metric", ">Results"]
    return table([*what, ">Change", "", ">Others", ">Worst", "Measured", ">Run", "Commit", last], lines)


def measurement_report(answer: MeasurementHistory) -> list[Block]:
    rows, source, is_whole_source = answer["rows"], answer["source"], answer["benchmark"] is None
    blocks: list[Block] = [title(answer, f"Results of {answer['benchmark'] or source} that were measured again")]
    shown = rows
    if is_whole_source:
        shown = sorted(rows, key=lambda row: -_worsening(row["ratio"], higher_wins=row["higher_wins"]))[:_MOST_LINES]
    if rows:
        blocks.append(_changes(shown, name_benchmarks=is_whole_source))
        explained = joined(
            "The worst come first." if is_whole_source else None,
            "Change is the geometric mean of new value over old.",
            any(row["others"] for row in shown)
            and "Others is the other implementations' change: if all moved alike, suspect the machine or the test.",
            by=" ",
        )
        blocks.append(Paragraph(explained, "quiet"))
    else:
        blocks.append(Paragraph("None that can be compared." if answer["incomparable"] else "None, in what was read."))
    if answer["incomparable"]:
        blocks.append(
            Paragraph(
                f"Left out: {count(answer['incomparable'], 'result')} measured again on another problem, GPU or "
                "software, or with a value of 0."
            )
        )
    if len(shown) < len(rows):
        more = count(len(rows) - len(shown), "more line")
        blocks.append(Paragraph(f"{more} fared no worse than these; --format csv has them all.", "hint"))
    if is_whole_source and rows:
        one = shlex.join(["history", shown[0]["benchmark_id"], "--source", source])
        blocks.append(Paragraph(f"{hint(one)} has one benchmark's, with the key of each worst result.", "hint"))
    return [*blocks, *closing_lines(answer)]
