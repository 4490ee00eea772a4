"""What is stored about a source as a whole: its description, and the partitions that its listings named.

The description lets its results be read with no adapter installed. Listings mostly repeat, so each distinct list of
partitions, called a roster, is stored once.
"""

import zlib

import orjson

from manifests.canonical import Json, sha256
from manifests.source import Partition, Roster
from store import benchmarks
from store.database import Store, to_json


def description_of(store: Store, source: str) -> Json | None:
    text = store.value("SELECT description FROM sources WHERE name = ?", (source,))
    return dict(orjson.loads(text)) if text else None


def save_description(store: Store, source: str, description: Json) -> None:
    """Store a source's description. The first one also fills in the unit and direction that format 1's records lack."""
    stored = description_of(store, source)
    if stored != description:
        store.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (source, to_json(description)))
    if stored is None and store.value("SELECT 1 FROM partitions WHERE source = ?", (source,)):
        measure = description["measure"]
        trigger = store.value("SELECT sql FROM sqlite_schema WHERE name = 'history_is_not_edited'")
        store.execute("DROP TRIGGER history_is_not_edited")
        store.execute(
            "UPDATE change_log SET unit = ?, higher_wins = ? WHERE unit IS NULL AND key BETWEEN ? AND ?",
            (measure["unit"], measure["higher_wins"], f"{source}/", f"{source}0"),
        )
        store.execute(trigger)
        store.execute(
            "UPDATE statements SET record = json_set(record, '$.unit', ?, '$.higher_wins', json(?))"
            " WHERE key BETWEEN ? AND ?",
            (measure["unit"], to_json(measure["higher_wins"]), f"{source}/", f"{source}0"),
        )


def _roster_json(roster: Roster) -> bytes:
    named = [(partition.id, partition.name, partition.tags, partition.benchmark) for partition in roster.partitions]
    return orjson.dumps([named, sorted(roster.passed_over)])


def roster_reference(roster: Roster) -> Json:
    """Return what a listing's reply set stores so that `load_roster` can find its roster again."""
    return {"roster": sha256(_roster_json(roster)), "folder": roster.folder, "complete": roster.complete}


def save_roster(store: Store, roster: Roster) -> None:
    body = _roster_json(roster)
    store.execute("INSERT OR IGNORE INTO rosters VALUES (?, ?)", (sha256(body), zlib.compress(body, 3)))


def load_roster(store: Store, kept: Json) -> Roster:
    body = zlib.decompress(store.value("SELECT body FROM rosters WHERE hash = ?", (kept["roster"],)))
    named, passed_over = orjson.loads(body)
    partitions = [
        Partition(id_, name, tags, benchmark=benchmarks.from_json(benchmark) if benchmark else None)
        for id_, name, tags, benchmark in named
    ]
    return Roster(partitions, kept["folder"], set(passed_over), kept["complete"])


def listing_memory(store: Store, source: str) -> Json:
    stored = store.value("SELECT memory FROM listing_memory WHERE source = ?", (source,))
    return dict(orjson.loads(zlib.decompress(stored))) if stored else {}


def save_listing_memory(store: Store, source: str, notes: Json) -> None:
    if notes != listing_memory(store, source):
        packed = zlib.compress(orjson.dumps(notes), 3)
        store.execute("INSERT OR REPLACE INTO listing_memory VALUES (?, ?)", (source, packed))
