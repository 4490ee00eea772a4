"""Manifests, stored once by digest as the bytes that were hashed."""

from collections.abc import Iterable, Iterator

import orjson

from manifests.canonical import Json, Manifest, spec_in
from manifests.record import Record
from manifests.references import references
from store.database import Store, to_json
from store.errors import StoreError
from store.hints import hint

_SELECT = "SELECT digest, kind, metadata, CAST(body AS BLOB) FROM manifests"


def save(store: Store, commit: int, source: str, manifests: Iterable[Manifest], records: Iterable[Record]) -> None:
    sources, keys = to_json([source]), {record.digest: record.key for record in records}
    rows = []
    for m in manifests:
        metadata = to_json(m.metadata) if m.metadata else None
        rows.append((m.digest, m.kind, commit, keys.get(m.digest), sources, metadata, m.body.decode()))
    store.execute_many(
        "INSERT INTO manifests VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE"
        " SET sources = json_insert(sources, '$[#]', json_extract(excluded.sources, '$[0]'))"
        " WHERE NOT instr(sources, trim(excluded.sources, '[]'))",
        rows,
    )


def has(store: Store, digest: str) -> bool:
    return bool(store.value("SELECT 1 FROM manifests WHERE digest = ?", (digest,)))


def _manifest(digest: str, kind: str, metadata: str | None, body: bytes) -> Manifest:
    return Manifest(kind, digest, body, orjson.loads(metadata) if metadata else {})


def get(store: Store, digest: str) -> Manifest:
    if row := store.execute(f"{_SELECT} WHERE digest = ?", (digest,)).fetchone():
        return _manifest(*row)
    raise StoreError(f"{store.path} lacks the manifest {digest}: run {hint('verify')}, and restore a backup")


def spec(store: Store, digest: str) -> Json:
    """Return a manifest's spec, or {} if the manifest is missing or damaged."""
    return spec_in(store.value("SELECT CAST(body AS BLOB) FROM manifests WHERE digest = ?", (str(digest),)) or b"")


def metadata(store: Store, digest: str) -> Json:
    return dict(orjson.loads(store.value("SELECT metadata FROM manifests WHERE digest = ?", (digest,)) or "{}"))


def with_parts(store: Store, digest: str) -> dict[str, Manifest]:
    """Return a manifest and all that it refers to, directly or not, by digest."""
    manifest = get(store, digest)
    found = {digest: manifest}
    for part in references(manifest.body).values():
        found |= with_parts(store, part)
    return found


def stream(store: Store, upto: int, source: str | None) -> Iterator[Manifest]:
    """Yield the manifests that were stored by commit `upto`, in order of digest."""
    query = f"{_SELECT} WHERE commit_id <= :upto AND (:source IS NULL OR instr(sources, :source)) ORDER BY digest"
    rows = store.execute(query, {"upto": upto, "source": to_json(source) if source else None})
    return (_manifest(*row) for row in rows)


def document(manifest: Manifest, metadata: Json | None = None) -> Json:
    """Return a manifest as a complete JSON document, including the metadata that is not hashed."""
    try:
        hashed = orjson.loads(manifest.body)
        head = {"apiVersion": hashed["apiVersion"], "kind": hashed["kind"]}
        return head | {"metadata": metadata or manifest.metadata, "spec": hashed["spec"]}
    except (ValueError, KeyError, TypeError):
        raise StoreError(f"the manifest {manifest.digest} is damaged: run {hint('verify')}") from None
