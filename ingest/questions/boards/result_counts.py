"""Counting a benchmark's results as `board` ranks them: with a catalog's copies, each of which counts once."""

from collections import Counter, defaultdict
from functools import partial

from ingest.questions.catalogs import catalogs_in, with_copies
from ingest.questions.lookup import FoundBenchmark, every_benchmark, records_of, related_records
from ingest.questions.view import View
from store import active_counts, fact_lists, ledger
from store.active_counts import Count
from store.versions import Version


def _subjects(target: FoundBenchmark) -> set[str]:
    """Return what a benchmark is matched with another source's by: its operations, or else its name."""
    return target.operations or {target.name}


def _counted(versions: list[Version]) -> list[Count]:
    """Count active results by GPU and stack. Authors are left out, as a catalog names people in its own way."""
    places = Counter((each.record.gpu, each.record.stack) for each in versions if each.state == "active")
    return [Count(gpu, stack, records, "[]") for (gpu, stack), records in places.items()]


class ResultCounts:
    """Counts the results of many benchmarks.

    It loads a catalog's records only where the store may have their originals too. A contest's benchmark, and a
    catalog's copy of one, each count their own results.
    """

    def __init__(self, view: View, targets: list[FoundBenchmark]) -> None:
        self.view, self.catalogs = view, catalogs_in(view)
        sources = [source for source in ledger.sources(view.store) if source not in self.catalogs]
        self.unranked = [source for source in sources if view.scoring(source).score is None]
        self.in_catalogs: dict[str, list[FoundBenchmark]] = defaultdict(list)
        self.with_originals: set[tuple[str, str]] = set()
        partitions = {part for target in targets for part in target.partitions}
        if any(target.source in self.unranked or target.source in self.catalogs for target in targets):
            for catalog in self.catalogs:
                shared = fact_lists.benchmarks_sharing_keys(view.store, catalog, self.unranked)
                self.with_originals |= {(catalog, benchmark_id) for benchmark_id in shared}
                for copy in every_benchmark(view, catalog):
                    partitions.update(copy.partitions)
                    for subject in _subjects(copy):
                        self.in_catalogs[subject].append(copy)
        self.stored = active_counts.of_partitions(view.store, partitions, view.upto)

    def _own(self, target: FoundBenchmark) -> list[Count]:
        return [count for part in target.partitions for count in self.stored[part, target.id]]

    def of(self, target: FoundBenchmark) -> list[Count]:
        view, own, related = self.view, self._own(target), partial(related_records, self.view, target)
        if (target.source, target.id) in self.with_originals:
            ranked = with_copies(view, target.source, records_of(view, target), set(), related)
            return [*(count._replace(records=0) for count in own), *_counted(ranked)]
        copies = {(c.source, c.id): c for subject in _subjects(target) for c in self.in_catalogs.get(subject, ())}
        if target.source not in self.unranked or not copies:
            return own
        if own or copies.keys() & self.with_originals:
            return [*own, *_counted(with_copies(view, target.source, [], {count.gpu for count in own}, related))]
        return [count for copy in copies.values() for count in self._own(copy)]
