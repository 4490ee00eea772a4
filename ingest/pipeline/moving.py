"""Noticing that a partition is being read from another folder or address than before."""

from urllib.parse import urlsplit

from store import places
from store.database import Store

_DEFAULT_PORTS = {"http": 80, "https": 443}


def _identity(place: str) -> object:
    """Return what two spellings of one address have in common. A folder's path is already resolved."""
    if place.startswith("/"):
        return place
    parts = urlsplit(place)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme), parts.path.rstrip("/")


def change_of_place(store: Store, run: int, partition: int) -> str | None:
    """Return the reason to hold a run's changes to a partition that was last read elsewhere, or else None."""
    here = places.of_run(store, run)
    if here is None:
        return None
    for before in places.before_run(store, partition, run):
        if _identity(before) != _identity(here):
            return (
                f"it was read from {here}, but last time from {before}: "
                "a fork, or results of your own, belong in a source of their own"
            )
    return None
