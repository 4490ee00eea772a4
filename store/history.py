"""The history of records: appending changes and operators' notes, and reading what changed between commits."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from manifests.canonical import Json
from manifests.record import Change, Record
from store import active_counts
from store.database import LATEST, Store
from store.ledger import Span, new_commit
from store.privacy import is_publishing
from store.versions import RECORD_COLUMNS, SELECT, Version, row_from_record, version_from_row

_COLUMNS = (
    "id, commit_id, hold_id, previous_id, kind, origin, detail_only, retraction, reply_set_id,"
    f" {RECORD_COLUMNS}, fact_set_id"
)
_INSERT = f"INSERT INTO change_log ({_COLUMNS}) VALUES ({', '.join('?' for _ in _COLUMNS.split(','))})"
_FROM = "FROM change_log c JOIN records r USING (key) JOIN partitions p ON p.id = r.partition_id"

FactSetOf = Callable[[Record, int], int]
"""Returns the id of a record's fact set, given the id of the replies that it came from."""


def _write(
    store: Store,
    commit: int | None,
    changes: Sequence[Change],
    current: Mapping[str, Version],
    fact_set_of: FactSetOf,
    hold: int | None,
    reason: str | None = None,
) -> list[tuple[int, str]]:
    """Append the changes, and return each one's id and resulting state."""
    first = (store.value("SELECT max(id) FROM change_log") or 0) + 1
    rows = []
    written: list[tuple[int, str]] = []
    for id_, change in enumerate(changes, first):
        last = current.get(change.new.key)
        retraction = reason if change.kind in ("retracted", "reinstated") else last and last.retraction
        reply_set = change.reply_set or (last.reply_set_id if last else 0)
        head = (id_, commit, hold, last and last.id, change.kind, change.origin, change.detail_only)
        rows.append((*head, retraction, reply_set, *row_from_record(change.new), fact_set_of(change.new, reply_set)))
        written.append((id_, change.new.state if retraction is None else "retracted"))
    store.execute_many(_INSERT, rows)
    return written


def propose(
    store: Store, changes: Sequence[Change], current: Mapping[str, Version], fact_set_of: FactSetOf, hold: int
) -> None:
    """Store a hold's changes without applying them."""
    _write(store, None, changes, current, fact_set_of, hold)


def apply(
    store: Store,
    commit: int,
    partition: int,
    changes: Sequence[Change],
    current: Mapping[str, Version],
    fact_set_of: FactSetOf,
    *,
    hold: int | None = None,
    retraction: str | None = None,
) -> dict[str, str]:
    """Apply at most one change to each of the partition's `current` versions, and return those records' new states."""
    if not changes:
        return {}
    written = _write(store, commit, changes, current, fact_set_of, hold, retraction)
    rows = [(id_, state, partition, change.new.key) for (id_, state), change in zip(written, changes, strict=True)]
    store.execute_many(
        "INSERT INTO records (change_id, state, partition_id, key) VALUES (?, ?, ?, ?)",
        [row for row in rows if row[3] not in current],
    )
    store.execute_many(
        "UPDATE records SET change_id = ?, state = ? WHERE partition_id = ? AND key = ?",
        [row for row in rows if row[3] in current],
    )
    store.execute_many(
        "INSERT OR IGNORE INTO external_ids VALUES (?, ?)",
        [
            (name.rpartition("/")[2], change.new.key)
            for change in changes
            for name in (change.new.external_id, *change.new.aliases)
        ],
    )
    active_counts.recount(store, partition)
    return {key: state for _, state, _, key in rows}


def version(store: Store, version_id: int, upto: int) -> Version:
    return version_from_row(
        store.execute(f"{SELECT} {_FROM} WHERE c.id = :id", {"id": version_id, "names": upto}).fetchall()[0]
    )


def of_record(store: Store, key: str, upto: int) -> list[tuple[Version, int, str]]:
    """Return a record's versions, oldest first, each with its run and time."""
    rows = store.execute(
        f"{SELECT}, m.run_id, m.at {_FROM} JOIN commits m ON m.id = c.commit_id"
        " WHERE c.key = :key AND c.commit_id <= :upto ORDER BY c.id",
        {"key": key, "upto": upto, "names": upto},
    )
    return [(version_from_row(row[:-2]), row[-2], row[-1]) for row in rows]


def made_by_read(store: Store, partition: int, reply_set: int, run: int | None) -> list[Version]:
    """Return a partition's versions that came from these replies or were applied by this run, oldest first."""
    # The plus signs make SQLite start from the partition's records, and not from the run or the whole log.
    rows = store.execute(
        f"{SELECT} {_FROM} JOIN commits m ON m.id = c.commit_id"
        " WHERE r.partition_id = :partition AND (c.reply_set_id = :set OR +m.run_id = :run) ORDER BY +c.id",
        {"partition": partition, "set": reply_set, "run": run, "names": LATEST},
    )
    return [version_from_row(row) for row in rows]


def last_with_digest(store: Store, digest: str, upto: int) -> Version | None:
    """Return the newest version with this digest, whether it was applied or only proposed in a hold, or None."""
    # +c.id: sort the record's few versions, instead of walking the whole log backwards.
    rows = store.execute(
        f"{SELECT} {_FROM} WHERE c.key = (SELECT record FROM manifests WHERE digest = :digest)"
        " AND c.digest = :digest AND coalesce(c.commit_id, 0) <= :names ORDER BY +c.id DESC LIMIT 1",
        {"digest": digest, "names": upto},
    ).fetchall()
    return version_from_row(rows[0]) if rows else None


def proposed(store: Store, hold: int, upto: int) -> list[Version]:
    # +c.commit_id: use the index of holds, since every hold's changes have no commit.
    rows = store.execute(
        f"{SELECT} {_FROM} WHERE c.hold_id = :hold AND +c.commit_id IS NULL ORDER BY c.key",
        {"hold": hold, "names": upto},
    )
    return [version_from_row(row) for row in rows]


def additions(store: Store, span: Span, skip: int = 0, most: int = -1) -> Iterator[Version]:
    chosen = (
        f"SELECT id FROM change_log WHERE commit_id IN ({span.sql()}) AND kind = 'added'"
        " ORDER BY commit_id, id LIMIT :most OFFSET :skip"
    )
    rows = store.execute(
        f"{SELECT} {_FROM} WHERE c.id IN ({chosen}) ORDER BY c.id",
        vars(span) | {"names": span.upto, "skip": skip, "most": most},
    )
    return map(version_from_row, rows)


class Additions(NamedTuple):
    """How many records were added to one benchmark in one partition."""

    partition_id: int
    partition: str
    benchmark: str
    records: int
    without_a_value: int


def count_additions(store: Store, span: Span) -> list[Additions]:
    # CROSS JOIN: go from the span's commits to their changes, and not through the whole log.
    rows = store.execute(
        "SELECT p.id, p.name, c.benchmark, count(*), sum(c.value IS NULL) FROM commits m"
        " CROSS JOIN change_log c ON c.commit_id = m.id AND c.kind = 'added' JOIN partitions p ON p.id = m.partition_id"
        f" WHERE m.id IN ({span.sql()}) GROUP BY p.id, c.benchmark",
        vars(span),
    )
    return list(map(Additions._make, rows))


def all_but_additions(store: Store, span: Span) -> list[Version]:
    """Return every change in a span except additions and annotations, oldest first."""
    kinds = "('changed', 'disqualified', 'removed', 'restored', 'retracted', 'reinstated')"
    rows = store.execute(
        f"{SELECT} {_FROM} WHERE c.commit_id IN ({span.sql()}) AND c.kind IN {kinds} ORDER BY c.id",
        vars(span) | {"names": span.upto},
    )
    return [version_from_row(row) for row in rows]


def added_in(store: Store, span: Span, key: str) -> bool:
    first = "SELECT min(commit_id) FROM change_log WHERE key = :key"
    return bool(store.value(f"{span.sql()} AND id = ({first})", vars(span) | {"key": key}))


def add_note(store: Store, key: str, actor: str, text: str) -> None:
    store.execute("INSERT INTO note_log VALUES (NULL, ?, ?, ?, ?)", (new_commit(store, None), key, actor, text))


class Note(NamedTuple):
    commit: int
    at: str
    key: str
    actor: str
    text: str


def all_notes(store: Store) -> list[Note]:
    """Return all notes, oldest first."""
    query = (
        "SELECT m.id, m.at, n.key, n.actor, n.text FROM note_log n JOIN commits m ON m.id = n.commit_id ORDER BY n.id"
    )
    return [Note(*row) for row in store.execute(query)]


def notes_on(store: Store, key: str, upto: int) -> list[Json]:
    if is_publishing():
        return []
    return store.dicts(
        "SELECT m.at, n.actor, n.text FROM note_log n JOIN commits m ON m.id = n.commit_id"
        " WHERE n.key = ? AND n.commit_id <= ? ORDER BY n.id",
        (key, upto),
    )


# CROSS JOIN: start from the few names and benchmarks that changed, and not from all records.
_CHANGED = """
SELECT key FROM change_log WHERE commit_id > :after
UNION ALL SELECT key FROM move_log INDEXED BY moves_by_commit WHERE commit_id > :after
UNION ALL SELECT c.key FROM author_log a INDEXED BY authors_by_commit
    CROSS JOIN change_log c ON c.author_id = a.author_id AND c.key BETWEEN a.source || '/' AND a.source || '0'
    WHERE a.commit_id > :after
UNION ALL SELECT r.key FROM benchmark_log b INDEXED BY benchmarks_by_commit
    CROSS JOIN records r ON r.partition_id = b.partition_id
    WHERE b.commit_id > :after AND (b.collections, b.tags) IS NOT (SELECT collections, tags FROM benchmark_log
        WHERE (partition_id, benchmark_id) = (b.partition_id, b.benchmark_id) AND commit_id <= :after
        ORDER BY commit_id DESC LIMIT 1)
"""


def keys_changed_since(store: Store, commit: int) -> list[str]:
    """Return the sorted keys of the records whose exported line may have changed after this commit."""
    return sorted({key for (key,) in store.execute(_CHANGED, {"after": commit})})


def last_lasting_commit(store: Store) -> int:
    """Return the id of the last commit that wrote to a partition, or 0 if there is none.

    Any later commit may still be deleted by `ledger.discard_run`.
    """
    # +partition_id: walk back from the newest commit, which is nearly always the one.
    return int(store.value("SELECT id FROM commits WHERE +partition_id IS NOT NULL ORDER BY id DESC LIMIT 1") or 0)
