"""`ingest find`: the best result of each group that fits some terms. It never ranks one group against another."""

import difflib
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, Literal, NamedTuple, TypedDict

from adapters.common.flags import UNDECLARED
from ingest.names import in_natural_order, missing_words, searchable, squashed
from ingest.questions.answers import Author, BenchmarkName, Place, Provenance
from ingest.questions.results import Result
from ingest.questions.search.groups import Candidates, Names
from ingest.questions.search.terms import Understood, axis_named, gpu_in_words, has_dtype, sizes_in_words, understand
from ingest.questions.view import View, author_of
from ingest.questions.where import Where, card_in, known_gpus
from ingest.render.words import axes as axes_in_words
from ingest.render.words import count, joined, some
from ingest.render.words import shape as shape_in_words
from manifests.canonical import Json
from manifests.facts import Facts, cases_of
from store import manifests
from store.facts import Measured
from store.hints import hint

Match = Literal["exact", "suite", "nearest"]
Differences = dict[str, list[int]]

_MATCHES: tuple[Match, ...] = ("exact", "suite", "nearest")


class FoundResult(TypedDict):
    """A result that `find` names."""

    key: str
    value: float
    unit: str
    higher_wins: bool
    observed_at: str
    author: Author
    flags: list[str]
    notable_flags: list[str]
    """Those of its flags that say something about the result itself, and not only where it was read."""
    facts: Facts


class FoundRow(BenchmarkName, Place):
    """The results of one benchmark under one comparison key, with the same settings."""

    match: Match
    """`exact` fits every term, `suite` has a case that does, and `nearest` differs in one size."""
    differences: Differences
    """The size that differs, as `[asked, measured]`. A size of the shape is named like `shape[0]`."""
    comparison_key: str
    setting: str | None
    """`settings` in words."""
    settings: dict[str, Any]
    """The case's sizes and options, where its source has more to say of them than its axes do."""
    results: int
    best: FoundResult
    next: FoundResult | None
    """The best result by another implementation or user."""


class Found(Provenance):
    """What `find` prints."""

    understood: Understood
    rows: list[FoundRow]
    total: int
    """The number of rows before `top` was applied."""
    hints: list[str]
    """Which term left nothing and what there is instead, or what else is worth asking for."""


class Fit(NamedTuple):
    match: Match
    group: Candidates
    differences: Differences


def _differences(asked: Understood, axes: dict[str, int] | None, shape: list[int] | None) -> Differences | None:
    """Return the asked sizes in which a case differs, or None if it lacks one of them."""
    pairs = {}
    for name, size in asked["axes"].items():
        if not axes or not (axis := axis_named(name, axes)):
            return None
        pairs[name] = [size, axes[axis]]
    if asked["shape"]:
        if not shape or len(shape) != len(asked["shape"]):
            return None
        pairs |= {f"shape[{at}]": [*pair] for at, pair in enumerate(zip(asked["shape"], shape, strict=True))}
    return {name: pair for name, pair in pairs.items() if pair[0] != pair[1]}


def _cases(view: View, workload: str) -> list[tuple[dict[str, int], list[int] | None]]:
    spec = manifests.spec(view.store, workload)
    return cases_of(spec, manifests.spec(view.store, spec.get("operationSpecDigest", "")))


def _cases_of(view: View, group: Candidates) -> list[tuple[dict[str, int], list[int] | None]]:
    if (group.facts["cases"] or 0) > 1:
        return view.cached(_cases, 256)(group.sets[0].workload)
    return [(group.facts["axes"] or {}, group.facts["shape"])]


def _series(view: View, group: Candidates) -> str:
    """Identify the groups that differ only in size. A catalog's benchmark continues the one of the same name."""
    same = ("gpu_model", "gpu_variant", "gpu_count", "dtypes", "metric", "mode")
    target = group.benchmark  # but a catalog's namesakes are different operations
    return repr([target.id if view.is_catalog(target.source) else target.name, *(group.facts[name] for name in same)])


def _fits(view: View, groups: Iterable[Candidates], asked: Understood) -> list[Fit]:
    """Match groups with the asked sizes. Each series that has no exact group gives its closest on either side."""
    found: list[Fit] = []
    sides: dict[tuple[str, str, bool], list[tuple[int, Fit]]] = defaultdict(list)
    for group in groups:
        differences = _differences(asked, group.facts["axes"], group.facts["shape"])
        if differences == {}:
            found.append(Fit("exact", group, {}))
        elif differences is None:
            if any(_differences(asked, *case) == {} for case in _cases_of(view, group)):
                found.append(Fit("suite", group, {}))
        elif len(differences) == 1 and group.results:
            ((name, (wanted, measured)),) = differences.items()
            side = (_series(view, group), name, measured > wanted)
            sides[side].append((abs(measured - wanted), Fit("nearest", group, differences)))
    found = [fit for fit in found if fit.group.results]
    answered = {_series(view, fit.group) for fit in found if fit.match == "exact"} if sides else set()
    for (series, _, _), candidates in sides.items():
        closest = min(distance for distance, _ in candidates)
        found += [fit for distance, fit in candidates if distance == closest and series not in answered]
    return found


def _unnumbered(name: str) -> str:
    """Drop the number that a benchmark's name may start with, such as `level1/36_`."""
    return re.sub(r"^(.*/)?[0-9]+_", "", name)


def _order(fit: Fit, words: Sequence[str]) -> tuple[object, ...]:
    """Sort by match, then with the closest names first: those that have the words, and least besides."""
    target, facts = fit.group.benchmark, fit.group.facts
    name = squashed(_unnumbered(target.name))
    closeness = (len(missing_words(words, name)), len(name) if words else 0)
    setting = [facts[each] for each in ("gpu_model", "gpu_variant", "gpu_count", "metric", "mode")]
    sizes = [*(facts["shape"] or ()), *(facts["axes"] or {}).values()]
    names = in_natural_order(f"{target.name} {target.source} {setting}")
    return _MATCHES.index(fit.match), closeness, names, str(facts["dtypes"]), sizes, -fit.group.sets[0].id


def _best_and_next(group: Candidates) -> list[Result]:
    """Return a group's best result and, if there is one, the best by another implementation or person."""
    results = group.best_first()
    best = next(results)

    def maker(result: Result) -> tuple[object, ...]:
        return result.version.facts["implementation"], result.person if result.person.is_known else None

    return [best, *islice((other for other in results if maker(other) != maker(best)), 1)]


def _result(result: Result) -> FoundResult:
    record, measure, flags = result.record, result.measure, result.view.adapter(result.source).flags
    return {
        "key": record.key,
        "value": record.value or 0,
        "unit": measure.unit,
        "higher_wins": measure.higher_wins,
        "observed_at": record.observed_at,
        "author": author_of(record),
        "flags": record.flags,
        "notable_flags": [flag for flag in record.flags if not flags.get(flag, UNDECLARED).is_routine],
        "facts": result.version.facts,
    }


def _row(fit: Fit, best: Result, rival: Result | None = None) -> FoundRow:
    group = fit.group.group
    return {
        "match": fit.match,
        "differences": fit.differences,
        **fit.group.benchmark.as_json(),
        "gpu": fit.group.sets[0].gpu or None,
        "stack": best.record.stack or None,
        "comparison_key": group.comparison_key,
        "setting": axes_in_words(group.settings) or None,
        "settings": group.settings,
        "results": fit.group.results,
        "best": _result(best),
        "next": _result(rival) if rival else None,
    }


def _commonest(values: Iterable[object], most: int = 12) -> str:
    return some([str(value) for value, _ in Counter(filter(None, values)).most_common()], most)


def _why_no_names(names: Names, words: Sequence[str]) -> str:
    """Say which word left nothing, and suggest what there is."""
    if not names.sets:
        return f"There are no results to look in: see {hint('status')}."
    for at, word in enumerate(words):
        if names.matching(words[: at + 1]):
            continue
        earlier = [names.benchmarks[id_].name for id_ in sorted(names.benchmarks_matching(words[:at]))]
        if names.benchmarks_matching(words[: at + 1]):
            break
        if at and names.benchmarks_matching([word]):
            before = " ".join(words[:at])
            return f"Nothing has “{word}” as well as “{before}”. With “{before}” there are {_commonest(earlier, 8)}."
        texts = [*earlier, *(text for each in names.sets for text in (each.family, each.implementation) if text)]
        known = {squashed(part) for text in set(texts) for part in (_unnumbered(text), *re.split(r"[\W_]+", text))}
        close = difflib.get_close_matches(word, sorted(known), n=3, cutoff=0.7)
        remedy = f"did you mean {' or '.join(close)}?" if close else f"{hint('benchmarks')} lists what there is."
        return f"No benchmark, family, tag or implementation has “{word}” in its name: {remedy}"
    return f"What has those words has no active result with a value: see {hint('benchmarks ' + ' '.join(words))}."


def _why_no_sizes(view: View, groups: Sequence[Candidates], asked: Understood) -> str:
    cases = [case for group in groups for case in _cases_of(view, group)]
    for name in asked["axes"]:
        if not any(axis_named(name, axes) for axes, _ in cases):
            known = _commonest(axis for axes, _ in cases for axis in axes)
            return f"What fits the other terms has no axis {name}. " + (f"It has {known}." if known else "It has none.")
    measured = [
        joined(
            asked["shape"] and shape and shape_in_words(shape),
            *(f"{axis}={axes[axis]}" for name in asked["axes"] if (axis := axis_named(name, axes))),
            by=" ",
        )
        for axes, shape in cases
    ]
    instead = f"Measured instead: {_commonest(measured, 8)}." if any(measured) else "The shapes are not known."
    return f"Nothing was measured at {sizes_in_words(asked)}, or differs from it in one size only. {instead}"


class _Filter(NamedTuple):
    """A term that keeps some fact sets. If it keeps none, `why_none` is followed by what `instead` lists of each."""

    keeps: Callable[[Measured], object]
    why_none: str
    instead: Callable[[Json], Iterable[object]]


def _is_on(where: Where, fact_set: Measured) -> bool:
    return where.fits_card(fact_set.gpu, [card_in(fact_set.facts)])


def _filters(where: Where, asked: Understood, *, with_code: bool) -> Iterator[_Filter]:
    """Yield a filter for each term that is not a word or a size."""

    def cards(facts: Json) -> list[str]:
        wants_variant = str(where.gpu).startswith(f"{facts['gpu_model']} ")
        return [joined(facts["gpu_model"], wants_variant and facts["gpu_variant"], by=" ")]

    if where.gpu:
        yield _Filter(partial(_is_on, where), f"was measured on {where.gpu}. GPUs that were", cards)
    if number := asked.get("gpu_count"):
        why = f"was measured on {gpu_in_words(asked)}. Numbers of GPUs that were"
        yield _Filter(lambda each: each.facts["gpu_count"] == number, why, lambda facts: [facts["gpu_count"]])
    if dtype := asked["dtype"]:
        why = f"has inputs of {dtype}. Dtypes that there are"
        yield _Filter(
            lambda each: has_dtype(dtype, each.facts["dtypes"] or ()), why, lambda facts: facts["dtypes"] or ()
        )
    if with_code:
        why = "has a licence or a link to its code, as --with-code asks. Languages that are stated"
        yield _Filter(
            lambda each: each.facts["code_url"] or each.facts["licence"], why, lambda facts: [facts["language"]]
        )


def _dtype_only_in_names(groups: Iterable[Candidates], dtype: str | None) -> list[str]:
    """Point to the benchmarks that are named after a dtype but don't declare it, as when FP4 is packed in int8."""
    missed = [
        group.benchmark.name
        for group in groups
        if dtype
        and squashed(dtype) in searchable(group.benchmark.name)
        and not has_dtype(dtype, group.facts["dtypes"] or ())
    ]
    return (
        [f"Left out, with {dtype} in the name but not among the inputs' dtypes: {_commonest(missed, 3)}."]
        if missed
        else []
    )


def search(view: View, names: Names, asked: Understood, *, with_code: bool = False) -> tuple[list[Fit], list[str]]:
    """Return the groups that fit, in no order, and hints for the user."""
    groups = names.groups(asked["words"])
    if not groups:
        return [], [_why_no_names(names, asked["words"])]
    where = Where(asked["gpu"])
    hints = _dtype_only_in_names((group for group in groups if _is_on(where, group.sets[0])), asked["dtype"])
    for keeps, why_none, instead in _filters(where, asked, with_code=with_code):
        kept = [replace(group, sets=sets) for group in groups if (sets := list(filter(keeps, group.sets)))]
        if not kept:
            there = _commonest((value for group in groups for each in group.sets for value in instead(each.facts)), 20)
            return [], [f"Nothing with the other terms {why_none}: {there or 'none'}.", *hints]
        groups = kept
    if fits := _fits(view, groups, asked):
        return fits, hints
    if not any(group.results for group in groups):
        return [], [f"All that fits is a catalog's copy of a result that no longer stands: see {hint('audit')}."]
    return [], [_why_no_sizes(view, groups, asked), *hints]


def understood_by(view: View, names: Names, terms: Sequence[str], gpu: str | None, dtype: str | None) -> Understood:
    return understand(terms, gpu, dtype, view.cached(known_gpus)(), names.has_word)


def find(
    view: View,
    terms: Sequence[str],
    *,
    gpu: str | None = None,
    dtype: str | None = None,
    source: str | None = None,
    with_code: bool = False,
    top: int | None = None,
) -> Found:
    names = Names(view, source)
    asked = understood_by(view, names, terms, gpu, dtype)
    fits, hints = search(view, names, asked, with_code=with_code)
    shown = sorted(fits, key=lambda fit: _order(fit, asked["words"]))[:top]
    leaders = [_best_and_next(fit.group) for fit in shown]
    rows = [_row(fit, *best_and_next) for fit, best_and_next in zip(shown, leaders, strict=True)]
    versions = [result.version for best_and_next in leaders for result in best_and_next]
    targets = {(each.source, each.benchmark_id) for fit in shown for each in fit.group.sets}
    partitions = {part for target in targets for part in names.benchmarks[target].partitions}
    sources = {*(row["source"] for row in rows), *(version.source for version in versions)}
    provenance = view.provenance(sources, partitions, (version.record for version in versions))
    if withdrawn := sorted({fit.group.benchmark.name for fit in shown if fit.group.benchmark.withdrawn}):
        warning = (
            f"{count(len(withdrawn), 'benchmark was', 'benchmarks were')} withdrawn at the source: {some(withdrawn)}."
        )
        provenance["warnings"].append(warning)
    return {"understood": asked, "rows": rows, "total": len(fits), "hints": hints, **provenance}
