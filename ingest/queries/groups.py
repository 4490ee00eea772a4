"""The records that rank with a benchmark's own: those of any source, under the same comparison keys."""

from dataclasses import replace

from ingest.questions import catalogs as twins
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.view import View
from ingest.questions.where import Where
from store import ledger, records
from store.versions import Version


def records_of(view: View, target: FoundBenchmark) -> list[Version]:
    every = (v for part in target.partitions for v in records.of_partition(view.store, part, view.upto).values())
    return [version for version in every if version.record.benchmark_id == target.id]


def _copies_of(view: View, target: FoundBenchmark, catalog: str) -> list[Version]:
    """The catalog's records of the benchmark's operations. A serving benchmark has none, and goes by its name."""
    operations = target.operations
    related = (
        other
        for other in every_benchmark(view, catalog)
        if (operations & other.operations if operations or other.operations else other.name == target.name)
    )
    return [version for other in related for version in records_of(view, other)]


def contenders(view: View, target: FoundBenchmark, gpus: set[str]) -> list[Version]:
    """Its active records, with those that a catalog adds and less those that have twins.

    `gpus` are its boards'. A catalog's records come with their GPUs spelt as the benchmark's own are.
    """
    own = records_of(view, target)
    catalogs = [source for source in ledger.sources(view.store) if view.is_second_hand(source)]
    found = {version.record.key: version for version in own}
    for catalog in () if target.source in catalogs else catalogs:
        found |= {version.record.key: version for version in _copies_of(view, target, catalog)}
    for comparison_key in {version.record.comparison_key for version in found.values()} if catalogs else ():
        others = records.values_under(view.store, comparison_key, view.upto).keys() - found.keys()
        joining = (key for key in others if target.source in catalogs or view.is_second_hand(key))
        found |= records.with_keys(view.store, joining, view.upto)
        for copy in twins.twins_under(view, comparison_key):
            found.pop(copy, None)
    gpus = gpus | {version.record.gpu for version in own}
    places = {version.record.comparison_key: (version.record.gpu, version.record.stack) for version in own}

    def as_if_own(version: Version) -> Version:
        record = version.record
        same_gpu = (
            gpu for gpu in sorted(gpus) if Where(gpu).admits(record.gpu, "") or Where(record.gpu).admits(gpu, "")
        )
        gpu, stack = places.get(record.comparison_key) or (next(same_gpu, record.gpu), record.stack)
        return replace(version, record=replace(record, gpu=gpu, stack=stack))

    return [v if v.source == target.source else as_if_own(v) for v in found.values() if v.state == "active"]
