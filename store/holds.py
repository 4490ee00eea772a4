"""Holds, which are suspicious changes that wait for an operator, with their verdicts and standing rejections."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import orjson

from manifests.board import Board
from manifests.record import Item, Record, Rejections, Statement
from store import ledger, privacy
from store.boards import board_as_json, board_from_json
from store.database import LATEST, Store, to_json, typed
from store.ledger import Span
from store.timeline import Timeline


@dataclass(frozen=True)
class Hold:
    id: int
    source: str
    partition_id: int
    partition: str
    state: str
    reason: str
    signature: str
    changes: int
    removals: int
    reply_set_id: int
    whole: bool
    vanished: bool
    run: int
    opened_at: str
    closed_run: int | None
    closed_commit: int | None


def _holds(store: Store, where: str, parameters: Sequence[Any] | Mapping[str, Any] = ()) -> list[Hold]:
    # CROSS JOIN and +h.id: start from the holds that match, by whichever index fits, and sort only those.
    rows = store.execute(
        "SELECT h.id, p.source, p.id, p.name, h.state, h.reason, h.signature, h.changes, h.removals, h.reply_set_id,"
        " h.whole, h.vanished, opened.run_id, opened.at, closed.run_id, closed.id"
        " FROM holds h CROSS JOIN partitions p ON p.id = h.partition_id"
        " CROSS JOIN commits opened ON opened.id = h.opened_commit_id"
        f" LEFT JOIN commits closed ON closed.id = h.closed_commit_id WHERE {where} ORDER BY +h.id",
        parameters,
    )
    return [replace(hold, reason=privacy.message(hold.reason)) for hold in typed(Hold, rows)]


def get(store: Store, hold: int) -> Hold | None:
    return next(iter(_holds(store, "h.id = ?", (min(hold, LATEST),))), None)


def every(store: Store) -> list[Hold]:
    return _holds(store, "1")


def open_holds(store: Store, source: str | None = None) -> list[Hold]:
    return _holds(store, "h.state = 'open' AND (? IS NULL OR p.source = ?)", (source, source))


def open_hold_of(store: Store, partition: int) -> Hold | None:
    return next(iter(_holds(store, "h.state = 'open' AND h.partition_id = ?", (partition,))), None)


def open_at(store: Store, upto: int) -> list[Hold]:
    if upto == LATEST:
        return open_holds(store)
    return _holds(store, "opened.id <= :upto AND (closed.id IS NULL OR closed.id > :upto)", {"upto": upto})


_OUTLASTED_ITS_RUN = "opened.run_id IS NOT closed.run_id"
"""A run that begins with a replay can open a hold and then close it. Nobody ever had to decide that one."""


def proposed_in(store: Store, span: Span) -> list[Hold]:
    proposed = f"h.id IN (SELECT hold_id FROM hold_log WHERE commit_id IN ({span.sql()}))"
    return _holds(store, f"{proposed} AND {_OUTLASTED_ITS_RUN}", vars(span))


def proposed_by_run(store: Store, run: int, partition: int) -> Hold | None:
    """Return the last hold that a run opened or proposed again on a partition."""
    where = "h.id IN (SELECT hold_id FROM hold_log JOIN commits m ON m.id = commit_id WHERE m.run_id = ?) AND p.id = ?"
    return next(reversed(_holds(store, where, (run, partition))), None)


def lapsed_in_run(store: Store, run: int, partition: int) -> bool:
    """Tell whether a run closed a partition's hold without a verdict."""
    where = "h.state IN ('replaced', 'recovered') AND closed.run_id = ? AND h.partition_id = ?"
    return bool(_holds(store, where, (run, partition)))


def closed_in(store: Store, span: Span) -> list[Hold]:
    return _holds(store, f"h.closed_commit_id IN ({span.sql()}) AND {_OUTLASTED_ITS_RUN}", vars(span))


def decided(store: Store, partition: int | None = None) -> list[Hold]:
    """Return the holds that were approved or rejected, in the order of their verdicts."""
    found = _holds(store, "h.state IN ('approved', 'rejected') AND (? IS NULL OR p.id = ?)", (partition, partition))
    return sorted(found, key=lambda hold: hold.closed_commit or 0)


def next_of_partition(store: Store, hold: Hold) -> int | None:
    query = "SELECT min(id) FROM holds WHERE partition_id = ? AND id > ?"
    found: int | None = store.value(query, (hold.partition_id, hold.id))
    return found


def items(store: Store, hold: int) -> set[Item]:
    """Return the key, kind and new digest of each change that the hold proposes."""
    # +commit_id: use the index of holds, since every hold's changes have no commit.
    query = "SELECT key, kind, digest FROM change_log WHERE hold_id = ? AND +commit_id IS NULL"
    return set(store.execute(query, (hold,)))


def create(
    store: Store, commit: int, partition: int, reason: str, signature: str, changes: int, removals: int, reply_set: int
) -> int:
    return store.insert(
        "INSERT INTO holds VALUES (NULL, ?, 'open', ?, ?, ?, ?, ?, NULL, ?, 0, 0, '[]')",
        (partition, reason, signature, changes, removals, commit, reply_set),
    )


def record_proposal(
    store: Store, commit: int, hold: int, reply_set: int, boards: Iterable[Board], *, whole: bool, vanished: bool
) -> None:
    """Record that a read proposes this hold. The hold takes that read's boards, which may have new entrants."""
    store.execute(
        "UPDATE holds SET reply_set_id = ?, whole = ?, vanished = ?, boards = ? WHERE id = ?",
        (reply_set, whole, vanished, to_json([board_as_json(board) for board in boards]), hold),
    )
    store.execute("INSERT INTO hold_log VALUES (?, ?)", (commit, hold))


def boards(store: Store, hold: int) -> list[Board]:
    stored = store.value("SELECT boards FROM holds WHERE id = ?", (hold,))
    return [board_from_json(board) for board in orjson.loads(stored)]


def close(store: Store, commit: int, hold: int, state: str) -> None:
    store.execute("UPDATE holds SET state = ?, closed_commit_id = ? WHERE id = ?", (state, commit, hold))


@dataclass(frozen=True)
class HoldVerdict:
    approved: bool
    source: str
    partition_id: int
    signature: str
    items: frozenset[Item]
    """The changes that were decided. It is empty for a hold that changed only boards."""
    hold: int
    run: int
    commit: int
    placed_at: str

    def is_about(self, signature: str, items: Iterable[Item]) -> bool:
        """Tell whether this verdict applies to the hold that has this signature and these items.

        One shared change is enough. Changes are matched by key and kind alone, because a corrected adapter may have
        given them new digests. A verdict on boards alone applies to any hold on boards alone.
        """
        changes = {item[:2] for item in items}
        if signature == self.signature or not (changes or self.items):
            return True
        return any(item[:2] in changes for item in self.items)


def _time_of_verdict(timeline: Timeline, hold: Hold) -> str:
    """Return when a hold was decided, but no later than any imported read that was applied on top of the verdict.

    An import can apply old reads one by one in runs that are dated now, with verdicts between them.
    """
    store = timeline.store
    at = timeline.place(hold.closed_run, ledger.commit_time(store, hold.closed_commit or 0) or "")
    following: str | None = store.value(
        "SELECT min(placed_at) FROM reads WHERE partition_id = ? AND commit_id > ? AND imported_pass IS NOT NULL"
        " AND held IS NOT NULL AND merged_in IS NULL",
        (hold.partition_id, hold.closed_commit),
    )
    return min(at, following or at)


def verdicts(timeline: Timeline, partition: int | None = None) -> list[HoldVerdict]:
    """Return the verdicts on holds, oldest first."""
    store = timeline.store
    return [
        HoldVerdict(
            hold.state == "approved",
            hold.source,
            hold.partition_id,
            hold.signature,
            frozenset(items(store, hold.id)),
            hold.id,
            hold.closed_run or 0,
            hold.closed_commit or 0,
            _time_of_verdict(timeline, hold),
        )
        for hold in decided(store, partition)
    ]


def _record(text: str) -> Record:
    return Record(**orjson.loads(text))


def statements_of(store: Store, partition: int) -> dict[str, Statement]:
    # CROSS JOIN: start from the partition's records, since statements have no index by partition.
    rows = store.execute(
        "SELECT s.key, s.record, s.reply_set_id, s.origin, s.detail_only, s.revived"
        " FROM records r CROSS JOIN statements s USING (key) WHERE r.partition_id = ?",
        (partition,),
    )
    return {
        key: Statement(_record(record), reply_set, origin, bool(detail_only), bool(revived))
        for key, record, reply_set, origin, detail_only, revived in rows
    }


def save_statements(store: Store, old: Mapping[str, Statement], new: Mapping[str, Statement]) -> None:
    changed = {key: statement for key, statement in new.items() if statement is not old.get(key)}
    store.execute_many("DELETE FROM statements WHERE key = ?", [(key,) for key in old.keys() - new.keys()])
    store.execute_many(
        "INSERT OR REPLACE INTO statements VALUES (?, ?, ?, ?, ?, ?)",
        [(key, s.reply_set, s.origin, s.detail_only, s.revived, to_json(s.record)) for key, s in changed.items()],
    )


def rejections(store: Store, partition: int) -> Rejections:
    rows = store.execute("SELECT key, kind, record FROM rejections WHERE partition_id = ?", (partition,))
    return {(key, kind): _record(record) if record else None for key, kind, record in rows}


def save_rejections(store: Store, partition: int, old: Rejections, new: Rejections) -> None:
    if old != new:
        store.execute("DELETE FROM rejections WHERE partition_id = ?", (partition,))
        store.execute_many(
            "INSERT INTO rejections VALUES (?, ?, ?, ?)",
            [(partition, key, kind, record and to_json(record)) for (key, kind), record in new.items()],
        )
