"""Opening a store, and finding the adapters of the sources in it."""

from contextlib import AbstractContextManager
from pathlib import Path

from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.common.description import describe, stand_in
from ingest.errors import UsageError, suggestion
from store import connecting, ledger, sources
from store.database import Clock, Store, system_clock


def adapter_named(name: str) -> Adapter:
    if adapter := registry.find(name):
        return adapter
    if why := registry.outside().broken.get(name):
        raise UsageError(f"the adapter {name} failed to load ({why}): fix or uninstall it")
    known = registry.names()
    raise UsageError(f"there is no source {name!r}: {suggestion(name, known, 'choose from ' + ', '.join(known))}")


def adapter_or_stand_in(store: Store, name: str) -> Adapter:
    """Return a source's adapter or, if that was uninstalled, a stand-in built from its description in the store."""
    return registry.find(name) or stand_in(name, sources.description_of(store, name))


def _describe_sources(store: Store) -> None:
    """Store each installed adapter's description after an upgrade, since format 1 had none."""
    with store.writing():
        for source in ledger.sources(store):
            if adapter := registry.find(source):
                sources.save_description(store, source, describe(adapter))


def opened(
    path: Path, *, write: bool = False, create: bool = False, untouched: bool = False, clock: Clock = system_clock
) -> AbstractContextManager[Store]:
    """Open a store with `connecting.opened`, and describe its sources if that upgrades it."""
    return connecting.opened(
        path, write=write, create=create, untouched=untouched, clock=clock, after_upgrade=_describe_sources
    )
