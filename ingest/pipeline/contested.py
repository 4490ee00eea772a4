"""Results that two files of one declared source both give.

A record normally moves to the partition that showed it last. If two files go on giving it different values, because the
declaration doesn't tell their rows apart, each such move would be an edit that never happened.
"""

from dataclasses import replace

from adapters.common.contract import Adapter, Normalised
from store import partitions, records
from store.database import LATEST, Store
from store.partitions import StoredPartition


def contested(store: Store, adapter: Adapter, normalised: Normalised, partition: int) -> dict[str, StoredPartition]:
    """Return the keys that another listed partition's last read gave another value, each with that partition."""
    if not adapter.declaration or adapter.fork_of:
        return {}
    others = {p.id: p for p in partitions.of_source(store, adapter.name).values() if p.id != partition and p.listed}
    seen = records.last_seen(store, (record.key for record in normalised.records)) if others else {}
    owners = {
        key: owner
        for key, last in seen.items()
        if (owner := others.get(last.partition)) and owner.reply_set_id == last.reply_set
    }
    theirs = records.with_keys(store, owners, LATEST)
    return {
        r.key: owners[r.key] for r in normalised.records if r.key in owners and r.value != theirs[r.key].record.value
    }


def set_aside(normalised: Normalised, owners: dict[str, StoredPartition]) -> None:
    """Make bad rows of the contested results."""
    if not owners:
        return
    for key, owner in owners.items():
        remedy = "tell the files apart with a {name} in `files`, and use it in `benchmark` or `gpu`"
        normalised.fault("bad-row", f"a result is in the file {owner.name} too, with another value: {remedy}", key)
    normalised.records = [record for record in normalised.records if record.key not in owners]
    normalised.boards = [
        replace(board, rows=[row for row in board.rows if row.key not in owners], complete=False)
        for board in normalised.boards
    ]
