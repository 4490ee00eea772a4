"""The queries that match a catalog's copies with the records that were read at their own source."""

from typing import NamedTuple

import orjson

from store.database import Store


class Identity(NamedTuple):
    """What one version of a record can be recognised by."""

    key: str
    digest: str
    external_id: str
    aliases: list[str]
    observed_at: str
    value: float | None


def ever_under(store: Store, comparison_key: str, upto: int) -> list[Identity]:
    """Return the identity of every version that has had this comparison key, oldest first."""
    # The plus signs leave SQLite only the index of comparison keys, and not that of commits or the order of ids.
    rows = store.execute(
        "SELECT key, digest, external_id, json_extract(extra, '$.aliases'), observed_at, value FROM change_log"
        " WHERE substr(comparison_key, 8, 8) = substr(:key, 8, 8) AND +comparison_key = :key"
        " AND +commit_id <= :upto ORDER BY +id",
        {"key": comparison_key, "upto": upto},
    )
    return [
        Identity(key, digest, id_, orjson.loads(aliases or "[]"), *rest) for key, digest, id_, aliases, *rest in rows
    ]


def namesakes_of_inactive(store: Store, source: str, upto: int) -> list[tuple[str, str, str, str]]:
    """Pair a source's records with the inactive ones elsewhere whose ids end alike. Each has its key and digest."""
    newest = (
        "(SELECT id FROM change_log WHERE key = {} AND commit_id <= :upto ORDER BY commit_id DESC, id DESC LIMIT 1)"
    )
    # CROSS JOIN keeps this order, which starts from the few records that may be inactive.
    rows = store.execute(
        "SELECT copy.key, copy.digest, c.key, c.digest"
        " FROM (SELECT key FROM records WHERE state != 'active'"
        " UNION SELECT key FROM change_log WHERE commit_id > :upto)"
        f" maybe CROSS JOIN change_log c ON c.id = {newest.format('maybe.key')}"
        " CROSS JOIN external_ids e ON e.ending = substr(c.external_id, length(rtrim(c.external_id,"
        " replace(c.external_id, '/', ''))) + 1) AND e.key BETWEEN :source || '/' AND :source || '0'"
        f" CROSS JOIN change_log copy ON copy.id = {newest.format('e.key')}"
        " WHERE (c.state != 'active' OR c.retraction IS NOT NULL) AND copy.external_id = c.external_id",
        {"source": source, "upto": upto},
    )
    return rows.fetchall()
