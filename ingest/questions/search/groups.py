"""The groups of comparable results whose names have the words that were asked for."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from math import log

from ingest.names import squashed
from ingest.questions.copies import original_of
from ingest.questions.groups import Group, groups_in
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.results import Result, results_with_keys, stream_best_first
from ingest.questions.search.words import Lexicon, Word
from ingest.questions.view import View
from manifests.canonical import Json
from store import facts
from store.facts import Measured, Named

BenchmarkId = tuple[str, str]
"""A source, and a benchmark's id there."""


def _tags(view: View, targets: dict[BenchmarkId, FoundBenchmark]) -> dict[BenchmarkId, list[str]]:
    """Return each benchmark's tags. A catalog's benchmark has those of the first-hand ones with its operation."""
    found = {id_: target.tags for id_, target in targets.items()}
    if repeated := [id_ for id_ in targets if view.is_catalog(id_[0])]:
        by_operation: dict[str, list[str]] = {}
        for target in every_benchmark(view):
            if not view.is_catalog(target.source) and (tags := target.tags):
                for operation in target.operations:
                    by_operation.setdefault(operation, []).extend(tags)
        for id_ in repeated:
            found[id_] += [
                tag for operation in sorted(targets[id_].operations) for tag in by_operation.get(operation, ())
            ]
    return found


@dataclass
class Hits:
    """What has one word."""

    benchmarks: set[BenchmarkId]
    """Those that have it in their name or tags."""
    named: set[int]
    """The fact sets whose benchmark or family has it. This counts for the whole of their groups."""
    sets: set[int]
    """Those, and the sets that have it in their implementation, or as their mode or metric."""


class Names:
    """All the names that words are looked for in. It loads no record."""

    def __init__(self, view: View, source: str | None) -> None:
        self.view, self.source = view, source
        self.benchmarks = {(target.source, target.id): target for target in every_benchmark(view, source)}
        self.sets = [s for s in facts.names(view.store, source) if (s.source, s.benchmark_id) in self.benchmarks]
        self._hits: dict[Word, Hits] = {}
        self._groups: dict[tuple[Word, ...], list[Candidates]] = {}

    @cached_property
    def texts(self) -> dict[BenchmarkId, list[str]]:
        """Return each benchmark's name and tags."""
        return {id_: [self.benchmarks[id_].name, *tags] for id_, tags in _tags(self.view, self.benchmarks).items()}

    @cached_property
    def lexicon(self) -> Lexicon:
        of_sets = {text for each in self.sets for text in (each.family, each.implementation, each.mode, each.metric)}
        return Lexicon([*(text for texts in self.texts.values() for text in texts), *sorted(filter(None, of_sets))])

    def hits(self, word: Word) -> Hits:
        if word not in self._hits:
            names, spelled = (
                self.lexicon.names_with((*word.spellings, *word.covers)),
                set(map(squashed, word.spellings)),
            )
            whole = {name for name in names if squashed(name) in spelled}
            benchmarks = {id_ for id_, texts in self.texts.items() if not names.isdisjoint(texts)}
            named = {s.id for s in self.sets if s.family in names or (s.source, s.benchmark_id) in benchmarks}
            others = {s.id for s in self.sets if s.implementation in names or s.mode in whole or s.metric in whole}
            self._hits[word] = Hits(benchmarks, named, named | others)
        return self._hits[word]

    def rarity(self, word: Word) -> float:
        """Return a word's inverse document frequency, on a scale from 0 to 1."""
        total = len(self.benchmarks) + 2
        return log(total / (len(self.hits(word).benchmarks) + 1)) / log(total)

    def matching(self, words: Sequence[Word]) -> list[tuple[Group, list[Named]]]:
        """Return the fact sets that have every word, by group."""
        likely, every = self.sets, list(map(self.hits, words))
        for hits in every:
            keys = {each.comparison_key for each in likely if each.id in hits.sets}
            likely = [each for each in likely if each.comparison_key in keys]
        found = []
        for group in groups_in(self.view, likely):
            unnamed = [hits.sets for hits in every if not any(each.id in hits.named for each in group.sets)]
            if fitting := [each for each in group.sets if all(each.id in sets for sets in unnamed)]:
                found.append((group, fitting))
        return found

    def benchmarks_matching(self, words: Sequence[Word]) -> set[BenchmarkId]:
        """Return the benchmarks that have every word, even if they have no results."""
        named = set(self.benchmarks).intersection(*(self.hits(word).benchmarks for word in words))
        return named | {(each.source, each.benchmark_id) for _, sets in self.matching(words) for each in sets}

    def measured(self, sets: Iterable[Named]) -> dict[int, Measured]:
        return facts.measured(self.view.store, [each.id for each in sets], self.view.upto)

    def groups(self, words: Sequence[Word]) -> list["Candidates"]:
        """Return the groups that have every word, and an active result with a value."""
        if tuple(words) not in self._groups:
            matching = self.matching(words)
            measured = self.measured(each for _, sets in matching for each in sets)
            every = (
                Candidates(self, group, [measured[s.id] for s in sets if s.id in measured]) for group, sets in matching
            )
            self._groups[tuple(words)] = [group for group in every if group.sets]
        return self._groups[tuple(words)]


@dataclass
class Candidates:
    """Those of a group's ranked results that fit a question. The first-hand source's sets come first."""

    names: Names = field(repr=False)
    group: Group
    sets: list[Measured]
    is_by_source: bool = False
    """True if a question chose their sources. A copy then stands in for an original from another."""

    @property
    def benchmark(self) -> FoundBenchmark:
        return self.names.benchmarks[self.sets[0].source, self.sets[0].benchmark_id]

    @property
    def facts(self) -> Json:
        """Return the facts of one of its results. Those of its GPU and workload hold for all of them."""
        return self.sets[0].facts

    @cached_property
    def _copies_left_out(self) -> set[str]:
        """Return the keys of the copies whose originals are counted in their place, or are no longer active."""
        view = self.names.view
        keys = facts.values_in(view.store, [each.id for each in self.sets if each.source in view.repeaters], view.upto)
        copies = {key: its for key in keys if (its := original_of(view, key, self.group.comparison_key))}
        if copies and (self.names.source or self.is_by_source):
            originals, sources = results_with_keys(view, copies.values()), {each.source for each in self.sets}
            standing = {key for key, its in originals.items() if its.is_active and its.source not in sources}
            return {key for key, its in copies.items() if its not in standing}
        return set(copies)

    @property
    def results(self) -> int:
        return sum(each.results for each in self.sets) - len(self._copies_left_out)

    def best_first(self) -> Iterator[Result]:
        every = stream_best_first(self.names.view, self.sets)
        return (result for result in every if result.key not in self._copies_left_out)
