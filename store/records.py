"""Finding records, as they stood at any commit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import orjson

from store import active_counts
from store.database import LATEST, Store, to_json
from store.facts import Named
from store.versions import AUTHOR_NAME, SELECT, Version, version_from_row

_ACTIVE = "c.state = 'active' AND c.retraction IS NULL"
_NEWEST = "SELECT id FROM change_log WHERE key = {} AND commit_id <= :upto ORDER BY commit_id DESC, id DESC LIMIT 1"
_LEFT_NEXT = "SELECT left_partition_id FROM move_log WHERE key = r.key AND commit_id > :upto ORDER BY commit_id LIMIT 1"


def _from(upto: int) -> str:
    version = "r.change_id" if upto == LATEST else f"({_NEWEST.format('r.key')})"
    partition = "r.partition_id" if upto == LATEST else f"coalesce(({_LEFT_NEXT}), r.partition_id)"
    # CROSS JOIN: start from the records, so that only one version of each is read.
    return f"FROM records r CROSS JOIN partitions p ON p.id = {partition} CROSS JOIN change_log c ON c.id = {version}"


def _in_partition(upto: int) -> str:
    if upto == LATEST:
        return "r.partition_id = :partition"
    ever = "records WHERE partition_id = :partition UNION SELECT key FROM move_log WHERE left_partition_id = :partition"
    # +p.id: find the records by those keys, and only then check where each was at the time.
    return f"r.key IN (SELECT key FROM {ever}) AND +p.id = :partition"


def _select(store: Store, where: str, upto: int, **parameters: Any) -> Iterator[Version]:
    return map(
        version_from_row,
        store.execute(f"{SELECT} {_from(upto)} WHERE {where}", {"upto": upto, "names": upto} | parameters),
    )


def _by_key(versions: Iterable[Version]) -> dict[str, Version]:
    return {version.record.key: version for version in versions}


def of_partition(store: Store, partition: int, upto: int = LATEST) -> dict[str, Version]:
    # +r.key: sort the partition's records, instead of walking through all records in order of key.
    return _by_key(_select(store, f"{_in_partition(upto)} ORDER BY +r.key", upto, partition=partition))


def without_a_value(store: Store, partition: int, upto: int) -> Iterator[Version]:
    return _select(store, f"{_in_partition(upto)} AND c.value IS NULL", upto, partition=partition)


def with_keys(store: Store, keys: Iterable[str], upto: int, names_upto: int | None = None) -> dict[str, Version]:
    where = "r.key IN (SELECT value FROM json_each(:keys))"
    return _by_key(_select(store, where, upto, keys=to_json(list(keys)), names=names_upto or upto))


def authors_of(store: Store, keys: Iterable[str], upto: int) -> list[tuple[str, str | None, str | None]]:
    """Return each key with its author's id and name."""
    query = (
        f"SELECT r.key, c.author_id, {AUTHOR_NAME} {_from(upto)} WHERE r.key IN (SELECT value FROM json_each(:keys))"
    )
    return store.execute(query, {"keys": to_json(list(keys)), "upto": upto, "names": upto}).fetchall()


def field_of(store: Store, keys: Iterable[str], name: str, upto: int) -> dict[str, Any]:
    """Return one of the source's own fields for each key, without loading the records."""
    query = f"SELECT r.key, c.fields {_from(upto)} WHERE r.key IN (SELECT value FROM json_each(:keys))"
    rows = store.execute(query, {"keys": to_json(list(keys)), "upto": upto})
    return {key: orjson.loads(fields).get(name) for key, fields in rows}


class Figures(NamedTuple):
    """The few parts of a record that place its score in time. They load several times as fast as a whole version."""

    key: str
    partition_id: int
    benchmark_id: str
    gpu: str
    stack: str
    state: str
    """Its state, which is `retracted` if an operator has struck it."""
    observed_at: str
    fields_json: str


def _figures(store: Store, where: str, upto: int, **parameters: Any) -> list[Figures]:
    state = "iif(c.retraction IS NULL, c.state, 'retracted')"
    query = f"SELECT r.key, p.id, c.benchmark_id, c.gpu, c.stack, {state}, c.observed_at, c.fields {_from(upto)}"
    return list(map(Figures._make, store.execute(f"{query} WHERE {where}", {"upto": upto} | parameters).fetchall()))


def figures_in(store: Store, partition: int, upto: int) -> list[Figures]:
    return _figures(store, _in_partition(upto), upto, partition=partition)


def figures_of(store: Store, keys: Iterable[str], upto: int) -> list[Figures]:
    return _figures(store, "r.key IN (SELECT value FROM json_each(:keys))", upto, keys=to_json(list(keys)))


def mark_seen(store: Store, keys: Iterable[str], reply_set: int) -> None:
    """Record the latest reply set that showed these records, so that an older read can't override it."""
    store.execute(
        "UPDATE records SET seen_in = :set WHERE key IN (SELECT value FROM json_each(:keys)) AND seen_in IS NOT :set",
        {"set": reply_set, "keys": to_json(list(keys))},
    )


class LastSeen(NamedTuple):
    partition: int
    reply_set: int


def last_seen(store: Store, keys: Iterable[str]) -> dict[str, LastSeen]:
    """Return, by key, each record's partition and the last reply set that showed it. Unknown keys are left out."""
    # CROSS JOIN: look each key up, since SQLite can't tell how few there are.
    rows = store.execute(
        "SELECT r.key, r.partition_id, coalesce(r.seen_in, (SELECT reply_set_id FROM change_log WHERE key = r.key"
        " ORDER BY id LIMIT 1)) FROM json_each(?) j CROSS JOIN records r ON r.key = j.value",
        (to_json(list(keys)),),
    )
    return {key: LastSeen(partition, reply_set) for key, partition, reply_set in rows}


def last_shown_by(store: Store, partition: int, reply_set: int) -> dict[str, Version]:
    """Return the partition's records that no read since this one has shown."""
    where = "r.partition_id = :partition AND r.seen_in = :set"
    return _by_key(_select(store, where, LATEST, partition=partition, set=reply_set))


def move(store: Store, commit: int, left: Mapping[str, int], partition: int) -> None:
    """Move records into `partition`. `left` maps each key to the partition that it is leaving."""
    store.execute_many("INSERT INTO move_log VALUES (?, ?, ?)", [(key, commit, old) for key, old in left.items()])
    store.execute_many("UPDATE records SET partition_id = ? WHERE key = ?", [(partition, key) for key in left])
    store.execute_many(
        "UPDATE OR REPLACE rejections SET partition_id = ? WHERE partition_id = ? AND key = ?",
        [(partition, old, key) for key, old in left.items()],
    )
    for each in {partition, *left.values()}:
        active_counts.recount(store, each)


def stream(store: Store, upto: int, source: str | None, *, active_only: bool) -> Iterator[Version]:
    """Yield each record's version as of commit `upto`, in order of key."""
    active = _ACTIVE if active_only else "1"
    return _select(store, f"(:source IS NULL OR p.source = :source) AND {active} ORDER BY r.key", upto, source=source)


def with_id_ending(store: Store, ending: str, upto: int) -> list[Version]:
    """Return the records that have ever had an external id or alias with this text after its last slash."""
    return list(_select(store, "r.key IN (SELECT key FROM external_ids WHERE ending = :ending)", upto, ending=ending))


def with_digest(store: Store, prefix: str, upto: int) -> list[Version]:
    """Return the records that have ever had a run digest with this prefix, up to 100 of them.

    A manifest names only its first record. Any other record that shares it has the same comparison key.
    """
    # CROSS JOIN and +o.commit_id: start from the digests, and go on by key and then by comparison key.
    keys = (
        "SELECT o.key FROM manifests m CROSS JOIN change_log c ON c.key = m.record AND c.digest = m.digest"
        " CROSS JOIN change_log o ON substr(o.comparison_key, 8, 8) = substr(c.comparison_key, 8, 8)"
        " WHERE m.digest BETWEEN :prefix AND :prefix || 'g' AND o.digest = m.digest AND +o.commit_id <= :upto LIMIT 100"
    )
    return list(_select(store, f"r.key IN ({keys})", upto, prefix=prefix))


def in_fact_sets(store: Store, sets: Sequence[Named], upto: int) -> list[Version]:
    """Return the records whose versions are in these fact sets, in order of key."""
    # Fact sets have no index on the log, so the search goes by the start of their comparison keys, which does.
    keys = (
        "SELECT key FROM change_log WHERE substr(comparison_key, 8, 8) IN (SELECT value FROM json_each(:starts))"
        " AND fact_set_id IN (SELECT value FROM json_each(:ids))"
    )
    where = f"r.key IN ({keys}) AND c.fact_set_id IN (SELECT value FROM json_each(:ids)) ORDER BY r.key"
    starts, ids = to_json([each.comparison_key[7:15] for each in sets]), to_json([each.id for each in sets])
    return list(_select(store, where, upto, starts=starts, ids=ids))


def place_of_fact_set(store: Store, fact_set: Named) -> tuple[str, str] | None:
    """Return the GPU and the stack of a fact set's versions, as their source spells them."""
    query = "SELECT gpu, stack FROM change_log WHERE substr(comparison_key, 8, 8) = ? AND fact_set_id = ? LIMIT 1"
    return next(iter(store.execute(query, (fact_set.comparison_key[7:15], fact_set.id)).fetchall()), None)


def keys_near(store: Store, text: str) -> list[str]:
    """Return some keys that sort next to a misspelt one, for suggestions."""
    rows = store.execute(
        "SELECT * FROM (SELECT key FROM records WHERE key < :text ORDER BY key DESC LIMIT 20)"
        " UNION SELECT * FROM (SELECT key FROM records WHERE key >= :text ORDER BY key LIMIT 20)",
        {"text": text},
    )
    return [key for (key,) in rows]


def keys_by(store: Store, source: str, author_id: str | None, name: str | None, upto: int) -> set[str]:
    """Return the keys of the records that have an author's id. A `name` adds those that have it and no id."""
    theirs = (
        "c.author_id = :id" if name is None else "(c.author_id = :id OR c.author_id IS NULL AND c.author_name = :name)"
    )
    # The plus signs: search by author, and not through all of the source's keys or commits.
    rows = store.execute(
        f"SELECT c.key FROM change_log c WHERE {theirs} AND +c.key BETWEEN :source || '/' AND :source || '0'"
        " AND +c.commit_id <= :upto AND NOT EXISTS (SELECT 1 FROM change_log later INDEXED BY later_versions"
        "   WHERE later.previous_id = c.id AND later.commit_id <= :upto)",
        {"id": author_id, "name": name, "source": source, "upto": upto},
    )
    return {key for (key,) in rows}


def keys_ever_by(store: Store, keys: Iterable[str], author_id: str | None) -> set[str]:
    """Return those of the keys whose records have ever had this author's id."""
    # +author_id: search by the few keys, and not through all of the author's versions.
    query = "SELECT key FROM change_log WHERE key IN (SELECT value FROM json_each(?)) AND +author_id = ?"
    return {key for (key,) in store.execute(query, (to_json(list(keys)), author_id))}


def keys_ever_flagged(store: Store, source: str) -> set[str]:
    """Return the keys of a source's records that have ever had a flag."""
    query = (
        "SELECT key FROM change_log INDEXED BY flagged_changes"
        " WHERE instr(extra, '\"flags\":[') > 0 AND key BETWEEN ? || '/' AND ? || '0'"
    )
    return {key for (key,) in store.execute(query, (source, source))}


def has_unnumbered_authors(store: Store, source: str) -> bool:
    # +key: search among the versions that have no author's id, and not through all of the source's.
    query = "SELECT 1 FROM change_log WHERE author_id IS NULL AND +key BETWEEN ? || '/' AND ? || '0' LIMIT 1"
    return bool(store.value(query, (source, source)))


def unnumbered_authors(store: Store, upto: int) -> list[tuple[str, str]]:
    """Return the source and name of each author who has no id."""
    query = (
        "SELECT DISTINCT substr(c.key, 1, instr(c.key, '/') - 1), c.author_name FROM change_log c"
        f" WHERE c.author_id IS NULL AND c.author_name NOT NULL AND c.id = ({_NEWEST.format('c.key')})"
    )
    return store.execute(query, {"upto": upto}).fetchall()


def maybe_inactive(store: Store, upto: int) -> set[str]:
    """Return the keys of the records that are not active, and of those that have changed since commit `upto`.

    Any record that was not active at that commit is among them.
    """
    rows = store.execute(
        "SELECT key FROM records WHERE state != 'active' UNION ALL SELECT key FROM change_log WHERE commit_id > ?",
        (upto,),
    )
    return {key for (key,) in rows}
