"""Each source's title, credit and scoring, stored so that its results can be read with no adapter installed."""

import orjson

from manifests.canonical import Json
from store.database import Store, to_json

_NO_EDITS = """CREATE TRIGGER history_is_not_edited BEFORE UPDATE ON change_log
BEGIN SELECT raise(ABORT, 'change_log is append-only'); END"""


def get(store: Store, source: str) -> Json | None:
    text = store.value("SELECT description FROM sources WHERE name = ?", (source,))
    return dict(orjson.loads(text)) if text else None


def save(store: Store, source: str, description: Json) -> None:
    """Store a source's description. The first one also fills in the unit and direction that format 1's records lack."""
    stored = get(store, source)
    if stored != description:
        store.execute("INSERT OR REPLACE INTO sources VALUES (?, ?)", (source, to_json(description)))
    if stored is None and store.value("SELECT 1 FROM partitions WHERE source = ?", (source,)):
        measure = description["measure"]
        store.execute("DROP TRIGGER history_is_not_edited")
        store.execute(
            "UPDATE change_log SET unit = ?, higher_wins = ? WHERE unit IS NULL AND key BETWEEN ? AND ?",
            (measure["unit"], measure["higher_wins"], f"{source}/", f"{source}0"),
        )
        store.execute(_NO_EDITS)
        store.execute(
            "UPDATE statements SET record = json_set(record, '$.unit', ?, '$.higher_wins', json(?))"
            " WHERE key BETWEEN ? AND ?",
            (measure["unit"], to_json(measure["higher_wins"]), f"{source}/", f"{source}0"),
        )
