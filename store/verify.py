"""Checks of a whole store. Each yields the faults that it finds."""

import sqlite3
from collections.abc import Callable, Generator, Iterator
from typing import NamedTuple

import orjson

from manifests.canonical import sha256
from manifests.references import references
from store import active_counts, boards, manifests, replies
from store.database import Store, to_json


class Fault(NamedTuple):
    code: str
    message: str


def _file(store: Store) -> Iterator[Fault]:
    for (message,) in store.execute("PRAGMA integrity_check"):
        if message != "ok":
            yield Fault("damaged-file", " ".join(message.split())[:300])
    for table, row, parent, _ in store.execute("PRAGMA foreign_key_check"):
        which = f"row {row}" if row else "a row"
        yield Fault("dangling-reference", f"{which} of {table} refers to a missing row of {parent}")


def is_readable(store: Store) -> bool:
    """Run SQLite's quick check of the file, and tell whether it passed."""
    return bool(store.value("PRAGMA quick_check(1)") == "ok")


def _manifests(store: Store) -> Iterator[Fault]:
    for digest, body in store.execute("SELECT digest, CAST(body AS BLOB) FROM manifests"):
        if sha256(body) != digest:
            yield Fault("edited-manifest", f"the manifest {digest} no longer has that digest")
        for name, target in references(body).items():
            if not manifests.has(store, target):
                yield Fault("dangling-reference", f"the manifest {digest} refers to the missing {name} {target}")


def _boards(store: Store) -> Iterator[Fault]:
    logged = list(_logged_boards(store))
    yield from logged
    if logged:  # damaged boards can't be loaded for comparison
        return
    for partition, name in store.execute("SELECT id, name FROM partitions").fetchall():
        if not boards.rows_agree(store, partition):
            yield Fault("edited-board", f"the current board of {name} is not the last that was stored")


def _logged_boards(store: Store) -> Iterator[Fault]:
    unknown = "SELECT value FROM json_each(?) WHERE value NOT IN (SELECT key FROM records)"
    missing: set[str] = set()
    for row, *name in store.execute("SELECT id, benchmark_id, gpu, stack FROM board_log"):
        if not (text := boards.logged_json(store, row)):
            yield Fault("edited-board", f"the board {' '.join(name).strip()} is not as it was stored")
        elif (board := orjson.loads(text))["id"] != name:
            yield Fault("edited-board", f"the board {' '.join(name).strip()} is another benchmark's")
        else:
            missing.update(key for (key,) in store.execute(unknown, (to_json([r["key"] for r in board["rows"]]),)))
    for key in sorted(missing):
        yield Fault("dangling-reference", f"a board has a row for the missing record {key}")


def _replies(store: Store) -> Iterator[Fault]:
    for hash_ in replies.damaged_bodies(store):
        yield Fault("edited-reply", f"the raw reply {hash_} no longer has that hash")


_NEWEST_CHANGE = "SELECT max(id) FROM change_log WHERE key = r.key AND commit_id IS NOT NULL"

# Each entry is a fault's code, its message, and a query for the subjects that have the fault.
_QUERIES = (
    (
        "state-disagrees",
        "{} is not in the state that its history ends in",
        f"SELECT r.key FROM records r LEFT JOIN change_log c ON c.id = ({_NEWEST_CHANGE})"
        " WHERE c.id IS NOT r.change_id OR r.state != iif(c.retraction IS NULL, c.state, 'retracted')",
    ),
    (
        "state-disagrees",
        "{} has a history but no record",
        "SELECT DISTINCT key FROM change_log WHERE key NOT IN (SELECT key FROM records)",
    ),
    (
        "state-disagrees",
        "the history of {} has a gap",
        "SELECT DISTINCT r.key FROM change_log r WHERE r.commit_id IS NOT NULL"
        f" AND (r.previous_id IS NOT ({_NEWEST_CHANGE} AND id < r.id)"
        " OR (r.kind = 'added') != (r.previous_id IS NULL))",
    ),
    (
        "state-disagrees",
        "the metrics of {} differ from its manifest's",
        "SELECT DISTINCT c.key FROM change_log c JOIN manifests m USING (digest),"
        " json_each(iif(json_valid(m.body), m.body, '{}'), '$.spec.sourceNative.metrics') metric"
        " JOIN json_each(c.fields) field ON field.key = metric.key WHERE field.value != metric.value",
    ),
    (
        "state-disagrees",
        "the count of active records of {} is wrong",
        "SELECT name FROM partitions p"
        " WHERE active != (SELECT count(*) FROM records WHERE partition_id = p.id AND state = 'active')"
        f" OR id IN ({active_counts.PARTITIONS_MISCOUNTED})",
    ),
    (
        "state-disagrees",
        "the board {} is not the last that was stored",
        "SELECT benchmark_id || ' ' || gpu || ' ' || stack FROM board_log l LEFT JOIN current_boards b"
        " USING (partition_id, benchmark_id, gpu, stack) GROUP BY partition_id, benchmark_id, gpu, stack"
        " HAVING max(l.id) IS NOT max(b.board_id)",
    ),
    (
        "state-disagrees",
        "the board {} is led by another record than its history ends in",
        "SELECT b.benchmark_id || ' ' || b.gpu || ' ' || b.stack FROM current_boards b"
        " WHERE b.partition_id NOT IN (SELECT left_partition_id FROM move_log)"
        # CROSS JOIN: go down the board until a row is active, and not through every active record.
        " AND (SELECT r.key FROM board_rows w CROSS JOIN records r ON r.key = w.key"
        "   WHERE (w.partition_id, w.benchmark_id, w.gpu, w.stack) = (b.partition_id, b.benchmark_id, b.gpu, b.stack)"
        "   AND r.state = 'active' ORDER BY w.position LIMIT 1)"
        " IS NOT (SELECT new FROM leader_log WHERE (partition_id, benchmark_id, gpu, stack)"
        "   = (b.partition_id, b.benchmark_id, b.gpu, b.stack) ORDER BY id DESC LIMIT 1)",
    ),
    (
        "dangling-reference",
        "the raw reply {} is gone, though a current record came from it",
        "SELECT DISTINCT s.hash FROM set_replies s JOIN replies b USING (hash) WHERE b.body IS NULL"
        " AND s.reply_set_id IN (SELECT c.reply_set_id FROM records r JOIN change_log c ON c.id = r.change_id)",
    ),
)


def _state(store: Store) -> Iterator[Fault]:
    for code, sentence, query in _QUERIES:
        for (subject,) in store.execute(query):
            yield Fault(code, sentence.format(subject))


def faults(store: Store) -> Generator[Fault, None, None]:
    checks: tuple[Callable[[Store], Iterator[Fault]], ...] = (_file, _manifests, _boards, _replies, _state)
    for check in checks:
        with store.reading():
            try:
                yield from check(store)
            except (sqlite3.DatabaseError, UnicodeError) as error:
                yield Fault("damaged-file", f"the check of the {check.__name__[1:]} stopped: {error}")
                store.connection.rollback()


def sizes(store: Store) -> dict[str, int]:
    return {
        "records": store.value("SELECT count(*) FROM records"),
        "manifests": store.value("SELECT count(*) FROM manifests"),
        "replies": store.value("SELECT count(*) FROM replies WHERE body IS NOT NULL"),
    }
