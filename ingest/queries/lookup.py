"""From what a user typed to a record, a benchmark or an author."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

from ingest.benchmark_names import pick
from ingest.errors import NotFound, UsageError, ambiguous, suggestion
from ingest.queries.view import View
from ingest.queries.where import ANYWHERE, Where
from manifests.canonical import Json
from manifests.record import Record
from store import authors, benchmarks, partitions, records
from store.benchmarks import StoredBenchmark
from store.versions import Version


def matching_records(view: View, text: str, source: str | None = None) -> list[Version]:
    store, upto = view.store, view.upto
    if text.startswith("sha256:"):
        if not re.fullmatch(r"sha256:[0-9a-f]{1,64}", text.lower()):
            raise UsageError(f"{text!r} is not a digest: write sha256: and up to 64 hex digits")
        found = records.with_digest(store, text.lower(), upto)
    else:
        start, _, ending = text.rpartition("/")

        def goes_by(record: Record) -> bool:
            """An external id, its ending alone, or a key made with the result's other id."""
            ids = (record.external_id, *record.aliases)
            by_ending = any(f"/{name}".endswith(f"/{ending}") for name in ids)
            return text in ids or (by_ending and (not start or record.key.startswith(f"{start}/")))

        found = list(records.with_keys(store, [text], upto).values())
        found = found or [v for v in records.with_id_ending(store, ending, upto) if goes_by(v.record)]
    found = [version for version in found if source in (None, version.source)]
    return [version for version in found if not view.is_second_hand(version.source)] or found


def find_record(view: View, text: str, source: str | None = None, where: Where = ANYWHERE) -> Version:
    found = [v for v in matching_records(view, text, source) if where.admits(v.record.gpu, v.record.stack)]
    if len(found) > 1:  # a renumbered benchmark's records are not mistaken for those of its withdrawn self
        found = [version for version in found if partitions.get(view.store, version.partition_id).listed] or found
    if len(found) > 1:
        raise ambiguous(text, sorted(version.record.key for version in found))
    if not found:
        near = [key for key in records.keys_near(view.store, text) if key != text] if text.count("/") > 1 else []
        raise NotFound(f"there is no record {text!r}: {suggestion(text, near, '`ingest board` lists keys')}")
    return found[0]


@dataclass(frozen=True)
class FoundBenchmark:
    """A benchmark, which may be spread over several partitions."""

    source: str
    id: str
    name: str
    parts: list[StoredBenchmark]
    """Those that the source still lists come last."""

    @property
    def withdrawn(self) -> bool:
        return bool(self.parts[-1].withdrawn)

    @property
    def listed_partitions(self) -> list[int]:
        """Less those that it has been withdrawn from, unless that is all of them."""
        return [part.partition_id for part in self.parts if self.withdrawn or not part.withdrawn]

    @property
    def partitions(self) -> list[int]:
        return [part.partition_id for part in self.parts]

    @property
    def operations(self) -> set[str]:
        return {digest for part in self.parts for digest in part.operations}

    def as_json(self) -> Json:
        return {"source": self.source, "benchmark": self.name, "benchmark_id": self.id}


def targets_of(stored: Iterable[StoredBenchmark]) -> list[FoundBenchmark]:
    grouped = defaultdict(list)
    for part in sorted(stored, key=lambda part: (not part.withdrawn, part.listed)):
        grouped[part.source, part.id].append(part)
    return [FoundBenchmark(source, id_, parts[-1].name, parts) for (source, id_), parts in grouped.items()]


def every_benchmark(view: View, source: str | None = None) -> list[FoundBenchmark]:
    view.check_source(source)
    return targets_of(benchmarks.every(view.store, view.upto, source))


def benchmark_with_id(view: View, source: str, benchmark_id: str) -> FoundBenchmark:
    for target in targets_of(benchmarks.with_id(view.store, source, benchmark_id, view.upto)):
        return target
    raise NotFound(f"{source} has no benchmark {benchmark_id!r}: see `ingest benchmarks`")


def find_benchmark(view: View, text: str, source: str | None = None) -> FoundBenchmark:
    def label(target: FoundBenchmark) -> str:
        return (
            f"{target.name} ({target.source} {target.id})"
            if target.id != target.name
            else f"{target.name} ({target.source})"
        )

    def standing(target: FoundBenchmark) -> tuple[bool, ...]:
        return not target.withdrawn, bool(target.parts[-1].listed)

    every = every_benchmark(view, source)
    first_hand = [target for target in every if not view.is_second_hand(target.source)]
    if first_hand and len(first_hand) < len(every):  # a name that fits both means the other source, however loosely
        with suppress(NotFound):
            return pick(text, first_hand, label, NotFound, "", standing)
    return pick(text, every, label, NotFound, "see `ingest benchmarks`", standing)


@dataclass(frozen=True)
class Author:
    source: str
    id: str | None
    name: str

    def wrote(self, record: Record) -> bool:
        """A source can give one person's id with some results, and only their name with others."""
        return record.author_id == self.id if self.id and record.author_id else record.author_name == self.name

    def as_json(self) -> Json:
        return {"id": self.id, "name": self.name}


def matching_authors(view: View, text: str, source: str | None = None, *, exact: bool = False) -> list[Author]:
    known = [Author(*row) for row in authors.all_names(view.store, view.upto)]
    numbered = {(author.source, author.name) for author in known}
    known += [
        Author(s, None, name)
        for s, name in records.unnumbered_authors(view.store, view.upto)
        if (s, name) not in numbered
    ]
    known = [author for author in known if source in (None, author.source)]
    first_hand = [author for author in known if not view.is_second_hand(author.source)]
    return _named(first_hand, text, exact=exact) or _named(known, text, exact=exact)


def _named(known: list[Author], text: str, *, exact: bool) -> list[Author]:
    found = [author for author in known if author.id == text] or [author for author in known if author.name == text]
    if found or exact or text.isdigit():
        return found
    lowered = text.lower()
    return [a for a in known if a.name.lower() == lowered] or [a for a in known if lowered in a.name.lower()]


def find_author(view: View, text: str, source: str | None = None, *, exact: bool = False) -> Author:
    view.check_source(source)
    found = matching_authors(view, text, source, exact=exact)
    if len(found) > 1:
        labels = [f"{author.name} ({author.source}{f', id {author.id}' if author.id else ''})" for author in found]
        raise ambiguous(text, labels, "give the id, and --source if need be")
    if not found:
        names = [author.name for author in matching_authors(view, "", source)]
        raise NotFound(f"there is no user {text!r}: {suggestion(text, names, '`ingest board` lists users and ids')}")
    return found[0]


def records_by(view: View, author: Author) -> list[Version]:
    versions = records.stream(view.store, view.upto, author.source, active_only=False)
    return [version for version in versions if author.wrote(version.record)]
