"""Opening a store for a command."""

from contextlib import AbstractContextManager
from pathlib import Path

from adapters.common import registry
from adapters.common.description import describe
from store import connecting, descriptions, ledger
from store.database import Clock, Store, system_clock


def _describe_sources(store: Store) -> None:
    """Format 1 had no descriptions, and only the installed adapters can give them."""
    with store.writing():
        for source in ledger.sources(store):
            if adapter := registry.find(source):
                descriptions.save(store, source, describe(adapter))


def opened(
    path: Path, *, write: bool = False, create: bool = False, untouched: bool = False, clock: Clock = system_clock
) -> AbstractContextManager[Store]:
    return connecting.opened(
        path, write=write, create=create, untouched=untouched, clock=clock, after_upgrade=_describe_sources
    )
