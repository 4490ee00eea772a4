"""The bytes of raw replies, each stored once under its hash."""

from collections.abc import Iterator

from manifests.canonical import sha256
from store.database import Store
from store.packing import may_use_a_base, pack, unpack


def load(store: Store, hash_: str) -> bytes | None:
    """Return a reply's bytes, or None if it was pruned or is damaged."""
    query = "SELECT r.body, base.body FROM replies r LEFT JOIN replies base ON base.hash = r.base WHERE r.hash = ?"
    for packed, base in store.execute(query, (hash_,)).fetchall():
        body = unpack(packed, base and unpack(base))
        if body is not None and sha256(body) == hash_:
            return body
    return None


def _base_for(store: Store, reply_set: int | None, path: str) -> str | None:
    found: str | None = store.value(
        "SELECT coalesce(r.base, r.hash) FROM set_replies s JOIN replies r USING (hash)"
        " WHERE s.reply_set_id = ? AND s.path = ?",
        (reply_set, path),
    )
    return found


def save(store: Store, hash_: str, body: bytes, path: str, earlier_set: int | None) -> None:
    """Store a reply's bytes, if possible as a difference from the earlier set's reply for the same path."""
    if not store.value("SELECT 1 FROM replies WHERE hash = ?", (hash_,)):
        base = _base_for(store, earlier_set, path) if may_use_a_base(body) else None
        packed, needs_base = pack(body, load(store, base) if base else None)
        store.execute(
            "INSERT INTO replies VALUES (?, ?, ?, ?)", (hash_, len(body), packed, base if needs_base else None)
        )
    elif load(store, hash_) is None:  # it is stored whole, since it may be the base of others
        store.execute("UPDATE replies SET body = ?, base = NULL WHERE hash = ?", (pack(body)[0], hash_))


def save_as_pruned(store: Store, hash_: str) -> None:
    store.execute("INSERT OR IGNORE INTO replies VALUES (?, 0, NULL, NULL)", (hash_,))


def damaged(store: Store) -> Iterator[str]:
    """Yield the hash of each reply whose stored bytes no longer match it."""
    for (hash_,) in store.execute("SELECT hash FROM replies WHERE body IS NOT NULL"):
        if load(store, hash_) is None:
            yield hash_
