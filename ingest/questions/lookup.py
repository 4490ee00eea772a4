"""Finding the record, benchmark or user that a typed name refers to."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from ingest.errors import NotFound, UsageError, ambiguous, suggestion
from ingest.grouping import grouped
from ingest.names import as_meant, pick
from ingest.questions.answers import BenchmarkName, Provenance, meaning_of
from ingest.questions.copies import first_hand
from ingest.questions.people import Person, everyone, keys_of
from ingest.questions.view import View
from ingest.questions.where import ANYWHERE, Where
from ingest.render.words import joined
from manifests.record import Record
from store import benchmarks, partitions, records
from store.benchmarks import StoredBenchmark
from store.hints import hint
from store.versions import Version


def record_name(typed: str) -> str:
    """Return a record's key, id or digest as the store spells it, however it was pasted."""
    name = as_meant(typed)
    return name.lower() if name.lower().startswith("sha256:") else name


def matching_records(view: View, text: str, source: str | None = None) -> list[Version]:
    store, upto, text = view.store, view.upto, record_name(text)
    if text.startswith("sha256:"):
        if not re.fullmatch(r"sha256:[0-9a-f]{1,64}", text):
            raise UsageError(f"{text!r} is not a digest: write sha256: and up to 64 hex digits")
        found = records.with_digest(store, text, upto)
    else:
        start, _, ending = text.rpartition("/")

        def has_id(record: Record) -> bool:
            """Match an external id, the last part of one, or a key that ends in one of the record's aliases."""
            ids = (record.external_id, *record.aliases)
            by_ending = any(f"/{name}".endswith(f"/{ending}") for name in ids)
            return text in ids or (by_ending and (not start or record.key.startswith(f"{start}/")))

        found = list(records.with_keys(store, [text], upto).values())
        found = found or [v for v in records.with_id_ending(store, ending, upto) if has_id(v.record)]
    found = [version for version in found if source in (None, version.source)]
    return first_hand(view, found) or found


def find_record(view: View, text: str, source: str | None = None, where: Where = ANYWHERE) -> Version:
    found = [v for v in matching_records(view, text, source) if where.admits(v)]
    if len(found) > 1:  # if a benchmark was renumbered, prefer the records under its current number
        found = [version for version in found if partitions.get(view.store, version.partition_id).listed] or found
    if len(found) > 1:
        raise ambiguous(text, sorted(version.record.key for version in found))
    if not found:
        near = [key for key in records.keys_near(view.store, text) if key != text] if text.count("/") > 1 else []
        remedy = suggestion(text, near, f"{hint('board BENCHMARK')} lists keys")
        raise NotFound(f"there is no record {text!r}: {remedy}")
    return found[0]


@dataclass(frozen=True)
class FoundBenchmark:
    """A benchmark, which may be spread over several partitions."""

    source: str
    id: str
    name: str
    parts: list[StoredBenchmark]
    """Its entry in each partition. Those that the source still lists come last."""

    @property
    def withdrawn(self) -> bool:
        return self.parts[-1].withdrawn

    @property
    def listed_partitions(self) -> list[int]:
        """Return the partitions that still list it, or all of them if it has been withdrawn from every one."""
        return [part.partition_id for part in self.parts if self.withdrawn or not part.withdrawn]

    @property
    def partitions(self) -> list[int]:
        return [part.partition_id for part in self.parts]

    @property
    def operations(self) -> set[str]:
        return {digest for part in self.parts for digest in part.operations}

    @property
    def subjects(self) -> set[str]:
        """Return what another source's benchmark has too if it is the same: an operation or, with none, the name."""
        return self.operations or {self.name}

    @cached_property
    def collections(self) -> list[str]:
        return self.parts[-1].collections

    @property
    def tags(self) -> list[str]:
        return self.parts[-1].tags

    def as_json(self) -> BenchmarkName:
        return {"source": self.source, "benchmark": self.name, "benchmark_id": self.id}


def _grouped(stored: Iterable[StoredBenchmark]) -> list[FoundBenchmark]:
    in_order = sorted(stored, key=lambda part: (not part.withdrawn, part.listed))
    every = grouped(in_order, lambda part: (part.source, part.id))
    return [FoundBenchmark(parts[0].source, parts[0].id, parts[-1].name, parts) for parts in every]


def _with_splits_withdrawn(view: View, stored: list[StoredBenchmark]) -> list[StoredBenchmark]:
    """Mark as withdrawn each catalog's benchmark that once lumped together operations which now have their own."""
    parted: dict[int, set[str]] = defaultdict(set)
    for part in stored:
        if part.id != part.name and view.is_catalog(part.source):
            parted[part.partition_id] |= part.operations

    def was_split(part: StoredBenchmark) -> bool:
        return (
            part.partition_id in parted and part.id == part.name and bool(part.operations & parted[part.partition_id])
        )

    return [part._replace(withdrawn=True) if was_split(part) else part for part in stored]


def _every_benchmark(view: View, source: str | None) -> list[FoundBenchmark]:
    view.check_source(source)
    return _grouped(_with_splits_withdrawn(view, benchmarks.every(view.store, view.upto, source)))


def every_benchmark(view: View, source: str | None = None) -> list[FoundBenchmark]:
    return list(view.cached(_every_benchmark)(source))


def listed_benchmarks(view: View, source: str | None = None) -> list[FoundBenchmark]:
    """Return the benchmarks that have not been withdrawn, in the order of their ids."""
    found = [target for target in every_benchmark(view, source) if not target.withdrawn]
    return sorted(found, key=lambda target: (target.source, len(target.id) if target.id.isdigit() else 0, target.id))


def _known_spelling(asked: str, known: set[str], what: str) -> str:
    for name in sorted(known, key=lambda name: name != asked):
        if name.lower() in (asked.lower(), as_meant(asked).lower()):
            return name
    remedy = f"choose from {', '.join(sorted(known))}" if len(known) < 20 else f"see {hint('benchmarks --format json')}"
    if not known:
        remedy = f"these benchmarks have no {what}s. {hint('benchmarks')} lists them, with any leaders"
    raise NotFound(f"there is no {what} {asked!r}: {suggestion(asked, known, remedy)}")


def in_collection(targets: list[FoundBenchmark], collection: str) -> tuple[str, list[FoundBenchmark]]:
    """Return a collection's name as the source spells it, and its benchmarks."""
    name = _known_spelling(collection, {name for target in targets for name in target.collections}, "collection")
    return name, [target for target in targets if name in target.collections]


def filter_benchmarks(
    targets: list[FoundBenchmark], collection: str | None, tags: Sequence[str]
) -> list[FoundBenchmark]:
    """Keep the benchmarks in the collection that have any of the tags. A tag such as `model:` is a prefix."""
    known = {tag for target in targets for tag in target.tags}
    starts = tuple(tag.lower() for tag in tags if tag.endswith(":"))
    wanted = {_known_spelling(tag, known, "tag").lower() for tag in tags if not tag.endswith(":")}
    if collection is not None:
        targets = in_collection(targets, collection)[1]
    return [t for t in targets if not tags or any(n in wanted or n.startswith(starts) for n in map(str.lower, t.tags))]


def benchmark_with_id(view: View, source: str, benchmark_id: str) -> FoundBenchmark:
    for target in _grouped(benchmarks.with_id(view.store, source, benchmark_id, view.upto)):
        return target
    raise NotFound(f"{source} has no benchmark {benchmark_id!r}: see {hint('benchmarks')}")


def find_benchmark(view: View, text: str, source: str | None = None) -> FoundBenchmark:
    def label(target: FoundBenchmark) -> str:
        return f"{target.name} ({joined(target.source, target.id != target.name and target.id, by=' ')})"

    def preference(target: FoundBenchmark) -> tuple[bool, ...]:
        had_the_name_first = target.id == target.name and view.is_catalog(target.source)
        return not target.withdrawn, target.parts[-1].listed, had_the_name_first and text.lower() == target.id.lower()

    choose = "name one of them" if source else "name one of them, with --source if need be"
    if_several = f"{choose}, or see the best results of all with {hint(f'find {shlex.quote(text)}')}"
    every = every_benchmark(view, source)
    preferred = first_hand(view, every)
    if preferred and len(preferred) < len(every):  # even a loose match here beats an exact one in a catalog
        with suppress(NotFound):
            return pick(text, preferred, label, NotFound, "", preference, if_several)
    return pick(text, every, label, NotFound, f"see {hint('benchmarks')}", preference, if_several)


def _records_by_benchmark(view: View, partition: int) -> dict[str, list[Version]]:
    found = grouped(records.of_partition(view.store, partition, view.upto).values(), lambda v: v.record.benchmark_id)
    return {versions[0].record.benchmark_id: versions for versions in found}


def records_of(view: View, target: FoundBenchmark) -> list[Version]:
    """Return a benchmark's records. Its partitions are cached, since one can hold hundreds of benchmarks."""
    by_benchmark = view.cached(_records_by_benchmark)
    return [version for part in target.partitions for version in by_benchmark(part).get(target.id, ())]


def provenance_of(view: View, source: str, targets: Iterable[FoundBenchmark]) -> Provenance:
    targets = list(targets)
    provenance = view.provenance([source], (part for target in targets for part in target.partitions))
    if view.scoring(source).score_varies:
        provenance["scoring"][source] = meaning_of(view.scoring(source, (target.id for target in targets)))
    return provenance


def matching_authors(view: View, text: str, source: str | None = None, *, exact: bool = False) -> list[Person]:
    known = [person for person in view.cached(everyone)() if source in (None, person.source)]
    return _named(first_hand(view, known), text, exact=exact) or _named(known, text, exact=exact)


def _named(known: list[Person], text: str, *, exact: bool) -> list[Person]:
    if not any(author.name == text for author in known):
        text = as_meant(text)
    found = [author for author in known if author.id == text] or [author for author in known if author.name == text]
    if found or exact or text.isdigit():
        return found
    lowered = text.lower()
    return [a for a in known if a.name.lower() == lowered] or [a for a in known if lowered in a.name.lower()]


def find_author(view: View, text: str, source: str | None = None, *, exact: bool = False) -> Person:
    view.check_source(source)
    if not text.strip():
        raise NotFound(f"the user's name is empty: {hint('board BENCHMARK')} lists users and ids")
    found = matching_authors(view, text, source, exact=exact)
    if len(found) > 1:
        labels = [f"{author.name} ({author.source}{f', id {author.id}' if author.id else ''})" for author in found]
        raise ambiguous(text, labels, "give the id, and --source if need be")
    if not found:
        names = [author.name for author in matching_authors(view, "", source)]
        remedy = suggestion(text, names, f"{hint('board BENCHMARK')} lists users and ids")
        raise NotFound(f"there is no user {text!r}: {remedy}")
    return found[0]


def find_competitor(view: View, text: str, source: str | None = None) -> Person:
    """Find a user. If the name fits users of several sources, prefer the source that has boards."""
    found = [author for author in matching_authors(view, text, source) if view.scoring(author.source).has_boards]
    return found[0] if len(found) == 1 and text.strip() else find_author(view, text, source)


def records_by(view: View, author: Person) -> list[Version]:
    return list(records.with_keys(view.store, sorted(keys_of(view, author)), view.upto).values())
