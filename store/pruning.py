"""Dropping the old raw replies that no current record or hold needs."""

from collections import defaultdict
from collections.abc import Collection
from typing import NamedTuple

from store import ledger, reads
from store.database import Store, to_json
from store.timeline import Timeline

_NEEDED_SETS = """
SELECT c.reply_set_id FROM records r JOIN change_log c ON c.id = r.change_id
UNION SELECT reply_set_id FROM holds WHERE state = 'open'
UNION SELECT c.reply_set_id FROM holds h JOIN change_log c ON c.hold_id = h.id WHERE h.state = 'open'
UNION SELECT reply_set_id FROM statements
UNION SELECT reply_set_id FROM partitions WHERE reply_set_id IS NOT NULL
UNION SELECT id FROM reply_sets WHERE NOT understood
-- A record that was only annotated, retracted or removed since still needs the replies that made its manifest.
UNION SELECT c.reply_set_id FROM records r JOIN change_log now ON now.id = r.change_id
    JOIN change_log c ON c.key = r.key AND c.digest = now.digest AND c.commit_id IS NOT NULL
"""
_PRUNABLE = """
WITH needed (hash) AS (
    SELECT hash FROM set_replies WHERE reply_set_id IN (SELECT value FROM json_each(?)) AND hash IS NOT NULL
)
SELECT hash, length(body) AS size FROM replies WHERE body IS NOT NULL AND hash NOT IN needed
    AND hash NOT IN (SELECT base FROM replies WHERE hash IN needed AND base IS NOT NULL AND body IS NOT NULL)
"""


class Kept(NamedTuple):
    """The reply sets that pruning must keep."""

    reply_sets: set[int]
    not_understood: int
    """How many of the sets are old, and are kept because the adapter could not use all of their replies."""


def sets_to_keep(store: Store, fetched_before: str) -> Kept:
    """Find the reply sets that a record or hold needs, and those of recent, unapplied and last usable reads."""
    timeline, not_understood = Timeline(store), 0
    kept, immovable = {id_ for (id_,) in store.execute(_NEEDED_SETS)}, reads.merged_under_a_hold(store)
    for source in ledger.sources(store):
        every = reads.of_source(timeline, source)
        kept |= {
            r.reply_set for r in every if r.placed_at >= fetched_before or r.result == "pending" or r.id in immovable
        }
        usable = (r for r in every if r.result in ("whole", "partial") and r.extent not in ("vanished", "stale"))
        kept |= set({read.partition_id: read.reply_set for read in usable}.values())
        not_understood += len({r.reply_set for r in every if not r.understood and r.placed_at < fetched_before})
    return Kept(kept, not_understood)


def sets_that_would_lose_replies(store: Store, kept: Collection[int]) -> dict[tuple[str, int], list[int]]:
    """Return, by source and partition, the reply sets that `drop_replies` would take something from."""
    rows = store.execute(
        "SELECT DISTINCT t.source, t.partition_id, t.id FROM set_replies s JOIN reply_sets t ON t.id = s.reply_set_id"
        f" WHERE t.partition_id IS NOT NULL AND s.hash IN (SELECT hash FROM ({_PRUNABLE})) ORDER BY t.id",
        (to_json(list(kept)),),
    )
    found = defaultdict(list)
    for source, partition, reply_set in rows:
        found[source, partition].append(reply_set)
    return found


def drop_replies(store: Store, fetched_before: str, kept: set[int], *, dry_run: bool) -> tuple[int, int]:
    """Drop the bodies of replies that are in no kept set, and return their number and stored size.

    Their hashes stay, since the history refers to them.
    """
    with store.reading() if dry_run else store.writing(durable=True):
        kept = kept | sets_to_keep(store, fetched_before).reply_sets  # a run may have written since they were chosen
        rows = store.execute(_PRUNABLE, (to_json(list(kept)),)).fetchall()
        if not dry_run:
            hashes = to_json([hash_ for hash_, _ in rows])
            store.execute("UPDATE replies SET body = NULL WHERE hash IN (SELECT value FROM json_each(?))", (hashes,))
    if rows and not dry_run:
        with store.write_lock():
            store.connection.executescript("PRAGMA incremental_vacuum")
    return len(rows), sum(size for _, size in rows)
