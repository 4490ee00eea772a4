"""Benchmarks and their cases, as they stood at any commit."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from manifests.board import Benchmark, Case
from manifests.canonical import Json
from store.database import LATEST, Store, to_json, typed


class StoredBenchmark(NamedTuple):
    row: int
    source: str
    partition_id: int
    id: str
    name: str
    withdrawn: bool
    collections_json: str
    tags_json: str
    operations_json: str
    listed: bool
    """Whether its partition is in the source's listing now."""

    @property
    def collections(self) -> list[str]:
        return list(orjson.loads(self.collections_json))

    @property
    def tags(self) -> list[str]:
        return list(orjson.loads(self.tags_json))

    @property
    def operations(self) -> set[str]:
        return set(orjson.loads(self.operations_json))


def _newest(store: Store, where: str, upto: int, **parameters: Any) -> list[StoredBenchmark]:
    # CROSS JOIN: start from the benchmarks' covering index, which spares reading their cases.
    rows = store.execute(
        "SELECT b.id, p.source, b.partition_id, b.benchmark_id, b.name, b.withdrawn, b.collections, b.tags,"
        " b.operations, p.listed, max(b.commit_id)"
        f" FROM benchmark_log b CROSS JOIN partitions p ON p.id = b.partition_id WHERE b.commit_id <= :upto AND {where}"
        " GROUP BY b.partition_id, b.benchmark_id",
        parameters | {"upto": upto},
    )
    return typed(StoredBenchmark, (row[:-1] for row in rows))


def every(store: Store, upto: int, source: str | None = None) -> list[StoredBenchmark]:
    return _newest(store, "(:source IS NULL OR p.source = :source)", upto, source=source)


def with_id(store: Store, source: str, benchmark_id: str, upto: int) -> list[StoredBenchmark]:
    """Return the benchmark with this id as of commit `upto`, once for each partition that has it."""
    rows = "SELECT partition_id FROM benchmark_log WHERE benchmark_id = :id"
    where = f"b.partition_id IN ({rows}) AND b.benchmark_id = :id AND p.source = :source"
    return _newest(store, where, upto, id=benchmark_id, source=source)


def of_partition(store: Store, partition: int, upto: int = LATEST) -> dict[str, StoredBenchmark]:
    return {stored.id: stored for stored in _newest(store, "b.partition_id = :partition", upto, partition=partition)}


def _cases_json(store: Store, stored: StoredBenchmark) -> str:
    return str(store.value("SELECT cases FROM benchmark_log WHERE id = ?", (stored.row,)))


def cases(store: Store, stored: StoredBenchmark) -> list[Case]:
    return [
        Case(case["axes"], case["baseline_ms"], case["bound_ms"]) for case in orjson.loads(_cases_json(store, stored))
    ]


def save(store: Store, commit: int, partition: int, benchmarks: Iterable[Benchmark]) -> None:
    """Log the benchmarks that are new or changed. Each keeps every operation digest that it has ever had."""
    known = of_partition(store, partition)
    for benchmark in benchmarks:
        old = known.get(benchmark.id)
        operations = sorted({*benchmark.operations, *(old.operations if old else ())})
        new = (
            benchmark.name,
            False,
            *map(to_json, (benchmark.collections, benchmark.cases, benchmark.tags, operations)),
        )
        if old is None or new != _as_row(store, old):
            row = (commit, partition, benchmark.id, *new)
            store.execute("INSERT INTO benchmark_log VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)", row)


def save_or_defer(store: Store, commit: int, partition: int, benchmarks: Iterable[Benchmark]) -> None:
    """Save benchmarks, but leave those whose collections have changed to wait for `release`.

    A standing is taken over a collection, so it would move with a change that is then held or rejected.
    """
    known, benchmarks = of_partition(store, partition), list(benchmarks)
    waiting = {b.id: b for b in benchmarks if b.id in known and known[b.id].collections != b.collections}
    _stop_waiting(store, partition, (benchmark.id for benchmark in benchmarks))
    store.execute_many(
        "INSERT INTO waiting_benchmarks VALUES (?, ?, ?)", [(partition, b.id, to_json(b)) for b in waiting.values()]
    )
    save(store, commit, partition, (benchmark for benchmark in benchmarks if benchmark.id not in waiting))


def release(store: Store, commit: int, partition: int, *, keep: Collection[str]) -> None:
    """Save the partition's waiting benchmarks, except those with the ids in `keep`."""
    rows = store.execute("SELECT benchmark_id, benchmark FROM waiting_benchmarks WHERE partition_id = ?", (partition,))
    if ready := {id_: from_json(orjson.loads(text)) for id_, text in rows if id_ not in keep}:
        _stop_waiting(store, partition, ready)
        save(store, commit, partition, ready.values())


def _stop_waiting(store: Store, partition: int, ids: Iterable[str]) -> None:
    query = "DELETE FROM waiting_benchmarks WHERE partition_id = ? AND benchmark_id IN (SELECT value FROM json_each(?))"
    store.execute(query, (partition, to_json(list(ids))))


def from_json(stored: Json) -> Benchmark:
    return replace(Benchmark(**stored), cases=[Case(**case) for case in stored["cases"]])


def _as_row(store: Store, old: StoredBenchmark) -> tuple[str | bool, ...]:
    return old.name, old.withdrawn, old.collections_json, _cases_json(store, old), old.tags_json, old.operations_json


def withdraw(store: Store, commit: int, partition: int) -> None:
    store.execute_many(
        "INSERT INTO benchmark_log SELECT NULL, ?, partition_id, benchmark_id, name, 1, collections, cases,"
        " tags, operations FROM benchmark_log WHERE id = ?",
        [(commit, stored.row) for stored in of_partition(store, partition).values() if not stored.withdrawn],
    )
