"""The queries that match a catalog's copies with the records that were read at their own source."""

from collections.abc import Iterable
from typing import NamedTuple

import orjson

from store.database import Store, to_json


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
    rows = store.execute(
        "SELECT key, digest, external_id, json_extract(extra, '$.aliases'), observed_at, value FROM change_log"
        " WHERE substr(comparison_key, 8, 8) = substr(:key, 8, 8) AND +comparison_key = :key"
        " AND +commit_id <= :upto ORDER BY +id",
        {"key": comparison_key, "upto": upto},
    )
    return [
        Identity(key, digest, id_, orjson.loads(aliases or "[]"), *rest) for key, digest, id_, aliases, *rest in rows
    ]


def inactive_with_ids(store: Store, external_ids: Iterable[str], upto: int) -> list[tuple[str, str, str]]:
    """Return the key, digest and external id of each record that has one of these ids and is not active."""
    rows = store.execute(
        "SELECT c.key, c.digest, c.external_id FROM json_each(:ids) j"
        " CROSS JOIN external_ids e ON e.ending = j.value CROSS JOIN change_log c ON c.id = ("
        "  SELECT id FROM change_log WHERE key = e.key AND commit_id <= :upto ORDER BY commit_id DESC, id DESC LIMIT 1)"
        " WHERE c.state != 'active' OR c.retraction IS NOT NULL",
        {"ids": to_json(sorted({each.rpartition("/")[2] for each in external_ids})), "upto": upto},
    )
    return rows.fetchall()
