"""The groups of comparable results whose names have the words that were asked for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from ingest.names import missing_words, searchable
from ingest.questions.copies import original_of
from ingest.questions.groups import Group, groups_in
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.results import Result, results_with_keys, stream_best_first
from ingest.questions.view import View
from manifests.canonical import Json
from store import facts
from store.facts import Measured, Named


class Names:
    """All the names that words are looked for in. It loads no record."""

    def __init__(self, view: View, source: str | None) -> None:
        self.view, self.is_of_one_source = view, source is not None
        self.benchmarks = {(target.source, target.id): target for target in every_benchmark(view, source)}
        self.texts = {id_: searchable(target.name, *target.tags) for id_, target in self.benchmarks.items()}
        self.sets = [each for each in facts.names(view.store, source) if (each.source, each.benchmark_id) in self.texts]

    @cached_property
    def texts_of_groups(self) -> list[tuple[str, Group]]:
        """List each group with its text."""
        return [
            (" ".join({f"{self.texts[s.source, s.benchmark_id]} {searchable(s.family)}" for s in group.sets}), group)
            for group in groups_in(self.view, self.sets)
        ]

    def matching(self, words: Sequence[str]) -> list[tuple[Group, list[Named]]]:
        """Return the fact sets that have every word, by group. A mode or a metric counts only as a whole word."""
        found = []
        for text, group in self.texts_of_groups:
            fitting = group.sets
            if rest := missing_words(words, text):
                fitting = [each for each in fitting if not _missing_from(each, rest)]
            if fitting:
                found.append((group, fitting))
        return found

    def benchmarks_matching(self, words: Sequence[str]) -> set[tuple[str, str]]:
        """Return the source and id of each benchmark that has every word, even if it has no results."""
        named = {id_ for id_, text in self.texts.items() if not missing_words(words, text)}
        return named | {(each.source, each.benchmark_id) for _, sets in self.matching(words) for each in sets}

    def has_word(self, word: str) -> bool:
        """Tell whether any benchmark's name or tags have a word."""
        return any(word in text for text in self.texts.values())

    def groups(self, words: Sequence[str]) -> list["Candidates"]:
        """Return the groups that have every word, and an active result with a value."""
        matching = self.matching(words)
        measured = facts.measured(self.view.store, [each.id for _, sets in matching for each in sets], self.view.upto)
        groups = []
        for group, sets in matching:
            if own := [measured[each.id] for each in sets if each.id in measured]:
                groups.append(Candidates(self, group, own))
        return groups


def _missing_from(named: Named, words: Sequence[str]) -> list[str]:
    whole = (searchable(named.mode), searchable(named.metric))
    return [word for word in missing_words(words, searchable(named.implementation)) if word not in whole]


@dataclass
class Candidates:
    """Those of a group's ranked results that fit a question. The first-hand source's sets come first."""

    names: Names = field(repr=False)
    group: Group
    sets: list[Measured]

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
        if copies and self.names.is_of_one_source:
            originals = results_with_keys(view, copies.values())
            return {key for key, its in copies.items() if not originals[its].is_active}
        return set(copies)

    @property
    def results(self) -> int:
        return sum(each.results for each in self.sets) - len(self._copies_left_out)

    def best_first(self) -> Iterator[Result]:
        every = stream_best_first(self.names.view, self.sets)
        return (result for result in every if result.key not in self._copies_left_out)
