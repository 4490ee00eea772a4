"""The groups of comparable results whose names have the words that were asked for."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ingest.names import missing_words, searchable
from ingest.questions import catalogs
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.view import View
from manifests.canonical import Json
from store import facts, records
from store.facts import Measured, Named, Result


class Names:
    """All the names that words are looked for in. It loads no record."""

    def __init__(self, view: View, source: str | None) -> None:
        self.view, self.is_of_one_source = view, source is not None
        self.benchmarks = {(target.source, target.id): target for target in every_benchmark(view, source)}
        self.texts = {id_: searchable(target.name, *target.tags) for id_, target in self.benchmarks.items()}
        self.sets = [each for each in facts.names(view.store, source) if (each.source, each.benchmark_id) in self.texts]

    @cached_property
    def texts_of_groups(self) -> list[tuple[str, list[Named]]]:
        """List each group's text and fact sets. A catalog's sets join a first-hand benchmark that has their key."""
        second_hand = {source for source, _ in self.benchmarks if catalogs.is_catalog(self.view, source)}
        groups: dict[tuple[str, str, str], list[Named]] = defaultdict(list)
        homes: dict[str, tuple[str, str, str]] = {}
        for each in sorted(self.sets, key=lambda each: each.source in second_hand):
            home = (each.source, each.benchmark_id, each.comparison_key)
            if each.source in second_hand:
                home = homes.get(each.comparison_key, home)
            else:
                homes.setdefault(each.comparison_key, home)
            groups[home].append(each)
        return [
            (" ".join({f"{self.texts[s.source, s.benchmark_id]} {searchable(s.family)}" for s in sets}), sets)
            for sets in groups.values()
        ]

    def matching(self, words: Sequence[str]) -> list[list[Named]]:
        """Return the fact sets that have every word, by group. A mode or a metric counts only as a whole word."""
        found = []
        for text, sets in self.texts_of_groups:
            fitting = sets
            if rest := missing_words(words, text):
                fitting = [each for each in sets if not _missing_from(each, rest)]
            if fitting:
                found.append(fitting)
        return found

    def benchmarks_matching(self, words: Sequence[str]) -> set[tuple[str, str]]:
        """Return the source and id of each benchmark that has every word, even if it has no results."""
        named = {id_ for id_, text in self.texts.items() if not missing_words(words, text)}
        return named | {(each.source, each.benchmark_id) for sets in self.matching(words) for each in sets}

    def has_word(self, word: str) -> bool:
        """Tell whether any benchmark's name or tags have a word."""
        return any(word in text for text in self.texts.values())

    def groups(self, words: Sequence[str]) -> list["Group"]:
        """Return the groups that have every word, and an active result with a value."""
        matching = self.matching(words)
        measured = facts.measured(self.view.store, [each.id for sets in matching for each in sets], self.view.upto)
        groups = []
        for sets in matching:
            if own := [measured[each.id] for each in sets if each.id in measured]:
                groups.append(Group(self, sets[0].comparison_key, own))
        return groups


def _missing_from(named: Named, words: Sequence[str]) -> list[str]:
    whole = (searchable(named.mode), searchable(named.metric))
    return [word for word in missing_words(words, searchable(named.implementation)) if word not in whole]


@dataclass
class Group:
    """The results of one benchmark under one comparison key. The first-hand source's sets come first."""

    names: Names = field(repr=False)
    comparison_key: str
    sets: list[Measured]

    @property
    def benchmark(self) -> FoundBenchmark:
        return self.names.benchmarks[self.sets[0].source, self.sets[0].benchmark_id]

    @property
    def facts(self) -> Json:
        """Return the facts of one of its results. Those of its GPU and workload hold for all of them."""
        return self.sets[0].facts

    def _stream(self, fact_set: Measured) -> Iterator[Result]:
        return facts.best_first(self.names.view.store, fact_set, self.names.view.upto)

    @cached_property
    def _copies_left_out(self) -> set[str]:
        """Return the keys of the copies whose originals are counted in their place, or are no longer active."""
        view = self.names.view
        copies = [each for each in self.sets if catalogs.is_catalog(view, each.source)]
        twins = catalogs.twins_under(view, self.comparison_key) if copies else {}
        if not twins:
            return set()
        if self.names.is_of_one_source:
            originals = records.with_keys(view.store, twins.values(), view.upto)
            twins = {copy: twin for copy, twin in twins.items() if originals[twin].state != "active"}
        return {result.key for each in copies for result in self._stream(each) if result.key in twins}

    @property
    def results(self) -> int:
        return sum(each.results for each in self.sets) - len(self._copies_left_out)

    def best_first(self) -> Iterator[Result]:
        merged = heapq.merge(*map(self._stream, self.sets), key=lambda r: r.value, reverse=self.sets[0].higher_wins)
        return (result for result in merged if result.key not in self._copies_left_out)
