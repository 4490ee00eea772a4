"""Changes that the source reports but that have not been accepted, and the operator's rejections."""

from collections.abc import Mapping

import orjson

from manifests.record import Record, Rejections, Statement
from store.database import Store, to_json


def _record(text: str) -> Record:
    return Record(**orjson.loads(text))


def of_partition(store: Store, partition: int) -> dict[str, Statement]:
    rows = store.execute(
        "SELECT s.key, s.record, s.reply_set_id, s.origin, s.detail_only, s.revived"
        " FROM records r CROSS JOIN statements s USING (key) WHERE r.partition_id = ?",
        (partition,),
    )
    return {
        key: Statement(_record(record), reply_set, origin, bool(detail_only), bool(revived))
        for key, record, reply_set, origin, detail_only, revived in rows
    }


def save(store: Store, old: Mapping[str, Statement], new: Mapping[str, Statement]) -> None:
    store.execute_many("DELETE FROM statements WHERE key = ?", [(key,) for key in old.keys() - new.keys()])
    store.execute_many(
        "INSERT OR REPLACE INTO statements VALUES (?, ?, ?, ?, ?, ?)",
        [
            (
                key,
                statement.reply_set,
                statement.origin,
                statement.detail_only,
                statement.revived,
                to_json(statement.record),
            )
            for key, statement in new.items()
            if statement is not old.get(key)
        ],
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
