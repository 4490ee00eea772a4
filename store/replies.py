"""Raw replies: compressed, keyed by their hash, and grouped by the read that fetched them."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from manifests.canonical import Json, sha256
from manifests.source import COMMIT_PASS, Partition, Read, Reply
from store import privacy, sources
from store.database import Store, to_json
from store.errors import Inconsistent
from store.packing import may_use_a_base, pack, unpack
from store.reads import StoredRead

_Content = list[tuple[str, str, int | None, str | None, str | None]]


def _content(read: Read) -> _Content:
    return [
        (r.path, r.url, r.status, (r.pruned_hash or sha256(r.body)) if r.ok else None, r.error)
        for r in read.replies.values()
    ]


def _listed_as(read: Read) -> str | None:
    if read.partition:
        return to_json({"id": read.partition.id, "name": read.partition.name, "data": read.partition.data})
    return to_json(sources.roster_reference(read.roster)) if read.roster else None


def fingerprint_of(read: Read) -> str:
    """Return the fingerprint that a set of this read's replies would have."""
    return _fingerprint(_listed_as(read), _content(read))


def stored_fingerprint(store: Store, reply_set: int | None) -> str | None:
    found: str | None = store.value("SELECT fingerprint FROM reply_sets WHERE id = ?", (reply_set,))
    return found


def _fingerprint(listed_as: str | None, content: _Content) -> str:
    return hashlib.sha256(orjson.dumps([listed_as, content])).hexdigest()


def _for_reuse(reply: Reply) -> tuple[str | None, str | None, bool, str | None]:
    return reply.etag, reply.last_modified, reply.immutable, reply.content_id


def save(store: Store, read: Read, partition_id: int | None, last: int | None) -> int:
    """Store one read's replies, and return the id of their reply set.

    If they equal the replies of the set `last`, that set is reused.
    """
    replies, content = list(read.replies.values()), _content(read)
    hashes = [row[3] for row in content]
    listed_as = _listed_as(read)
    if read.roster:
        sources.save_roster(store, read.roster)
    fingerprint = _fingerprint(listed_as, content)
    for reply, hash_ in zip(replies, hashes, strict=True):
        if reply.pruned_hash:
            _save_as_pruned(store, reply.pruned_hash)
        elif hash_:  # a listing is never stored as a difference, so that the one before it can be pruned
            _save_body(store, hash_, reply.body, reply.path, last if partition_id else None)
    if last is not None and fingerprint == stored_fingerprint(store, last):
        store.execute_many(
            "UPDATE set_replies SET (etag, last_modified, immutable, content_id) = (?, ?, ?, ?)"
            " WHERE reply_set_id = ? AND position = ?",
            [(*_for_reuse(reply), last, n) for n, reply in enumerate(replies) if any(_for_reuse(reply))],
        )
        return last
    reply_set = store.insert(
        "INSERT INTO reply_sets (source, partition_id, fetched_at, fingerprint, listed_as) VALUES (?, ?, ?, ?, ?)",
        (read.source, partition_id, read.at, fingerprint, listed_as),
    )
    store.execute_many(
        "INSERT INTO set_replies VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        [
            (reply_set, position, *row, *_for_reuse(reply))
            for position, (row, reply) in enumerate(zip(content, replies, strict=True))
        ],
    )
    return reply_set


def is_kept(store: Store, read: Read) -> bool:
    """Tell whether the store already has this read, whether it was fetched or imported."""
    partition = read.partition and store.value(
        "SELECT id FROM partitions WHERE source = ? AND ref = ?", (read.source, read.partition.id)
    )
    if read.partition and partition is None:
        return False
    # CROSS JOIN: start from the reads at that time, and not from all of the source's replies.
    rows = store.execute(
        "SELECT r.extent, r.imported_pass, s.listed_as, s.fingerprint FROM reads r"
        " CROSS JOIN reply_sets s ON s.id = r.reply_set_id"
        " WHERE r.partition_id IS ? AND r.fetched_at = ? AND s.source = ?",
        (partition, read.fetched_at, read.source),
    )
    for extent, imported_pass, listed_as, fingerprint in rows.fetchall():
        if extent != read.extent or (
            str(imported_pass).startswith(COMMIT_PASS) and imported_pass != read.imported_pass
        ):
            continue  # two git commits can be made in one second
        if read.partition is None:  # its replies may have been pruned in one store and not in the other
            if listed_as == _listed_as(read):
                return True
        elif extent == "vanished" or fingerprint == fingerprint_of(read):
            return True
    return False


def mark(store: Store, reply_set: int, *, whole: bool | None = None, understood: bool) -> None:
    store.execute(
        "UPDATE reply_sets SET whole = coalesce(?, whole), understood = ? WHERE id = ?", (whole, understood, reply_set)
    )


def last_listing(store: Store, source: str) -> int | None:
    found: int | None = store.value(
        "SELECT max(id) FROM reply_sets WHERE source = ? AND partition_id IS NULL", (source,)
    )
    return found


def _replies(store: Store, reply_set: int | None, where: str) -> list[tuple[Reply, bool]]:
    """Load a set's replies, each with whether its bytes are intact."""
    rows = store.execute(
        "SELECT s.path, s.url, s.status, s.hash, s.error, s.etag, s.last_modified, s.immutable, s.content_id"
        " FROM reply_sets t JOIN set_replies s ON s.reply_set_id = t.id"
        f" WHERE t.id = ? AND {where} ORDER BY s.position",
        (reply_set,),
    )
    found = []
    for path, url, status, hash_, error, etag, modified, immutable, content_id in rows:
        body = load_body(store, hash_) if hash_ else b""
        reply = Reply(path, url, status, body or b"", error, etag, modified, bool(immutable), content_id)
        reply.pruned_hash = hash_ if body is None else None
        found.append((reply, body is not None))
    return found


def _last_findings(store: Store, reply_set: int | None) -> set[tuple[str, str]]:
    """Return the subject and code of each finding from the last run that read these replies."""
    # CROSS JOIN: narrow down to that run's commits before looking at any finding.
    rows = store.execute(
        "SELECT f.subject, f.code FROM reply_sets t CROSS JOIN commits m ON m.partition_id IS t.partition_id"
        " AND m.run_id = (SELECT run_id FROM commits WHERE id = (SELECT commit_id FROM reads"
        "   WHERE partition_id IS t.partition_id AND reply_set_id = t.id ORDER BY id DESC LIMIT 1))"
        " CROSS JOIN finding_log l ON l.commit_id = m.id CROSS JOIN findings f ON f.id = l.finding_id WHERE t.id = ?",
        (reply_set,),
    )
    return set(rows)


def reusable(store: Store, reply_set: int | None) -> dict[str, Reply]:
    """Return the replies of a set that can save a download, keyed by URL and by content id.

    An immutable reply, even a 404, is reused without a request. The exception is a reply that a finding names, since
    that may have been a proxy's page. A reply with an ETag or Last-Modified is included for a conditional request, if
    its read was whole.
    """
    where = (
        "s.error IS NULL AND (s.immutable OR s.content_id IS NOT NULL"
        " OR t.whole AND s.hash IS NOT NULL AND coalesce(s.etag, s.last_modified) IS NOT NULL)"
    )
    found = [reply for reply, intact in _replies(store, reply_set, where) if intact]
    if any(reply.immutable or reply.content_id for reply in found):
        findings = _last_findings(store, reply_set)
        named = {subject for subject, _ in findings}
        found = [r for r in found if (r.path not in named if r.ok else (r.path, "fetch-failed") not in findings)]
    return {name: reply for reply in found for name in (reply.url, reply.content_id) if name}


def is_pruned(store: Store, reply_set: int) -> bool:
    query = "SELECT 1 FROM set_replies s JOIN replies r USING (hash) WHERE s.reply_set_id = ? AND r.body IS NULL"
    return bool(store.value(query, (reply_set,)))


def hash_of(store: Store, reply_set: int, path: str) -> str | None:
    """Return the hash of the set's reply for this path, or None if there is none or it failed."""
    found: str | None = store.value(
        "SELECT hash FROM set_replies WHERE reply_set_id = ? AND path = ?", (reply_set, path)
    )
    return found


def answer_to(store: Store, reply_set: int, path: str) -> tuple[int, str | None] | None:
    """Return the status and hash of the set's reply for this path, if it said what is there. A 404 has no hash."""
    query = (
        "SELECT status, hash FROM set_replies WHERE reply_set_id = ? AND path = ? AND (hash NOT NULL OR status = 404)"
    )
    return next(iter(store.execute(query, (reply_set, path)).fetchall()), None)


def load(store: Store, stored: StoredRead) -> Read:
    """Rebuild a Read from the store. Raises Inconsistent if a partition's reply is damaged.

    A partition's reply that was pruned has a `pruned_hash` and no body.
    A listing whose replies were pruned is returned without them, since its roster is all that is needed.
    """
    query = "SELECT source, listed_as FROM reply_sets WHERE id = ?"
    source, listed_as = store.execute(query, (stored.reply_set,)).fetchall()[0]
    read = Read(
        source=source,
        fetched_at=stored.fetched_at,
        extent=stored.extent,
        placed_at=stored.placed_at,
        imported_pass=stored.imported_pass,
    )
    if stored.extent == "vanished":
        query = "SELECT ref, name FROM partitions WHERE id = ?"
        read.partition = Partition(*store.execute(query, (stored.partition_id,)).fetchall()[0])
        return read
    found = _replies(store, stored.reply_set, "1")
    lost = [reply.url for reply, intact in found if not intact]
    if stored.partition_id is None:
        read.roster = sources.load_roster(store, orjson.loads(listed_as)) if listed_as else None
        read.whole = stored.result == "whole"
        found = [] if lost else found
    elif lost and not is_pruned(store, stored.reply_set):
        raise Inconsistent(f"the stored reply of {lost[0]} is damaged: a backfill fetches it again")
    else:
        read.partition = Partition(**orjson.loads(listed_as))
    read.replies = {reply.path: reply for reply, _ in found}
    return read


def one(store: Store, reply_set: int, path: str) -> Reply | None:
    """Return the set's reply for this path, or None if that reply failed, was pruned or is damaged."""
    found = (reply for reply, intact in _replies(store, reply_set, "1") if intact and reply.ok and reply.path == path)
    return next(found, None)


def results_without_replies(store: Store, source: str) -> int:
    """Count the source's records that came from a reply that is no longer stored."""
    query = (
        "SELECT count(*) FROM partitions p JOIN records r ON r.partition_id = p.id"
        " JOIN change_log c ON c.id = r.change_id"
        " WHERE p.source = ? AND EXISTS (SELECT 1 FROM set_replies s LEFT JOIN replies b USING (hash)"
        "   WHERE s.reply_set_id = c.reply_set_id AND s.hash IS NOT NULL AND b.body IS NULL)"
    )
    return int(store.value(query, (source,)))


def describe(store: Store, reply_set: int, path: str | None) -> Json:
    """Return the URL, hash and fetch time of the reply that a record's version came from, and whether it was pruned.

    `path` is None for a version that was inferred from the whole read, such as a removal. There is then no URL or hash.
    """
    (found,) = store.dicts(
        "SELECT s.url, s.hash, t.fetched_at, r.hash IS NOT NULL AND r.body IS NULL AS pruned FROM reply_sets t"
        " LEFT JOIN set_replies s ON s.reply_set_id = t.id AND s.path = ? LEFT JOIN replies r USING (hash)"
        " WHERE t.id = ? LIMIT 1",
        (path, reply_set),
    )
    return found | {"pruned": bool(found["pruned"]), "url": found["url"] and privacy.message(found["url"])}


class Imported(NamedTuple):
    imported_pass: str
    path: str
    fetched_at: str
    hash: str


def imported_from_files(store: Store, source: str, ref: str) -> list[Imported]:
    """Return a partition's saved replies in the order of their import, pruned or not, without borrowed definitions."""
    # CROSS JOIN: start from the one partition, so that only its reads and replies are visited.
    rows = store.execute(
        "SELECT r.imported_pass, s.path, r.fetched_at, s.hash FROM partitions p"
        " CROSS JOIN reads r ON r.partition_id = p.id CROSS JOIN set_replies s ON s.reply_set_id = r.reply_set_id"
        " WHERE p.source = ? AND p.ref = ? AND r.extent = 'saved' AND s.url LIKE 'saved:%' ORDER BY r.id",
        (source, ref),
    )
    return [Imported(*row) for row in rows]


def load_body(store: Store, hash_: str) -> bytes | None:
    """Return a reply's bytes, or None if it was pruned or is damaged."""
    query = "SELECT r.body, base.body FROM replies r LEFT JOIN replies base ON base.hash = r.base WHERE r.hash = ?"
    packed, base = store.execute(query, (hash_,)).fetchone() or (None, None)
    body = unpack(packed, base and unpack(base))
    return body if body is not None and sha256(body) == hash_ else None


def _base_for(store: Store, reply_set: int | None, path: str) -> str | None:
    found: str | None = store.value(
        "SELECT coalesce(r.base, r.hash) FROM set_replies s JOIN replies r USING (hash)"
        " WHERE s.reply_set_id = ? AND s.path = ?",
        (reply_set, path),
    )
    return found


def _save_body(store: Store, hash_: str, body: bytes, path: str, earlier_set: int | None) -> None:
    """Store a reply's bytes, if possible as a difference from the earlier set's reply for the same path."""
    if not store.value("SELECT 1 FROM replies WHERE hash = ?", (hash_,)):
        base = _base_for(store, earlier_set, path) if may_use_a_base(body) else None
        packed, needs_base = pack(body, load_body(store, base) if base else None)
        store.execute(
            "INSERT INTO replies VALUES (?, ?, ?, ?)", (hash_, len(body), packed, base if needs_base else None)
        )
    elif load_body(store, hash_) is None:  # it is stored whole, since it may be the base of others
        store.execute("UPDATE replies SET body = ?, base = NULL WHERE hash = ?", (pack(body)[0], hash_))


def _save_as_pruned(store: Store, hash_: str) -> None:
    store.execute("INSERT OR IGNORE INTO replies VALUES (?, 0, NULL, NULL)", (hash_,))


def damaged_bodies(store: Store) -> Iterator[str]:
    """Yield the hash of each reply whose stored bytes no longer match it."""
    for (hash_,) in store.execute("SELECT hash FROM replies WHERE body IS NOT NULL"):
        if load_body(store, hash_) is None:
            yield hash_


def paths(store: Store, reply_set: int) -> list[str]:
    """Return the paths that a read asked for. They are kept when its replies are pruned."""
    query = "SELECT path FROM set_replies WHERE reply_set_id = ? ORDER BY position"
    return [path for (path,) in store.execute(query, (reply_set,))]
