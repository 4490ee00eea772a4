"""Resolved results, which every question starts from, and the one order in which they rank by value."""

import heapq
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from adapters.common.catalog import Catalog
from adapters.common.scoring import Metric
from ingest.grouping import grouped
from ingest.questions.copies import original_of
from ingest.questions.doubts import Doubt, Doubted, by_a_retracted_user, maybe_doubtful, on_the_figure, retracted_people
from ingest.questions.groups import Group, groups_under
from ingest.questions.lookup import FoundBenchmark, every_benchmark, records_of
from ingest.questions.people import Person, people_of, person_of
from ingest.questions.view import View, author_of
from ingest.questions.where import Spot, spells
from manifests.canonical import Json
from store import boards, facts, manifests, records
from store.facts import Measured, Named
from store.versions import Version


class Result:
    """A record, with who made it, what it ranks with and what it is a copy of. Each is worked out when first used."""

    def __init__(self, view: View, version: Version) -> None:
        self.view, self.version, self.record = view, version, version.record
        self.key, self.source, self.is_active = version.record.key, version.source, version.state == "active"

    @cached_property
    def copy_of(self) -> str | None:
        """Return the key of the original that stands for this result, if it is a copy of one in the store."""
        return original_of(self.view, self.key, self.record.comparison_key)

    def original(self) -> "Result | None":
        return next(iter(results_with_keys(self.view, [self.copy_of]).values())) if self.copy_of else None

    @cached_property
    def group(self) -> Group:
        groups = groups_under(self.view, self.record.comparison_key)
        return next(group for group in groups if any(each.id == self.version.fact_set_id for each in group.sets))

    @cached_property
    def settings(self) -> Json:
        """Return the sizes and options of its case: those that its adapter gives, or else its axes, with its dtypes."""
        known = self.version.facts
        dtype = {"dtype": "+".join(known["dtypes"])} if known["dtypes"] else {}
        return (self.group.settings or known["axes"] or {}) | dtype

    @cached_property
    def person(self) -> Person:
        view, record, adapter = self.view, self.record, self.view.adapter(self.source)
        if not isinstance(adapter, Catalog):
            return person_of(view, self.source, record.author_id, record.author_name, self.key)
        origin, name = adapter.origin_of(self.key), adapter.original_author(record)
        makers = {} if name else view.cached(_makers)(origin)
        known = makers.get(self.version.facts["implementation"] or "") if makers else None
        return known or person_of(view, origin, None, name or record.author_name, self.key)

    @cached_property
    def doubts(self) -> list[Doubt]:
        """Return the reasons not to believe this result. A copy has those of its original."""
        if original := self.original():
            return original.doubts
        view, version = self.view, self.version
        found = on_the_figure(view, version)
        if retracted_people(view):
            # A catalog's result has two authors who can be retracted: its own, and the one at the original source.
            listed = person_of(view, self.source, self.record.author_id, self.record.author_name, self.key)
            found += by_a_retracted_user(view, version, self.person) or by_a_retracted_user(view, version, listed)
        return found

    @property
    def measure(self) -> Metric:
        return self.view.scoring(self.source).measure_of(self.record)

    @property
    def score(self) -> float | None:
        """Return the figure that its source ranks it by."""
        return self.view.scoring(self.source).score_of(self.record)

    def as_doubted(self) -> Doubted:
        return {
            "key": self.key,
            "benchmark": self.record.benchmark,
            "author": author_of(self.record),
            "score": self.score,
            "unit": self.view.adapter(self.source).scoring.for_records([self.record]).ranks_by.unit,
            "doubts": self.doubts,
        }

    def spot_in(self, target: FoundBenchmark) -> Spot:
        return Spot(target.source, target.id, self.record.gpu, self.record.stack)


def _makers(view: View, source: str) -> dict[str, Person]:
    """Return who made each of a source's implementations."""
    examples = facts.one_key_by_implementation(view.store, source, view.upto)
    people = people_of(view, examples.values())
    return {implementation: people[key] for implementation, key in examples.items() if key in people}


def results_with_keys(view: View, keys: Iterable[str]) -> dict[str, Result]:
    return {key: Result(view, version) for key, version in records.with_keys(view.store, keys, view.upto).items()}


def doubtful_among(view: View, source: str, keys: Iterable[str]) -> dict[str, Result]:
    """Return, by key, those of a source's results that have a doubt. It is quick even for every row of every board."""
    candidates = maybe_doubtful(view, source, keys)
    found = results_with_keys(view, candidates) if candidates else {}
    return {key: result for key, result in found.items() if result.doubts}


def _sets_by_benchmark(view: View, source: str) -> dict[str, list[Named]]:
    sets = grouped(facts.names(view.store, source), lambda named: named.benchmark_id)
    return {own[0].benchmark_id: own for own in sets}


def _benchmarks_by_subject(view: View, source: str) -> dict[str, list[FoundBenchmark]]:
    pairs = ((subject, target) for target in every_benchmark(view, source) for subject in target.subjects)
    return {same[0][0]: [target for _, target in same] for same in grouped(pairs, lambda pair: pair[0])}


def _benchmarks_by_id(view: View, source: str) -> dict[str, list[FoundBenchmark]]:
    return {target.id: [target] for target in every_benchmark(view, source)}


def _operation_of(view: View, workload: str) -> str | None:
    return manifests.spec(view.store, workload).get("operationSpecDigest")


def namesakes_in(view: View, target: FoundBenchmark, source: str) -> list[FoundBenchmark]:
    """Return the benchmarks under which a fork or a catalog files a first-hand benchmark's results."""
    adapter = view.adapter(source)
    if not adapter.second_hand:
        return [
            other
            for other in view.cached(_benchmarks_by_id)(source).get(target.id, ())
            if adapter.layout == target.source
        ]
    by_subject = view.cached(_benchmarks_by_subject)(source)
    found = {other.id: other for subject in target.subjects for other in by_subject.get(subject, ())}
    return [found[id_] for id_ in sorted(found)]


def _repeated_sets(view: View, target: FoundBenchmark, source: str) -> list[Named]:
    """Return the sets that a fork or a catalog has for a first-hand benchmark, even on cases that only it measured."""
    sets = view.cached(_sets_by_benchmark)(source)
    found = [named for other in namesakes_in(view, target, source) for named in sets.get(other.id, ())]
    if not (view.is_catalog(source) and (operations := target.operations)):
        return found
    # A catalog can file a run under the wrong operation, so each is judged by its own workload.
    return [named for named in found if view.cached(_operation_of, 4096)(named.workload) in operations]


def sets_joining(view: View, target: FoundBenchmark) -> list[Named]:
    """Return the fact sets of other sources whose results rank among a benchmark's own."""
    if not view.repeaters or len(view.sources) < 2:
        return []
    if target.source not in view.repeaters:
        found = (named for source in view.repeaters for named in _repeated_sets(view, target, source))
        homes = ((named, group) for named in found for group in groups_under(view, named.comparison_key))
        # One that has joined the group of another benchmark of the same operation is counted there.
        return [n for n, g in homes if n in g.sets and (g.source != target.source or g.benchmark_id == target.id)]
    own = set(view.cached(_sets_by_benchmark)(target.source).get(target.id, ()))
    groups = (group for key in sorted({named.comparison_key for named in own}) for group in groups_under(view, key))
    return [n for group in groups if not own.isdisjoint(group.sets) for n in group.sets if n.source != target.source]


def is_unmixed(view: View, target: FoundBenchmark) -> bool:
    """Tell whether no other source has any bearing on a benchmark's results."""
    return len(view.sources) < 2 if target.source in view.repeaters else not sets_joining(view, target)


def results_joining(view: View, target: FoundBenchmark, spots: Iterable[Spot]) -> list[Result]:
    """Return the results of other sources that rank among a benchmark's own, without the copies.

    Each takes the benchmark's own spelling of its GPU, which is looked for among `spots`, and of its stack.
    """
    sets = sets_joining(view, target)
    versions = records.in_fact_sets(view.store, sets, view.upto) if sets else []
    found = [result for version in versions if not (result := Result(view, version)).copy_of]
    gpus = sorted({spot.gpu for spot in spots})

    def respelled(result: Result) -> Result:
        record, own = result.record, [named for named in result.group.sets if named.source == target.source]
        if own and (place := view.cached(_place_of)(own[0])):
            gpu, stack = place
        else:
            same = (gpu for gpu in gpus if spells(gpu, record.gpu) or spells(record.gpu, gpu))
            gpu, stack = next(same, record.gpu), record.stack
        return Result(view, replace(result.version, record=replace(record, gpu=gpu, stack=stack)))

    return list(map(respelled, found))


def _place_of(view: View, named: Named) -> tuple[str, str] | None:
    return records.place_of_fact_set(view.store, named)


def results_of(view: View, target: FoundBenchmark) -> list[Result]:
    """Return all of a benchmark's results, in any state. A copy gives way to its original."""
    own = [Result(view, version) for version in records_of(view, target)]
    if not view.repeaters:
        return own
    spots = {result.spot_in(target) for result in own}
    spots |= {Spot(target.source, *board) for board in boards.ids_in(view.store, target.partitions, view.upto)}
    found = {result.key: result for result in (*own, *results_joining(view, target, spots)) if not result.copy_of}
    withdrawn = results_with_keys(view, {result.copy_of for result in own if result.copy_of} - found.keys())
    return [*found.values(), *(result for result in withdrawn.values() if not result.is_active)]


def _places_on_boards(view: View, partition: int) -> dict[str, int]:
    rows = boards.placings(view.store, [partition], view.upto).values()
    return {row.key: position for board in rows for position, row in enumerate(board)}


def _tie_order(result: Result) -> tuple[float, bool, str, list[str]]:
    """Return a sort key for results of equal value, which go as on their source's board, or else oldest first."""
    view, places = result.view, {}
    if view.scoring(result.source).has_boards:
        places = view.cached(_places_on_boards)(result.version.partition_id)
    place = places.get(result.key, float("inf"))
    return place, result.source in view.repeaters, result.record.observed_at, result.key.split("/")


def _with_ties_settled(by_value: Iterable[Result]) -> Iterator[Result]:
    for _, same in groupby(by_value, lambda result: result.record.value):
        tied = list(same)
        yield from sorted(tied, key=_tie_order) if len(tied) > 1 else tied


def _value(result: Result) -> float:
    return result.record.value or 0


def best_first(results: Sequence[Result]) -> list[Result]:
    """Rank one group's results by value. Those that are not active, or have no value, are left out."""
    ranked = [result for result in results if result.is_active and result.record.value is not None]
    return list(_with_ties_settled(sorted(ranked, key=_value, reverse=bool(ranked) and ranked[0].measure.higher_wins)))


def stream_best_first(view: View, sets: Sequence[Measured]) -> Iterator[Result]:
    """Yield the results of one group's fact sets in the order of `best_first`, loading each only when it is reached.

    Copies are among them.
    """
    streams = [(Result(view, version) for version in facts.best_first(view.store, each, view.upto)) for each in sets]
    return _with_ties_settled(heapq.merge(*streams, key=_value, reverse=sets[0].higher_wins))


class Pick(NamedTuple):
    """The best result that has no doubt, and the better ones that were passed over for it, best first."""

    best: Result | None
    passed_over: list[Result]


def pick_best(ranked: Iterable[Result]) -> Pick:
    """Pick from results that come best first, reading no further than needed.

    If all of them have a doubt, the best is picked all the same, and nothing is passed over.
    """
    doubtful: list[Result] = []
    for result in ranked:
        if not result.doubts:
            return Pick(result, doubtful)
        doubtful.append(result)
    return Pick(next(iter(doubtful), None), [])
