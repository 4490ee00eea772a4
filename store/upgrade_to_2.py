"""Filling format 2's tables from what format 1 recorded.

A released migration must never change, so this has its own SQL and uses little of the store's other code.
"""

import sqlite3
from collections import defaultdict
from typing import Any, NamedTuple

import orjson

from store.ledger import derived_identity
from store.packing import board_checksum, finding_hash


def fill(db: sqlite3.Connection) -> None:
    db.execute("INSERT INTO identity VALUES (?)", (derived_identity(db),))
    _link_reads(db)
    _mark_understood(db)
    _keep_statements(db)
    _note_boards_kept_back(db)
    _share_findings(db)
    _list_board_rows(db)
    db.create_function("board_checksum", 1, board_checksum)
    db.execute("UPDATE board_log SET checksum = board_checksum(CAST(board AS BLOB))")
    for table in ("read_log", "old_rejections", "old_finding_log"):
        db.execute(f"DROP TABLE {table}")


class _Visit(NamedTuple):
    """What one backfill or sync wrote about one partition, or about the listing."""

    started_at: str
    last_at: str
    commit: int
    at: str
    result: str | None
    held: bool
    wrote: bool
    outcome: str


_VISITS = """
SELECT m.partition_id, r.source, r.started_at, max(m.at),
    coalesce(max(l.commit_id), min(m.id)), coalesce(max(iif(l.result IS NULL, NULL, m.at)), min(m.at)), max(l.result),
    max(EXISTS (SELECT 1 FROM hold_log WHERE commit_id = m.id)),
    max(EXISTS (SELECT 1 FROM change_log WHERE commit_id = m.id)
        OR m.id IN (SELECT commit_id FROM benchmark_log WHERE withdrawn)), r.outcome
FROM commits m JOIN runs r ON r.id = m.run_id
LEFT JOIN read_log l ON l.partition_id = m.partition_id AND l.commit_id = m.id
WHERE r.mode IN ('backfill', 'sync') GROUP BY r.id, m.partition_id ORDER BY r.id, m.partition_id
"""


def _link_reads(db: sqlite3.Connection) -> None:
    """Fill `reads` by matching each of format 1's logged reads to its set of replies.

    Format 1 stored a set only when it differed from the last, and a run reads a partition once. So a set belongs to the
    run during which it was fetched, and to the later runs that brought no new one.
    """
    waiting: dict[tuple[str, int | None], list[tuple[int, str, int]]] = defaultdict(list)
    for source, partition, *reply_set in db.execute(
        "SELECT source, partition_id, id, fetched_at, whole FROM reply_sets ORDER BY id DESC"
    ):
        waiting[source, partition].append((reply_set[0], reply_set[1], reply_set[2]))
    current: dict[tuple[str, int | None], tuple[int, str, int]] = {}
    last_commit: dict[tuple[str, int | None], int] = {}
    rows: list[tuple[Any, ...]] = []
    for partition, source, *facts in db.execute(_VISITS).fetchall():
        visit, subject = _Visit(*facts), (source, partition)
        sets, last_commit[subject] = waiting[subject], visit.commit
        during = bool(sets) and visit.started_at <= sets[-1][1] <= visit.last_at
        if is_new := during or bool(sets and visit.result and subject not in current):
            current[subject] = sets.pop()
        if partition is None:
            if is_new or (subject in current and visit.outcome not in ("interrupted", "running")):
                result = "whole" if current[subject][2] else "failed" if visit.outcome == "failed" else "partial"
                rows.append((visit.commit, None, current[subject][0], "full", result, visit.at, None))
        elif subject in current and (visit.result or is_new):
            result = visit.result or "pending"
            rows.append((visit.commit, partition, current[subject][0], "full", result, visit.at, visit.held))
        elif (visit.held or visit.wrote) and (source, None) in current:
            rows.append((visit.commit, partition, current[source, None][0], "vanished", "whole", visit.at, visit.held))
    for subject, sets in waiting.items():  # only if the clock jumped during a run
        if subject in last_commit:
            rows += [(last_commit[subject], subject[1], id_, "cut", "pending", at, None) for id_, at, _ in sets[::-1]]
    db.executemany(
        "INSERT INTO reads (commit_id, partition_id, reply_set_id, extent, result, fetched_at, held)"
        " VALUES (?, ?, ?, ?, ?, ?, ?)",
        rows,
    )


def _mark_understood(db: sqlite3.Connection) -> None:
    """Mark the reply sets whose read was complete, or whose only faults were replies that never arrived."""
    harmless = "('unknown-field', 'window-gap', 'definition-changed', 'author-renamed', 'page-missing')"
    db.execute(
        "UPDATE reply_sets SET understood = 1 WHERE whole"
        " OR NOT EXISTS (SELECT 1 FROM set_replies WHERE reply_set_id = reply_sets.id AND hash IS NOT NULL)"
        " OR id IN (SELECT r.reply_set_id FROM reads r WHERE r.partition_id IS NOT NULL AND r.result != 'pending'"
        "   AND r.extent = 'full' AND NOT EXISTS (SELECT 1 FROM old_finding_log f WHERE f.commit_id = r.commit_id"
        f"     AND f.code NOT IN {harmless} AND NOT (f.code = 'fetch-failed' AND f.subject IN"
        "       (SELECT path FROM set_replies WHERE reply_set_id = r.reply_set_id AND hash IS NULL))))"
    )


_RECORD = """json_patch(json_object(
    'key', c.key, 'external_id', c.external_id, 'benchmark', c.benchmark, 'benchmark_id', c.benchmark_id,
    'digest', c.digest, 'comparison_key', c.comparison_key, 'observed_at', c.observed_at,
    'author_id', c.author_id, 'author_name', c.author_name, 'gpu', c.gpu, 'stack', c.stack, 'state', c.state,
    'reason', c.reason, 'reply', c.reply), '{}')"""


def _keep_statements(db: sqlite3.Connection) -> None:
    """Fill `statements` from open holds and standing rejections. Removals are inferred, so they have none."""
    db.execute("INSERT OR IGNORE INTO rejections SELECT partition_id, key, kind, NULL FROM old_rejections")
    rows = db.execute(
        f"SELECT c.key, c.kind, c.reply_set_id, c.origin, c.detail_only, {_RECORD}, c.value, c.fields, c.extra,"
        " h.partition_id, h.state, c.digest != now.digest"
        " FROM holds h JOIN change_log c ON c.hold_id = h.id AND c.commit_id IS NULL"
        " JOIN records r ON r.key = c.key JOIN change_log now ON now.id = r.change_id"
        " WHERE c.kind != 'removed' AND (h.state = 'open' OR h.state = 'rejected'"
        "   AND (c.key, c.kind, c.digest) IN (SELECT key, kind, digest FROM old_rejections)) ORDER BY c.id"
    ).fetchall()
    for key, _, reply_set, origin, detail_only, head, value, fields, extra, partition, state, edited in rows:
        whole = orjson.loads(head) | {"value": value, "fields": orjson.loads(fields)} | orjson.loads(extra)
        record = orjson.dumps(whole).decode()
        db.execute(
            "INSERT OR REPLACE INTO statements VALUES (?, ?, ?, ?, 0, ?)", (key, reply_set, origin, detail_only, record)
        )
        if state == "rejected" and edited:
            db.execute("INSERT OR REPLACE INTO rejections VALUES (?, ?, 'changed', ?)", (partition, key, record))
    db.execute("DELETE FROM rejections WHERE kind = 'changed' AND record IS NULL")


def _note_boards_kept_back(db: sqlite3.Connection) -> None:
    rows = db.execute(
        "SELECT h.partition_id, h.state, h.boards, m.id, m.at FROM holds h JOIN commits m ON m.id = h.opened_commit_id"
        " WHERE h.state = 'open' OR h.state = 'rejected' AND h.partition_id IN (SELECT partition_id FROM rejections)"
        " ORDER BY h.id"
    ).fetchall()
    kept = {}
    for partition, state, boards, commit, at in rows:
        for board in orjson.loads(boards):
            stored = db.execute(
                "SELECT l.board, l.commit_id FROM current_boards b JOIN board_log l ON l.id = b.board_id"
                " WHERE (b.partition_id, b.benchmark_id, b.gpu, b.stack) = (?, ?, ?, ?)",
                (partition, *board["id"]),
            ).fetchone()
            if stored and stored[1] < commit and orjson.loads(stored[0]) != board:
                kept[partition, *board["id"]] = ("held" if state == "open" else "rejected", at, commit)
    db.executemany(
        "INSERT INTO kept_back VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, NULL)", [board + why for board, why in kept.items()]
    )


def _share_findings(db: sqlite3.Connection) -> None:
    db.create_function("finding_hash", 4, finding_hash)
    hashed = "finding_hash(o.code, o.message, o.subject, o.raw)"
    db.execute(
        f"INSERT OR IGNORE INTO findings SELECT NULL, {hashed}, code, message, subject, raw FROM old_finding_log o"
    )
    # CROSS JOIN: hash each old finding once, and look that hash up.
    db.execute(
        "INSERT INTO finding_log SELECT o.commit_id, o.id, f.id"
        f" FROM old_finding_log o CROSS JOIN findings f ON f.hash = {hashed}"
    )


def _list_board_rows(db: sqlite3.Connection) -> None:
    query = "SELECT b.partition_id, l.board FROM current_boards b JOIN board_log l ON l.id = b.board_id"
    for partition, text in db.execute(query):
        board = orjson.loads(text)
        for position, row in enumerate(board["rows"]):
            values = (row["rank"], row["key"], row["entrant"], row["score"], orjson.dumps(row["metrics"]).decode())
            db.execute(
                "INSERT INTO board_rows VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (partition, *board["id"], position, *values),
            )
