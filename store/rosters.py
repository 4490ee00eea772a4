"""Rosters: the partitions that each listing named. Listings mostly repeat, so each roster is stored once."""

import zlib
from dataclasses import replace

import orjson

from manifests.board import Benchmark, Case
from manifests.canonical import Json, sha256
from manifests.source import Partition, Roster
from store.database import Store


def _body(roster: Roster) -> bytes:
    named = [(partition.id, partition.name, partition.tags, partition.benchmark) for partition in roster.partitions]
    return orjson.dumps([named, sorted(roster.passed_over)])


def reference(roster: Roster) -> Json:
    """Return what a listing's reply set stores so that `load` can find its roster again."""
    return {"roster": sha256(_body(roster)), "folder": roster.folder, "complete": roster.complete}


def save(store: Store, roster: Roster) -> None:
    body = _body(roster)
    store.execute("INSERT OR IGNORE INTO rosters VALUES (?, ?)", (sha256(body), zlib.compress(body, 3)))


def _benchmark(stored: Json | None) -> Benchmark | None:
    return replace(Benchmark(**stored), cases=[Case(**case) for case in stored["cases"]]) if stored else None


def load(store: Store, kept: Json) -> Roster:
    body = zlib.decompress(store.value("SELECT body FROM rosters WHERE hash = ?", (kept["roster"],)))
    named, passed_over = orjson.loads(body)
    partitions = [Partition(id_, name, tags, benchmark=_benchmark(benchmark)) for id_, name, tags, benchmark in named]
    return Roster(partitions, kept["folder"], set(passed_over), kept["complete"])


def memory(store: Store, source: str) -> Json:
    stored = store.value("SELECT memory FROM listing_memory WHERE source = ?", (source,))
    return dict(orjson.loads(zlib.decompress(stored))) if stored else {}


def remember(store: Store, source: str, notes: Json) -> None:
    if notes != memory(store, source):
        packed = zlib.compress(orjson.dumps(notes), 3)
        store.execute("INSERT OR REPLACE INTO listing_memory VALUES (?, ?)", (source, packed))
