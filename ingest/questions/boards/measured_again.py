"""`ingest history` for a source that is no contest: what was measured again or lost, and how it changed."""

from collections.abc import Hashable, Iterator, Sequence
from statistics import geometric_mean
from typing import Literal, TypedDict

from ingest.grouping import grouped
from ingest.questions.answers import BenchmarkName, Place, Provenance, name_of
from ingest.questions.boards.steps import Step, steps_in
from ingest.questions.caveats import pair_caveats
from ingest.questions.lookup import FoundBenchmark
from ingest.questions.view import View, author_of
from ingest.questions.where import Spot, Where
from store import active_counts, origins
from store.hints import hint
from store.versions import Version


class _Occasion(BenchmarkName):
    """What one run or git commit did to one implementation's results, on one benchmark, GPU and metric."""

    run: int
    at: str
    """The date of their git commit or other imported read, or else of the run."""
    revision: str | None
    """The git commit that they came from, if it is known."""
    first_revision: str | None
    """If earlier commits changed them too, but were held, the first of those."""
    gpu: str | None
    implementation: str
    metric: str | None
    higher_wins: bool
    results: int
    """How many were measured again."""
    lost: int
    """How many had a value, and now fail or are gone."""
    others: float | None
    """The same as `ratio`, for all other implementations."""


class ModeRatio(TypedDict):
    """One mode's part of a row of `history`."""

    results: int
    ratio: float


class MeasuredAgain(_Occasion):
    """The results of one implementation that one run measured again, on one benchmark, GPU and metric."""

    ratio: float
    """The geometric mean of new value over old."""
    modes: dict[str, ModeRatio]
    """The results that have a mode, by mode."""
    worst: str
    """The key of the result that fared worst."""
    worst_ratio: float
    observed_at: str
    """When the newest of them was measured."""


class ModeChange(_Occasion):
    """The same as `MeasuredAgain`, for one mode. If results were only lost, the figures are None."""

    mode: str | None
    ratio: float | None
    worst: str
    """The key of the result that fared worst, or else of one that was lost."""
    worst_ratio: float | None
    observed_at: str | None


class MeasurementHistory(Place, Provenance):
    """What `history` prints for a source that is no contest, or for one of its benchmarks. Lists are oldest first."""

    kind: Literal["measurements"]
    source: str
    benchmark: str | None
    rows: list[MeasuredAgain]
    by_mode: list[ModeChange]
    """The rows split by mode, together with the losses that have no row."""
    lost: int
    incomparable: int
    """How many more results were measured again, but on another problem or with a value of 0."""
    held: int
    """How many changes await review."""
    held_by_mode: list[ModeChange]
    """What approving them would add to `by_mode`."""


def worsening(ratio: float, *, higher_wins: bool) -> float:
    """Convert a ratio of new over old to one that is above 1 if the result got worse."""
    return 1 / ratio if higher_wins else ratio


def _implementation(step: Step) -> str:
    return step.subject.facts["implementation"] or name_of(author_of(step.subject.record))


def _mode(step: Step) -> str | None:
    return step.subject.facts["mode"]


def _occasion_key(step: Step) -> Hashable:
    record, when = step.subject.record, step.when
    measured = step.subject.facts["metric"], record.unit, record.higher_wins
    return when.run, when.origin.revision, step.repeat, record.benchmark_id, record.gpu, measured


def _timed(steps: list[Step]) -> list[Step]:
    return [step for step in steps if not step.is_loss]


def _mean(steps: list[Step]) -> float:
    return geometric_mean(step.ratio for step in steps)


def _by_implementation(view: View, together: list[Step]) -> Iterator[tuple[_Occasion, list[Step], Step]]:
    """Split steps by implementation. Yield each one's description, its new timings, and the step that fared worst."""
    groups = sorted(grouped(together, _implementation), key=lambda own: _implementation(own[0]))
    for own in groups:
        subject, when, timed = own[0].subject, own[0].when, _timed(own)
        others = [step for theirs in groups if theirs is not own for step in _timed(theirs)]
        higher_wins = view.scoring(subject.source).measure_of(subject.record).higher_wins
        first = min((step.when.first for step in timed), key=lambda origin: origin.read, default=when.origin)
        occasion: _Occasion = {
            "run": when.run,
            "at": when.at,
            "revision": when.origin.revision,
            "first_revision": None if first.revision == when.origin.revision else first.revision,
            "source": subject.source,
            "benchmark": subject.record.benchmark,
            "benchmark_id": subject.record.benchmark_id,
            "gpu": subject.record.gpu or None,
            "implementation": _implementation(own[0]),
            "metric": subject.facts["metric"],
            "higher_wins": higher_wins,
            "results": len(timed),
            "lost": len(own) - len(timed),
            "others": _mean(others) if others else None,
        }
        yield occasion, timed, max(timed, key=lambda s: worsening(s.ratio, higher_wins=higher_wins), default=own[0])


def _newest(timed: list[Step]) -> str:
    return max(step.new.record.observed_at for step in timed)


def _in_order(row: MeasuredAgain | ModeChange) -> tuple[int, str, str, str, str]:
    return row["run"], row["at"], row["benchmark"], row["gpu"] or "", row["metric"] or ""


def _rows(view: View, steps: list[Step]) -> list[MeasuredAgain]:
    rows: list[MeasuredAgain] = [
        {
            **occasion,
            "ratio": _mean(timed),
            "modes": {
                mode: {"results": len(own), "ratio": _mean(own)}
                for own in grouped(timed, _mode)
                if (mode := _mode(own[0]))
            },
            "worst": worst.new.record.key,
            "worst_ratio": worst.ratio,
            "observed_at": _newest(timed),
        }
        for together in grouped(steps, _occasion_key)
        for occasion, timed, worst in _by_implementation(view, together)
        if timed
    ]
    return sorted(rows, key=_in_order)


def _by_mode(view: View, steps: list[Step]) -> list[ModeChange]:
    lines: list[ModeChange] = [
        {
            **occasion,
            "mode": _mode(worst),
            "ratio": _mean(timed) if timed else None,
            "worst": worst.new.record.key,
            "worst_ratio": worst.ratio if timed else None,
            "observed_at": _newest(timed) if timed else None,
        }
        for together in grouped(steps, lambda step: (_occasion_key(step), _mode(step)))
        for occasion, timed, worst in _by_implementation(view, together)
    ]
    return sorted(lines, key=lambda line: (_in_order(line), line["implementation"], line["mode"] or ""))


def _spots(view: View, source: str, partitions: frozenset[int]) -> set[Spot]:
    counts = active_counts.of_partitions(view.store, partitions, view.upto)
    return {Spot(source, id_, each.gpu, each.stack) for (_, id_), own in counts.items() for each in own}


def _spot(version: Version) -> Spot:
    return Spot(version.source, version.record.benchmark_id, version.record.gpu, version.record.stack)


def merged_steps_warning(view: View, partitions: frozenset[int]) -> list[str]:
    """Return a warning if an import has merged steps of these partitions' history into one run."""
    if not origins.has_steps_to_rebuild(view.store, partitions, view.upto):
        return []
    rebuild = hint("rebuild --into NEW")
    return [f"Older history was imported as one run, so its steps are not shown. {rebuild} would give them."]


def measurement_history(
    view: View, source: str, targets: Sequence[FoundBenchmark], benchmark: str | None, where: Where
) -> MeasurementHistory:
    """List each time that these benchmarks' results were measured again, on every stack unless one is asked for."""
    partitions = frozenset(part for target in targets for part in target.partitions)
    ids = {target.id for target in targets}
    steps, held = view.cached(steps_in)(source, partitions)
    spots = view.cached(_spots)(source, partitions) | {_spot(step.subject) for step in steps}
    spots = {spot for spot in spots if spot.benchmark_id in ids}
    chosen = where.choose(view, spots, benchmark or source, every_card=benchmark is None, every_stack=True)

    def is_asked_for(version: Version) -> bool:
        return _spot(version) in chosen and where.admits(version)

    steps = sorted((step for step in steps if is_asked_for(step.subject)), key=lambda step: step.repeat)
    applied = [step for step in steps if not step.when.is_held]
    comparable = [step for step in applied if step.is_comparable]
    provenance = view.provenance([source], partitions, (step.subject.record for step in applied))
    provenance["warnings"] += view.cached(merged_steps_warning)(partitions)
    provenance["warnings"] += pair_caveats(view, ((step.old, step.new) for step in comparable if not step.is_loss))
    return {
        "kind": "measurements",
        "source": source,
        "benchmark": benchmark,
        **chosen.as_json(),
        "rows": _rows(view, comparable),
        "by_mode": _by_mode(view, comparable),
        "lost": sum(step.is_loss for step in applied),
        "incomparable": len(applied) - len(comparable),
        "held": sum(map(is_asked_for, held)),
        "held_by_mode": _by_mode(view, [step for step in steps if step.when.is_held and step.is_comparable]),
        **provenance,
    }
