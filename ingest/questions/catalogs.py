"""One result, seen twice: in a second-hand catalog, and at its own source. Our own reading stands for both."""

from dataclasses import replace

from ingest.questions import catalogs as twins
from ingest.questions.lookup import FoundBenchmark, every_benchmark
from ingest.questions.view import View
from ingest.questions.where import Where
from store import ledger, records
from store.versions import Version


def twins_under(view: View, comparison_key: str) -> dict[str, str]:
    """For each second-hand record under this comparison key that has a twin, the twin's key."""
    copies, by_digest, by_id = [], {}, {}
    for seen in records.ever_under(view.store, comparison_key, view.upto):
        if view.is_second_hand(seen.key):
            copies.append(seen)
        else:
            by_digest[seen.digest] = seen.key
            for name in (seen.external_id, *seen.aliases):
                by_id[name] = by_id[name.removeprefix("submission/")] = seen.key
    return {copy.key: twin for copy in copies if (twin := by_digest.get(copy.digest) or by_id.get(copy.external_id))}


def twin_of(view: View, version: Version) -> Version | None:
    record = version.record
    key = view.is_second_hand(record.key) and twins_under(view, record.comparison_key).get(record.key)
    return records.with_keys(view.store, [key], view.upto)[key] if key else None


def ranked_values(view: View, comparison_key: str) -> dict[str, float]:
    """The measurements that rank under a comparison key, by their records' keys."""
    values = records.values_under(view.store, comparison_key, view.upto)
    twins = twins_under(view, comparison_key) if any(map(view.is_second_hand, values)) else {}
    return {key: value for key, value in values.items() if key not in twins}


def disagreement(view: View, copy: Version, twin: Version) -> str | None:
    """The twin's state if it is not active, or `changed` if it has another value or score."""
    if twin.state != "active":
        return twin.state
    score = view.scoring(twin.source).ranks_by.field
    ours, theirs = twin.record.fields.get(score), copy.record.fields.get(score)
    other_score = None not in (ours, theirs) and ours != theirs
    return "changed" if other_score or twin.record.value != copy.record.value else None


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
