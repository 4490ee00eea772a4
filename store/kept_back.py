"""Boards that are kept back: the source shows a newer version, but it is held, rejected or unreadable."""

from collections.abc import Mapping
from typing import NamedTuple

from manifests.board import BoardId, WhyKeptBack
from manifests.canonical import Json
from store.database import LATEST, Store


class KeptBack(NamedTuple):
    why: WhyKeptBack
    since: str


def of_partition(store: Store, partition: int, upto: int = LATEST) -> dict[BoardId, KeptBack]:
    rows = store.execute(
        "SELECT benchmark_id, gpu, stack, why, since FROM kept_back WHERE partition_id = :partition"
        " AND first_commit_id <= :upto AND (ended_commit_id IS NULL OR ended_commit_id > :upto) ORDER BY id",
        {"partition": partition, "upto": upto},
    )
    return {BoardId(*row[:3]): KeptBack(*row[3:]) for row in rows}


def save(
    store: Store, commit: int, partition: int, old: Mapping[BoardId, KeptBack], new: Mapping[BoardId, WhyKeptBack]
) -> None:
    for board, kept in old.items():
        if new.get(board) != kept.why:
            store.execute(
                "UPDATE kept_back SET ended_commit_id = ?"
                " WHERE (partition_id, benchmark_id, gpu, stack) = (?, ?, ?, ?) AND ended_commit_id IS NULL",
                (commit, partition, *board),
            )
    for board, why in new.items():
        if board not in old or old[board].why != why:
            since = old[board].since if board in old else store.now()
            store.execute(
                "INSERT INTO kept_back VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)",
                (partition, *board, why, since, commit),
            )


def of_source(store: Store, source: str) -> list[Json]:
    """Return the source's boards that are kept back now, with their benchmarks' names, the longest kept first."""
    return store.dicts(
        "SELECT k.benchmark_id, coalesce((SELECT name FROM benchmark_log b WHERE b.partition_id = p.id"
        "   AND b.benchmark_id = k.benchmark_id ORDER BY commit_id DESC LIMIT 1), p.name) AS benchmark,"
        " k.gpu, k.stack, k.why, k.since FROM kept_back k JOIN partitions p ON p.id = k.partition_id"
        " WHERE p.source = ? AND k.ended_commit_id IS NULL ORDER BY k.since, k.id",
        (source,),
    )


def partitions_ever(store: Store) -> set[int]:
    """Return the partitions that have ever had a board kept back."""
    return {partition for (partition,) in store.execute("SELECT DISTINCT partition_id FROM kept_back")}
