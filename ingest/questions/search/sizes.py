"""Matching groups with the sizes that a question asks for: exactly, as a case of a suite, or as the nearest."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from ingest.names import squashed
from ingest.questions.search import vocabulary
from ingest.questions.search.groups import Candidates
from ingest.questions.search.question import Question, Shape, Size
from ingest.questions.view import View
from manifests.facts import cases_of
from store import manifests
from store.facts import Measured

Match = Literal["exact", "suite", "nearest"]
Differences = dict[str, list[int]]
Axes = dict[str, int]
Case = tuple[Axes, list[int] | None]
"""A case's axes, and its first input's shape."""


class Fit(NamedTuple):
    match: Match
    group: Candidates
    differences: Differences


@lru_cache(4096)
def axes_named(asked: str, axes: tuple[str, ...]) -> list[str]:
    """Return those of a case's axes that a name can mean: its own, or else one with another of its usual names."""
    entry = vocabulary.of_kind("axis").get(squashed(asked))
    for names in ([asked], [f"{asked}_size", asked.removesuffix("_size")], *(entry[1:] if entry else ())):
        if found := [axis for name in names for axis in axes if squashed(axis) == squashed(name)]:
            return found
    return []


def _cases_of_suite(view: View, workload: str) -> list[Case]:
    spec = manifests.spec(view.store, workload)
    return cases_of(spec, manifests.spec(view.store, spec.get("operationSpecDigest", "")))


def _shared_case(measured: Measured) -> Case:
    return measured.facts["axes"] or {}, measured.facts["shape"]


def cases_in(view: View, measured: Measured) -> list[Case]:
    if (measured.facts["cases"] or 0) > 1:
        return view.cached(_cases_of_suite, 1024)(measured.workload)
    return [_shared_case(measured)]


def _without(sizes: list[int], asked: Size) -> bool:
    """Take a size that fits out of a list, and tell whether there was one."""
    found = next(filter(asked.fits, sizes), None)
    if found is not None:
        sizes.remove(found)
    return found is not None


def _named_axes(asked: Iterable[Size | Shape], axes: Axes) -> set[str]:
    """Return the axes that were asked for by name, which a bare number therefore doesn't mean."""
    names = (term.axis for term in asked if isinstance(term, Size) and term.axis)
    return {axis for name in names for axis in axes_named(name, tuple(axes))[:1]}


def unmet(asked: Sequence[Size | Shape], case: Case, *, loosely: bool = False) -> list[Size | Shape]:
    """Return the asked sizes that a case doesn't have. With `loosely`, a shape's sizes may be on any of its axes."""
    (axes, shape), found = case, list[Size | Shape]()
    named = _named_axes(asked, axes)
    free = [size for axis, size in axes.items() if axis not in named]
    free += [size for size in shape or () if size not in axes.values()]
    for term in asked:
        if isinstance(term, Shape):
            is_met = list(term.sizes) == shape or (
                loosely and all(_without(free, Size(None, n, n)) for n in term.sizes)
            )
        elif term.axis:
            is_met = any(term.fits(axes[axis]) for axis in axes_named(term.axis, tuple(axes)))
        else:
            is_met = _without(free, term)
        found += [] if is_met else [term]
    return found


def _difference(term: Size | Shape, case: Case, swept: str | None) -> Differences:
    """Return the one size in which a case differs from a term, or {} if it lacks that size or differs in more."""
    axes, shape = case
    if isinstance(term, Size):
        axis = next(iter(axes_named(term.axis, tuple(axes))), None) if term.axis else swept
        return {term.axis or axis: [term.value, axes[axis]]} if axis and axis in axes else {}
    if not shape or len(shape) != len(term.sizes):
        return {}
    pairs = {f"shape[{at}]": [*pair] for at, pair in enumerate(zip(term.sizes, shape, strict=True)) if len({*pair}) > 1}
    return pairs if len(pairs) == 1 else {}


def _series(view: View, group: Candidates) -> str:
    """Identify the groups that differ only in size. A catalog's benchmark continues the one of the same name."""
    same = ("gpu_model", "gpu_variant", "gpu_count", "dtypes", "metric", "mode")
    target = group.benchmark  # but a catalog's namesakes are different operations
    return repr([target.id if view.is_catalog(target.source) else target.name, *(group.facts[name] for name in same)])


def _swept_axis(series: Sequence[Candidates], asked: Sequence[Size | Shape]) -> str | None:
    """Return the only axis that varies in a series and was not asked for by name. A bare number must mean that."""
    every = [group.facts["axes"] or {} for group in series]
    named = _named_axes(asked, every[0])
    varying = [axis for axis in every[0] if axis not in named and len({axes.get(axis) for axes in every}) > 1]
    return varying[0] if len(varying) == 1 else None


def _nearest(series: Sequence[Candidates], asked: Sequence[Size | Shape]) -> Iterable[Fit]:
    """Yield the closest groups of a series on either side of the asked sizes."""
    sides: dict[tuple[str, bool], list[tuple[int, Fit]]] = defaultdict(list)
    swept = _swept_axis(series, asked)
    for group in series:
        case = _shared_case(group.sets[0])
        missed = unmet(asked, case)
        for name, (wanted, measured) in _difference(missed[0], case, swept).items() if len(missed) == 1 else ():
            if group.results:
                fit = Fit("nearest", group, {name: [wanted, measured]})
                sides[name, measured > wanted].append((abs(measured - wanted), fit))
    for side in sides.values():
        closest = min(distance for distance, _ in side)
        yield from (fit for distance, fit in side if distance == closest)


def _measured_at(
    view: View, groups: Iterable[Candidates], asked: Sequence[Size | Shape], *, loosely: bool
) -> list[Fit]:
    found = []
    for group in groups:
        if not unmet(asked, _shared_case(group.sets[0]), loosely=loosely):
            found.append(Fit("exact", group, {}))
        elif any(not unmet(asked, case, loosely=loosely) for case in cases_in(view, group.sets[0])):
            found.append(Fit("suite", group, {}))
    return [fit for fit in found if fit.group.results]


def sizes_of(question: Question) -> list[Size | Shape]:
    return [*question.of_type(Shape), *question.of_type(Size)]


def fitted(view: View, groups: Sequence[Candidates], question: Question) -> list[Fit]:
    """Match groups with the asked sizes. Each series that has no exact group gives its closest on either side."""
    asked = sizes_of(question)
    found = _measured_at(view, groups, asked, loosely=False)
    if not asked:
        return found
    if not found and question.of_type(Shape) and (loose := _measured_at(view, groups, asked, loosely=True)):
        return loose
    by_series = defaultdict(list)
    for group in groups:
        by_series[_series(view, group)].append(group)
    for fit in found:
        if fit.match == "exact":
            by_series.pop(_series(view, fit.group), None)
    suites = {id(fit.group) for fit in found}
    return found + [
        fit for series in by_series.values() for fit in _nearest(series, asked) if id(fit.group) not in suites
    ]
