"""The ledger of runs, the commits that order everything else, and the identity that a store's backups share."""

import hashlib
import os
import sqlite3
from dataclasses import dataclass
from typing import NamedTuple

import orjson

from manifests.canonical import Json
from manifests.source import COMMIT_PASS
from store.database import LATEST, Store, to_json, typed
from store.locks import is_locked
from store.privacy import message, operators_own


@dataclass(frozen=True)
class Run:
    id: int
    source: str
    mode: str
    outcome: str
    started_at: str
    finished_at: str | None
    actor: str | None
    reason: str | None
    error: str | None
    announced: bool
    tally: Json
    filtered: bool
    """Whether `--only` or `--tag` left out a partition that the store had read before."""
    command: str | None
    """A random id that is shared by the runs of one command."""
    revision: str | None
    """The git commit that it read, or the newest of several. A verdict has the commit of the holds that it decided."""


@dataclass(frozen=True)
class Span:
    """The commits with `after < id <= upto`, optionally only those of one run, source or command."""

    after: int = 0
    upto: int = LATEST
    run: int | None = None
    source: str | None = None
    command: str | None = None

    def sql(self) -> str:
        """Return a subquery for the commits' ids. Its named parameters are this span's fields."""
        query = "SELECT id FROM commits WHERE id > :after AND id <= :upto"
        if self.run is not None:
            query += " AND run_id = :run"
        if self.source is not None:
            query += " AND run_id IN (SELECT id FROM runs WHERE source = :source)"
        if self.command is not None:
            query += " AND run_id IN (SELECT id FROM runs WHERE command = :command)"
        return query


def new_command() -> str:
    """Return a name for one command's runs to share."""
    return os.urandom(8).hex()


def start_run(
    store: Store, source: str, mode: str, command: str | None, actor: str | None = None, reason: str | None = None
) -> int:
    run = store.insert(
        "INSERT INTO runs (source, mode, outcome, started_at, command, actor, reason, tally)"
        " VALUES (?, ?, 'running', ?, ?, ?, ?, '{}')",
        (source, mode, store.now(), command, actor, reason),
    )
    new_commit(store, run)
    return run


def discard_run(store: Store, run: int) -> None:
    """Delete a run that has written nothing."""
    store.execute("DELETE FROM commits WHERE run_id = ?", (run,))
    store.execute("DELETE FROM runs WHERE id = ?", (run,))


def mark_interrupted(store: Store, source: str) -> None:
    """Mark the source's unfinished runs as killed. The caller must hold the source's lock."""
    store.execute("UPDATE runs SET outcome = 'interrupted' WHERE source = ? AND outcome = 'running'", (source,))


def mark_filtered(store: Store, run: int) -> None:
    store.execute("UPDATE runs SET filtered = 1 WHERE id = ?", (run,))


def save_tally(store: Store, run: int, tally: Json) -> None:
    store.execute("UPDATE runs SET tally = ? WHERE id = ?", (to_json(tally), run))


def finish_run(store: Store, run: int, outcome: str, error: str | None) -> None:
    storable = error and error.encode(errors="backslashreplace").decode()
    store.execute(
        "UPDATE runs SET outcome = ?, finished_at = ?, error = ? WHERE id = ?", (outcome, store.now(), storable, run)
    )
    new_commit(store, run)


def new_commit(store: Store, run: int | None, partition: int | None = None) -> int:
    return store.insert(
        "INSERT INTO commits (run_id, partition_id, at, nonce) VALUES (?, ?, ?, random())",
        (run, partition, store.now()),
    )


# CROSS JOIN: reads have no index by commit, so scan them once, and reach a hold's reads through its partition.
_REVISIONS = """
WITH ours AS (SELECT id, run_id FROM commits WHERE run_id IN (SELECT value FROM json_each(:runs)))
SELECT m.run_id, r.imported_pass, r.placed_at, r.id FROM reads r CROSS JOIN ours m ON m.id = r.commit_id
    WHERE r.imported_pass LIKE :git
UNION ALL SELECT m.run_id, r.imported_pass, r.placed_at, r.id FROM holds h JOIN ours m ON m.id = h.closed_commit_id
    CROSS JOIN reads r ON r.partition_id = h.partition_id AND r.reply_set_id = h.reply_set_id AND r.commit_id < m.id
    WHERE h.state IN ('approved', 'rejected') AND r.imported_pass LIKE :git
ORDER BY 3, 4
"""


def _revisions(store: Store, runs: list[int]) -> dict[int, str]:
    """Return the git commit of each of these runs that has one."""
    if not runs:
        return {}
    rows = store.execute(_REVISIONS, {"runs": to_json(runs), "git": f"{COMMIT_PASS}%"})
    return {run: name.removeprefix(COMMIT_PASS) for run, name, _, _ in rows}


def _runs(store: Store, where: str, parameters: tuple[object, ...], limit: int = -1) -> list[Run]:
    rows = store.dicts(f"SELECT * FROM runs WHERE {where} ORDER BY id DESC LIMIT {limit:d}", parameters)
    revisions = _revisions(store, [row["id"] for row in rows if row["mode"] not in ("backfill", "sync", "replay")])
    for row in rows:
        row["tally"] = orjson.loads(row["tally"])
        row["actor"], row["reason"] = operators_own(row["actor"]), operators_own(row["reason"])
        row["error"] = row["error"] and message(row["error"])
        row["revision"] = revisions.get(row["id"]) or row["tally"].get("revision") or None
        if row["outcome"] == "running" and not is_locked(store.path, row["source"]):
            row["outcome"] = "interrupted"  # the source's next run will store this
    return typed(Run, (list(row.values()) for row in rows))


def recent_runs(store: Store, source: str | None = None, limit: int = -1) -> list[Run]:
    return _runs(store, "? IS NULL OR source = ?", (source, source), limit)


def count_runs(store: Store) -> int:
    return int(store.value("SELECT count(*) FROM runs"))


def runs_beside(store: Store, run: int) -> tuple[int | None, int | None]:
    """Return the numbers of the runs just before and just after this one."""
    before = store.value("SELECT max(id) FROM runs WHERE id < ?", (run,))
    return before, store.value("SELECT min(id) FROM runs WHERE id > ?", (run,))


def unannounced_runs(store: Store, source: str) -> list[Run]:
    """Return the finished runs that have not yet been considered for a notification, oldest first."""
    return _runs(store, "source = ? AND outcome != 'running' AND NOT announced", (source,))[::-1]


def mark_announced(store: Store, run: int, *, announced: bool = True) -> None:
    store.execute("UPDATE runs SET announced = ? WHERE id = ?", (announced, run))


def get_run(store: Store, run: int) -> Run | None:
    return next(iter(_runs(store, "id = ?", (min(run, LATEST),))), None)


def verdict_of(store: Store, run: int) -> tuple[str | None, str | None]:
    """Return who gave a verdict and why. Both are None if the run is not a verdict."""
    actor, reason = store.execute("SELECT actor, reason FROM runs WHERE id = ?", (run,)).fetchall()[0]
    return operators_own(actor), operators_own(reason)


def runs_in(store: Store, span: Span) -> list[Run]:
    """Return the runs that have a commit in a span, newest first."""
    ids = store.execute(f"SELECT DISTINCT run_id FROM commits WHERE id IN ({span.sql()})", vars(span))
    return _runs(store, "id IN (SELECT value FROM json_each(?))", (to_json([run for (run,) in ids]),))


def last_run(
    store: Store, source: str, modes: tuple[str, ...], outcomes: tuple[str, ...], *, unfiltered: bool = False
) -> Run | None:
    """Return the source's newest run with one of these modes and outcomes, or None.

    With `unfiltered`, skip runs whose filter left out a partition that had been read before.
    """
    newest = (
        "SELECT max(id) FROM runs WHERE source = ? AND outcome IN (SELECT value FROM json_each(?))"
        " AND mode IN (SELECT value FROM json_each(?)) AND NOT (? AND filtered)"
    )
    return next(iter(_runs(store, f"id = ({newest})", (source, to_json(outcomes), to_json(modes), unfiltered))), None)


def previous_sync(store: Store, run: Run) -> Run | None:
    """Return the backfill or sync before this run, skipping any that Ctrl-C stopped or that was filtered and ok."""
    by_ctrl_c = "outcome = 'interrupted' AND finished_at IS NOT NULL AND error IS NULL"
    where = f"source = ? AND id < ? AND mode IN ('backfill', 'sync') AND outcome != 'running' AND NOT ({by_ctrl_c})"
    return next(iter(_runs(store, f"{where} AND (NOT filtered OR outcome != 'ok')", (run.source, run.id), 1)), None)


def bounds(store: Store, span: Span) -> tuple[int, int]:
    """Return the id of the commit just before the span, and the id of the span's last commit."""
    if span.run is None:
        return span.after, span.upto
    first, last = store.execute("SELECT min(id), max(id) FROM commits WHERE run_id = ?", (span.run,)).fetchall()[0]
    return first - 1, last


def last_success(store: Store, source: str) -> str | None:
    """Return when the last unfiltered backfill or sync ended as ok or held, ignoring times in the future."""
    at: str | None = store.value(
        "SELECT max(finished_at) FROM runs WHERE source = ? AND outcome IN ('ok', 'held')"
        " AND mode IN ('backfill', 'sync') AND NOT filtered AND finished_at <= ?",
        (source, store.now()),
    )
    return at


def last_change_at(store: Store, source: str) -> str | None:
    # +id: find the source's runs by their index, instead of walking through every source's.
    at: str | None = store.value(
        "SELECT coalesce(finished_at, started_at) FROM runs WHERE source = ?"
        " AND (SELECT sum(value) FROM json_each(tally, '$.changes')) > 0 ORDER BY +id DESC LIMIT 1",
        (source,),
    )
    return at


def sources(store: Store) -> list[str]:
    return [name for (name,) in store.execute("SELECT DISTINCT source FROM runs ORDER BY source")]


def last_commit(store: Store) -> int:
    """Return the newest commit's id, or 0 if there is none."""
    return int(store.value("SELECT max(id) FROM commits") or 0)


def span_of_command(store: Store, run: Run, source: str | None) -> Span:
    """Return the span of all the runs that the same command made as this run, or of those of one source."""
    siblings = _runs(store, "command = ? AND (? IS NULL OR source = ?)", (run.command, source, source))
    if len(siblings) < 2:
        return Span(run=run.id)
    return Span(bounds(store, Span(run=siblings[-1].id))[0], source=source, command=run.command)


def last_commit_of_run(store: Store, run: int) -> int | None:
    commit: int | None = store.value("SELECT max(id) FROM commits WHERE run_id = ?", (min(run, LATEST),))
    return commit


def end_of_first_run(store: Store, source: str) -> int:
    """Return the last commit of the source's first run that added a record, or 0 if none has."""
    # +id: find the source's runs by their index, instead of walking through every source's.
    first = "SELECT id FROM runs WHERE source = ? AND json_extract(tally, '$.changes.added') > 0 ORDER BY +id LIMIT 1"
    return int(store.value(f"SELECT max(id) FROM commits WHERE run_id = ({first})", (source,)) or 0)


class Commit(NamedTuple):
    id: int
    partition_id: int | None
    at: str


def commits_of_run(store: Store, run: int) -> list[Commit]:
    rows = store.execute("SELECT id, partition_id, at FROM commits WHERE run_id = ? ORDER BY id", (run,))
    return [Commit(*row) for row in rows]


def commit_time(store: Store, commit: int) -> str | None:
    at: str | None = store.value("SELECT at FROM commits WHERE id = ?", (commit,))
    return at


def run_and_time(store: Store, commit: int) -> tuple[int, str]:
    ((run, at),) = store.execute("SELECT run_id, at FROM commits WHERE id = ?", (commit,)).fetchall()
    return run, at


def last_two_reads(store: Store, source: str) -> list[Run]:
    """Return the source's two newest backfills or syncs, newest first. Only the newest can still be running."""
    return _runs(store, "source = ? AND mode IN ('backfill', 'sync')", (source,), 2)


def derived_identity(db: sqlite3.Connection) -> str:
    """Make an identity for a store of format 1, which recorded none.

    It is a hash of the first run, so a store and its backups get the same one. With no run, it is random.
    """
    first = db.execute("SELECT source, mode, started_at FROM runs ORDER BY id LIMIT 1").fetchone()
    return hashlib.sha256(" ".join(first).encode()).hexdigest()[:32] if first else os.urandom(16).hex()


def identity_of(db: sqlite3.Connection) -> str:
    """Return the id that a store shares with its backups. This works on a store of any format."""
    if db.execute("PRAGMA user_version").fetchone()[0] == 1:
        return derived_identity(db)
    return str(db.execute("SELECT id FROM identity").fetchone()[0])


def mark_of_commit(db: sqlite3.Connection, commit: int) -> str | None:
    """Return what tells this commit from one with the same id in another history, or None if there is no such commit.

    A restored backup goes on to reuse ids, and an import can repeat times too, so each commit has a random number.
    One that was made before format 3 has only its time. This works on a store of any format.
    """
    rows = db.execute("SELECT * FROM commits WHERE id = ?", (commit,)).fetchall()
    if not rows:
        return None
    _, _, _, at, *nonce = rows[0]
    return f"{at} {nonce[0]}" if nonce and nonce[0] is not None else str(at)
