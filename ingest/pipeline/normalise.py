"""Running an adapter on a read, and checking and completing its output."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from adapters.common import row_cache
from adapters.common.contract import Adapter, Known, Normalised, SourceError
from ingest.fetch.failures import AdapterFailed, blaming_the_adapter
from manifests.board import Benchmark
from manifests.canonical import Manifest
from manifests.instants import UNDATED, instant
from manifests.record import Record
from manifests.references import reference, referenced_digests
from manifests.source import Finding, Read
from store import manifests
from store.authors import Name
from store.database import Store


def check(
    store: Store, source: str, normalised: Normalised, known: Collection[str], kept: Collection[str] = ()
) -> None:
    """Raise AdapterFailed if the adapter's output has a bad key, or refers to a missing record or manifest.

    `known` are the keys that the partition already has. `kept` are the digests of manifests that count as present
    though they are not in the store yet.
    """
    keys = {record.key for record in normalised.records}
    if len(keys) < len(normalised.records) or not all(key.startswith(f"{source}/") for key in keys):
        raise AdapterFailed(f"the adapter gave a key twice, or one that doesn't start with {source}/")
    if any(row.key not in keys and row.key not in known for board in normalised.boards for row in board.rows):
        raise AdapterFailed("the adapter gave a board row that has no record")
    wanted = referenced_digests(b"".join(manifest.body for manifest in normalised.manifests.values()))
    wanted.update(record.digest for record in normalised.records)
    if not all(digest in kept or manifests.has(store, digest) for digest in wanted - normalised.manifests.keys()):
        raise AdapterFailed("the adapter referred to a manifest that it did not keep")


def normalise(
    adapter: Adapter, read: Read, known: Known, *, may_be_whole: bool = True, ahead: Normalised | None = None
) -> Normalised:
    """Run the adapter on a partition's read, then add findings for failed replies and fill in default units.

    `ahead` is a result that was computed in advance from the same replies, with an empty `Known`. It is used in place
    of calling the adapter if `known` is empty too.
    """
    assert read.partition is not None
    failed = [Finding("fetch-failed", reply.error, reply.path) for reply in read.replies.values() if reply.error]
    known = replace(known, may_be_whole=may_be_whole and read.extent == "full" and not failed)
    with blaming_the_adapter(), row_cache.reading((adapter.name, read.partition.id)):
        normalised = ahead if ahead and known == Known() else adapter.normalise(read.partition, read.replies, known)
        normalised.findings[:0] = failed
        normalised.whole = normalised.whole and known.may_be_whole
        only_reply = next(iter(read.replies)) if len(read.replies) == 1 else None
        for record in normalised.records:
            record.reply = record.reply or only_reply
            if record.unit is None or record.higher_wins is None:
                measure = adapter.scoring.measure_of(record)
                record.unit, record.higher_wins = measure.unit, measure.higher_wins
        normalised.records = [_dated(r, known, read) if r.observed_at == UNDATED else r for r in normalised.records]
    if read.extent == "stale":
        normalised.findings.append(stale_reply())
    return normalised


def _dated(record: Record, known: Known, read: Read) -> Record:
    """Give a record that has no date the time at which its value was first seen."""
    last = known.records.get(record.key)
    return replace(record, observed_at=last.observed_at if last and last.value == record.value else instant(read.at))


def stale_reply(subject: str | None = None) -> Finding:
    message = "a cache served a reply from before the last read, so only new results were taken from it"
    return Finding("stale-reply", message, subject)


def is_understood(read: Read, error: Exception | Finding) -> bool:
    """Return whether a failed read counts as understood: even a fixed adapter could get nothing more from it.

    That is so if the reply that the error names never arrived, or if no reply arrived at all.
    """
    path = None
    if isinstance(error, SourceError):
        path = error.path
    elif isinstance(error, Finding):
        path = error.subject
    needed = read.replies.get(path or "")
    return (needed is not None and not needed.ok) or not any(reply.ok for reply in read.replies.values())


def unstored_manifests(normalised: Normalised, accepted: Mapping[str, Record]) -> list[Manifest]:
    """Return a read's manifests, but for the runs of accepted records, which the store has."""
    stored = {record.digest for record in accepted.values()}
    return [manifest for digest, manifest in normalised.manifests.items() if digest not in stored]


def benchmarks_in(normalised: Normalised) -> dict[str, Benchmark]:
    """Return, by id, the benchmarks that the adapter described or that its records name, with their operations."""
    described = {benchmark.id: benchmark for benchmark in normalised.benchmarks}
    for record in normalised.records:
        if record.benchmark_id not in described:
            described[record.benchmark_id] = Benchmark(record.benchmark_id, record.benchmark)
    operations = {id_: set(benchmark.operations) for id_, benchmark in described.items()}
    if len(described) == 1:  # then even an operation that has no result yet is known to be its own
        for own in operations.values():
            own.update(digest for digest, kept in normalised.manifests.items() if kept.kind == "OperationSpec")
    else:
        for record in {(r.benchmark_id, r.comparison_key): r for r in normalised.records}.values():
            if operation := _part(normalised, _part(normalised, record.digest, "workload"), "operationSpec"):
                operations[record.benchmark_id].add(operation)
    return {id_: replace(benchmark, operations=sorted(operations[id_])) for id_, benchmark in described.items()}


def _part(normalised: Normalised, digest: str | None, name: str) -> str | None:
    manifest = normalised.manifests.get(digest or "")
    return reference(manifest.body, name) if manifest else None


def names_in(normalised: Normalised, read: Read) -> dict[str, Name]:
    """Return the authors' names that a read gives, by id. A stale read's are undated, so they replace no other."""
    named = {r.author_id: r.author_name for r in normalised.records if r.author_id and r.author_name}
    at = "" if read.extent == "stale" else read.at
    return {author: Name(name, at) for author, name in (normalised.authors or named).items()}
