"""`ingest export`: records and manifests, one a line."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NotRequired, TypedDict, cast

from ingest.questions.answers import Author, BenchmarkName, Place
from ingest.questions.copies import credited
from ingest.questions.lookup import every_benchmark, filter_benchmarks, find_benchmark
from ingest.questions.view import View, author_of
from ingest.questions.where import ANYWHERE, Where
from manifests.canonical import Json, Manifest
from manifests.facts import NAMES as FACT_NAMES
from manifests.facts import Facts
from manifests.record import Record
from manifests.references import references
from store import benchmarks, history, manifests, reads, records
from store.versions import Version


class Envelope(TypedDict):
    """A manifest. Its digest covers all of it but `metadata`."""

    apiVersion: str
    kind: str
    metadata: dict[str, Any]
    spec: dict[str, Any]


class ManifestLine(TypedDict):
    """A line of `export --manifests`."""

    digest: str
    manifest: Envelope


class RecordFields(BenchmarkName, Place):
    """The fields of a record that `export` and `show` share."""

    key: str
    external_id: str
    state: str
    """`active`, `disqualified`, `removed` or `retracted`."""
    reason: str | None
    digest: str
    comparison_key: str
    author: Author
    observed_at: str
    value: float | None
    """The primary measurement. None for a run that is never ranked."""
    unit: str
    higher_wins: bool
    flags: list[str]
    fields: dict[str, Any]
    """The source's own fields, under its own names."""
    details: dict[str, Any]
    collections: list[str]
    tags: list[str]
    manifest: dict[str, Envelope]
    """`run`, with `protocol` and `environment`, or with `model`, `configuration` and `workload`."""
    facts: Facts


class RecordLine(RecordFields):
    """A line of `export`."""

    credit: str
    footnote: NotRequired[str]


def _envelope(manifest: Manifest, metadata: Json | None = None) -> Envelope:
    return cast(Envelope, manifests.document(manifest, metadata))


def _run_metadata(view: View, record: Record) -> Json:
    """Build a run manifest's metadata. The author's name is added here, so a rename reaches all their records."""
    if view.is_catalog(record.key.partition("/")[0]):
        return record.metadata
    title = record.metadata.get("title") or record.benchmark
    return {"name": record.key, **record.metadata, "title": " · ".join(filter(None, (record.author_name, title)))}


class Exporter:
    """Builds exported lines, caching the manifests and benchmarks that neighbouring records share."""

    def __init__(self, view: View) -> None:
        self.view, self.store = view, view.store
        self._manifest = lru_cache(256)(lambda digest: manifests.get(view.store, digest))
        self._references = lru_cache(256)(lambda digest: references(self._manifest(digest).body))
        self._read_at = lru_cache(256)(lambda partition: reads.freshness(view.store, [partition], view.upto)[0].read_at)
        self._benchmarks = lru_cache(1024)(lambda partition: benchmarks.of_partition(view.store, partition, view.upto))

    def line(self, version: Version) -> RecordLine:
        record, adapter = version.record, self.view.adapter(version.source)
        run = self._manifest(record.digest)
        parts, measure = self._references(record.digest), adapter.scoring.measure_of(record)
        names = ("protocol", "environment") if "protocol" in parts else ("model", "configuration", "workload")
        benchmark = self._benchmarks(version.partition_id).get(record.benchmark_id)
        original, facts = credited(self.view, version), version.facts
        owner = self.view.adapter(original.source)
        if original is not version:
            facts["licence"], facts["code_url"] = original.facts["licence"], original.facts["code_url"]
        line: RecordLine = {
            "key": record.key,
            "source": version.source,
            "benchmark": record.benchmark,
            "benchmark_id": record.benchmark_id,
            "external_id": record.external_id,
            "state": version.state,
            "reason": version.reason,
            "digest": record.digest,
            "comparison_key": record.comparison_key,
            "author": author_of(record),
            "gpu": record.gpu or None,
            "stack": record.stack or None,
            "observed_at": record.observed_at,
            "value": record.value,
            "unit": measure.unit,
            "higher_wins": measure.higher_wins,
            "flags": record.flags,
            "fields": record.fields,
            "details": record.details,
            "collections": benchmark.collections if benchmark else [],
            "tags": benchmark.tags if benchmark else [],
            "credit": owner.credit_for(original.record),
            "manifest": {"run": _envelope(run, _run_metadata(self.view, record))}
            | {name: _envelope(self._manifest(parts[name])) for name in names if name in parts},
            "facts": facts,
        }
        footnote = owner.scoring.footnote
        if text := footnote and footnote([original.record], (self._read_at(version.partition_id) or "")[:10]):
            line["footnote"] = text
        return line

    def parts(self, record: Record) -> dict[str, Manifest]:
        """Return a record's run manifest and every manifest that it refers to, by role."""
        found: dict[str, Manifest] = {}
        waiting = {"run": record.digest}
        while waiting:
            name = next(iter(waiting))
            found[name] = self._manifest(waiting.pop(name))
            for part, digest in self._references(found[name].digest).items():
                part = "operation" if part in ("operationSpec", "spec") else part
                if part not in found:
                    waiting[part] = digest
        return found

    def needed(self, digest: str, given: set[str]) -> Iterator[Manifest]:
        """Yield a manifest after those that it refers to. Skip the digests in `given`, and add the new ones to it."""
        if digest not in given:
            given.add(digest)
            manifest = self._manifest(digest)
            for other in references(manifest.body).values():
                yield from self.needed(other, given)
            yield manifest

    def manifest_line(self, manifest: Manifest, record: Record | None = None) -> ManifestLine:
        """Build a manifest's line. A run's metadata comes from `record`, or else from a record with its digest."""
        if record is None or record.digest != manifest.digest:
            user = None if manifest.metadata else history.last_with_digest(self.store, manifest.digest, self.view.upto)
            record = user.record if user else None
        metadata = _run_metadata(self.view, record) if record else None
        return {"digest": manifest.digest, "manifest": _envelope(manifest, metadata)}


@dataclass(frozen=True)
class Selection:
    """Which records to export."""

    source: str | None = None
    where: Where = ANYWHERE
    benchmarks: Sequence[str] = ()
    collection: str | None = None
    tags: Sequence[str] = ()
    everything: bool = False
    """Whether to include records that are not active."""

    def versions(self, view: View) -> Iterator[Version]:
        """Stream the selected records. A misspelt name raises an error at once, before the stream starts."""
        view.check_source(self.source)
        wanted = None
        if self.benchmarks or self.collection is not None or self.tags:
            targets = filter_benchmarks(every_benchmark(view, self.source), self.collection, self.tags)
            named = [find_benchmark(view, text, self.source) for text in self.benchmarks]
            wanted = {(target.source, target.id) for target in targets if not named or target in named}
        return (
            version
            for version in records.stream(view.store, view.upto, self.source, active_only=not self.everything)
            if self.where.admits(version)
            and (wanted is None or (version.source, version.record.benchmark_id) in wanted)
        )


def export(view: View, selection: Selection) -> Iterator[RecordLine]:
    return map(Exporter(view).line, selection.versions(view))


def export_manifests(view: View, source: str | None = None) -> Iterator[ManifestLine]:
    view.check_source(source)
    return map(Exporter(view).manifest_line, manifests.stream(view.store, view.upto, source))


RECORD_COLUMNS = (
    "key", "source", "benchmark", "benchmark_id", "external_id", "state", "reason", "digest", "comparison_key",
    "author_id", "author_name", "gpu", "stack", "observed_at", "value", "unit", "flags", "fields", "credit",
    "footnote", "higher_wins", "collections", "tags",
    *FACT_NAMES,
)  # fmt: skip
MANIFEST_COLUMNS = ("digest", "manifest")


def record_row(line: Mapping[str, Any]) -> Json:
    return {**line, **line["facts"], "author_id": line["author"]["id"], "author_name": line["author"]["name"]}
