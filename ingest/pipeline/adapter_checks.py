"""Refusing an adapter's mistakes, which history would otherwise keep for ever."""

from collections.abc import Collection

from adapters.common.contract import Normalised
from ingest.fetch.failures import AdapterFailed
from manifests.references import referenced_digests
from store import manifests
from store.database import Store


def check(
    store: Store, source: str, normalised: Normalised, known: Collection[str], kept: Collection[str] = ()
) -> None:
    """Raise AdapterFailed if the adapter's output has a bad key, or refers to a missing record or manifest.

    `known` are the keys that the partition already has. `kept` are the digests of manifests that count as present
    though they are not in the store yet.
    """
    keys = {record.key for record in normalised.records}
    if len(keys) < len(normalised.records) or not all(key.startswith(f"{source}/") for key in keys):
        raise AdapterFailed(f"the adapter gave a key twice, or one that doesn't start with {source}/")
    if any(row.key not in keys and row.key not in known for board in normalised.boards for row in board.rows):
        raise AdapterFailed("the adapter gave a board row that has no record")
    wanted = referenced_digests(b"".join(manifest.body for manifest in normalised.manifests.values()))
    wanted.update(record.digest for record in normalised.records)
    if not all(digest in kept or manifests.has(store, digest) for digest in wanted - normalised.manifests.keys()):
        raise AdapterFailed("the adapter referred to a manifest that it did not keep")
