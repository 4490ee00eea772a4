"""The facts of records. Versions that have the same facts, benchmark and comparison key share one fact set."""

import hashlib
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import orjson

from manifests.canonical import Json
from manifests.facts import NAMES
from manifests.gpus import Card
from store.database import LATEST, Store, to_json
from store.versions import SELECT, Version, version_from_row

_BATCH = 2000


class FactSet(NamedTuple):
    """What the versions in one set have in common."""

    source: str
    benchmark_id: str
    comparison_key: str
    gpu: str
    """The source's own name for the GPU."""
    workload: str
    """The digest of the workload."""
    given: str
    """The facts that the adapter's `facts` function gave, as JSON. They are reused if it is uninstalled."""
    facts: str
    """All the facts, as JSON."""
    settings: str | None
    """The case's settings as JSON, if the adapter gives any. They too are reused if it is uninstalled."""


_COLUMNS = ", ".join((*FactSet._fields, *NAMES))


def _as_row(fact_set: FactSet) -> tuple[Any, ...]:
    facts = orjson.loads(fact_set.facts)
    return *fact_set, *(to_json(v) if isinstance(v, list | dict) else v for v in map(facts.get, NAMES))


def save(store: Store, fact_set: FactSet) -> int:
    """Store a set unless it is there already, and return its id."""
    hash_ = hashlib.sha256(orjson.dumps(tuple(fact_set))).digest()[:16]
    row = (hash_, *_as_row(fact_set))
    values = ", ".join("?" * len(row))
    # Writing the columns again mends a row that was edited.
    query = f"INSERT INTO fact_sets (hash, {_COLUMNS}) VALUES ({values}) ON CONFLICT DO UPDATE SET"
    excluded = ", ".join(f"excluded.{name}" for name in _COLUMNS.split(", "))
    return int(store.value(f"{query} ({_COLUMNS}) = ({excluded}) RETURNING id", row))


def is_stored_as(store: Store, set_id: int | None, fact_set: FactSet) -> bool:
    return store.execute(f"SELECT {_COLUMNS} FROM fact_sets WHERE id = ?", (set_id,)).fetchall() == [_as_row(fact_set)]


def versions_of(store: Store, source: str) -> Iterator[Version]:
    """Yield every version of a source's records, held ones included."""
    query = (
        f"{SELECT} FROM change_log c"
        " CROSS JOIN records r ON r.key = c.key CROSS JOIN partitions p ON p.id = r.partition_id"
        f" WHERE c.id > :after AND p.source = :source ORDER BY c.id LIMIT {_BATCH}"
    )  # CROSS JOIN makes SQLite go through the log in order, so that a batch needs no sort
    after = 0
    while rows := store.execute(query, {"after": after, "source": source, "names": LATEST}).fetchall():
        yield from map(version_from_row, rows)
        after = rows[-1][0]


def given_for(store: Store, key: str, set_id: int | None) -> tuple[str, str | None]:
    """Return the facts and the settings that the adapter gave for a set, or else for a record's newest version."""
    newest = "SELECT fact_set_id FROM change_log WHERE key = ? AND fact_set_id NOT NULL ORDER BY id DESC LIMIT 1"
    query = f"SELECT given, settings FROM fact_sets WHERE id = coalesce(?, ({newest}))"
    return next(iter(store.execute(query, (set_id, key)).fetchall()), ("{}", None))


def assign(store: Store, version_id: int, set_id: int) -> None:
    store.execute("UPDATE change_log SET fact_set_id = ? WHERE id = ?", (set_id, version_id))


def drop_unused(store: Store) -> None:
    store.execute(
        "DELETE FROM fact_sets WHERE id NOT IN (SELECT fact_set_id FROM change_log WHERE fact_set_id NOT NULL)"
    )


class Edition(NamedTuple):
    """The rules by which a source's facts were worked out."""

    rules: int
    adapter: int
    """The adapter's `facts_version`, or 0 if it has neither `facts` nor `settings`."""
    refreshes: int = 0
    """How many times the facts of stored records have been replaced."""


def editions(store: Store) -> dict[str, Edition]:
    return {source: Edition(*rest) for source, *rest in store.execute("SELECT * FROM fact_editions")}


def save_edition(store: Store, source: str, edition: Edition) -> None:
    store.execute("INSERT OR REPLACE INTO fact_editions VALUES (?, ?, ?, ?)", (source, *edition))


def sources_with_gaps(store: Store) -> set[str]:
    """Return the sources that have ranked versions with no facts, as a release that knew none would write them."""
    rows = store.execute(
        "SELECT DISTINCT p.source FROM change_log c INDEXED BY ranked_by_facts CROSS JOIN records r ON r.key = c.key"
        " CROSS JOIN partitions p ON p.id = r.partition_id WHERE c.fact_set_id IS NULL AND c.state = 'active'"
        " AND c.retraction IS NULL AND c.value IS NOT NULL AND c.commit_id IS NOT NULL"
    )  # CROSS JOIN makes SQLite start from the index, which finds at once that there are none
    return {source for (source,) in rows}


def gpus(store: Store) -> list[tuple[str, str, str, Card]]:
    """List each source, benchmark id and name for a GPU, with what the facts say of that GPU."""
    rows = store.execute(
        "SELECT DISTINCT source, benchmark_id, gpu, gpu_model, gpu_variant, gpu_count FROM fact_sets"
        " WHERE gpu_model NOT NULL"
    )
    return [(source, benchmark_id, name, Card(*card)) for source, benchmark_id, name, *card in rows]


def implementations(store: Store, source: str | None) -> list[str]:
    query = (
        "SELECT DISTINCT implementation FROM fact_sets WHERE implementation NOT NULL AND source = coalesce(?, source)"
    )
    return sorted(name for (name,) in store.execute(query, (source,)))


class Named(NamedTuple):
    """The parts of a fact set that say which group it is in, and that words are looked for in."""

    id: int
    source: str
    benchmark_id: str
    comparison_key: str
    settings: str | None
    workload: str
    family: str | None
    implementation: str | None
    mode: str | None
    metric: str | None


_NAMED = f"SELECT {', '.join(Named._fields)} FROM fact_sets"


def names(store: Store, source: str | None) -> list[Named]:
    rows = store.execute(f"{_NAMED} WHERE :source IS NULL OR source = :source ORDER BY id", {"source": source})
    return list(map(Named._make, rows))


def names_under(store: Store, comparison_key: str) -> list[Named]:
    # Without the +, SQLite puts the key itself into the first condition, which then fits no index.
    query = f"{_NAMED} WHERE substr(comparison_key, 8, 8) = substr(:key, 8, 8) AND +comparison_key = :key ORDER BY id"
    return list(map(Named._make, store.execute(query, {"key": comparison_key})))


# The first four conditions are those of the index `ranked_by_facts`, so counting reads nothing but two indexes.
_RANKED = """c.state = 'active' AND c.retraction IS NULL AND c.value IS NOT NULL AND c.commit_id IS NOT NULL
AND c.commit_id <= :upto AND NOT EXISTS (SELECT 1 FROM change_log later INDEXED BY later_versions
    WHERE later.previous_id = c.id AND later.commit_id <= :upto)
"""
_IN_SET = f"FROM change_log c INDEXED BY ranked_by_facts WHERE c.fact_set_id = {{}} AND {_RANKED}"


class Measured(NamedTuple):
    """A fact set that has active results with a value."""

    id: int
    source: str
    benchmark_id: str
    gpu: str
    workload: str
    facts: Json
    results: int
    higher_wins: bool
    key: str
    """The key of one of its results."""


def measured(store: Store, set_ids: Collection[int], upto: int) -> dict[int, Measured]:
    """Return, by id, those of the sets that had active results with a value as of commit `upto`."""
    in_set = _IN_SET.format("f.id")
    rows = store.execute(
        f"SELECT f.id, f.source, f.benchmark_id, f.gpu, f.workload, f.facts, (SELECT count(*) {in_set}),"
        f" one.higher_wins, one.key FROM fact_sets f JOIN change_log one ON one.id = (SELECT c.id {in_set} LIMIT 1)"
        " WHERE f.id IN (SELECT value FROM json_each(:ids))",
        {"ids": to_json(list(set_ids)), "upto": upto},
    )
    return {
        id_: Measured(id_, source, benchmark_id, gpu, workload, orjson.loads(facts), results, bool(higher_wins), key)
        for id_, source, benchmark_id, gpu, workload, facts, results, higher_wins, key in rows
    }


def values_in(store: Store, set_ids: Collection[int], upto: int) -> dict[str, float]:
    """Return the value of each active result in these sets, by key."""
    query = f"SELECT c.key, c.value {_IN_SET.format(':id')}"
    return {key: value for id_ in set_ids for key, value in store.execute(query, {"id": id_, "upto": upto})}


def one_key_by_implementation(store: Store, source: str, upto: int) -> dict[str, str]:
    """Map each of a source's implementations to the key of one of its active results."""
    rows = store.execute(
        f"SELECT f.implementation, (SELECT c.key {_IN_SET.format('f.id')} LIMIT 1) FROM fact_sets f"
        " WHERE f.source = :source AND f.implementation NOT NULL",
        {"source": source, "upto": upto},
    )
    return {implementation: key for implementation, key in rows if key}


def best_first(store: Store, fact_set: Measured, upto: int) -> Iterator[Version]:
    """Stream a set's active results that have a value, from the best to the worst."""
    # CROSS JOIN keeps the order of the index, so the first row comes without reading the others.
    rows = store.execute(
        f"{SELECT} FROM change_log c INDEXED BY ranked_by_facts CROSS JOIN records r ON r.key = c.key"
        f" CROSS JOIN partitions p ON p.id = r.partition_id WHERE c.fact_set_id = :id AND {_RANKED}"
        f" ORDER BY c.value {'DESC' if fact_set.higher_wins else ''}",
        {"id": fact_set.id, "upto": upto, "names": upto},
    )
    return map(version_from_row, rows)
