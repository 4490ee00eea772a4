"""What a rebuilt store lacks of the one that it was made from."""

from collections.abc import Collection, Iterator
from itertools import islice

from ingest.answers.about_upkeep import Lost
from manifests.record import Item
from store import records
from store.database import LATEST, Store


def in_effect(store: Store, items: Collection[Item]) -> bool:
    """Whether the store's records are as these changes would leave them."""
    found = records.with_keys(store, (key for key, _, _ in items), LATEST)
    return all(
        key in found
        and found[key].record.digest == digest
        and kind in ("changed", found[key].record.state.replace("active", "restored"))
        for key, kind, digest in items
    )


def records_that_differ(old: Store, new: Store) -> Iterator[Lost]:
    versions = records.stream(old, LATEST, None, active_only=False)
    while batch := list(islice(versions, 500)):
        rebuilt = records.with_keys(new, (version.record.key for version in batch), LATEST)
        for version in batch:
            key = version.record.key
            if key not in rebuilt:
                yield Lost(kind="record", subject=key, why="no read that still has its replies gives it")
            elif rebuilt[key].state != version.state:
                yield Lost(kind="record", subject=key, why=f"it was {version.state}, and is {rebuilt[key].state}")
            elif rebuilt[key].record.digest != version.record.digest:
                yield Lost(kind="record", subject=key, why=f"its digest is now {rebuilt[key].record.digest}")
