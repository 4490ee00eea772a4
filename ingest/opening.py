"""Opening a store, and finding the adapters of the sources in it."""

from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path

from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.common.description import describe, stand_in
from ingest import facts
from ingest.errors import UsageError, suggestion
from store import connecting, read_only, sources
from store.database import Clock, Store, system_clock
from store.read_only import ReadOnlyStore


def adapter_named(name: str, declared: Iterable[str] = ()) -> Adapter:
    """Return an installed adapter. `declared` are more names to suggest if there is none."""
    if adapter := registry.find(name):
        return adapter
    if why := registry.outside().broken.get(name):
        raise UsageError(f"the adapter {name} failed to load ({why}): fix or uninstall it")
    known = [*declared, *registry.names()]
    raise UsageError(f"there is no source {name!r}: {suggestion(name, known, 'choose from ' + ', '.join(known))}")


def adapter_or_stand_in(store: Store, name: str) -> Adapter:
    """Return a source's adapter or, if that was uninstalled, a stand-in built from its description in the store."""
    return facts.adapter_in(store, name) or stand_in(name, sources.description_of(store, name))


def _bring_up_to_date(store: Store) -> None:
    """Work out the facts that are missing or outdated, and store the descriptions that format 1 lacked."""
    with store.writing():
        for source in facts.outdated_sources(store):
            if adapter := facts.adapter_in(store, source):
                sources.save_description(store, source, describe(adapter))
            facts.refresh(store, source, adapter)


_DERIVED = connecting.Derived(lambda store: bool(facts.outdated_sources(store)), _bring_up_to_date, registry.names)


def opened_for_reading(
    path: Path, *, untouched: bool = False, lingering: bool = False, clock: Clock = system_clock
) -> AbstractContextManager[ReadOnlyStore]:
    """Open a store with `read_only.opened`. If its format or its facts are outdated, a temporary copy is read."""
    return read_only.opened(path, _DERIVED, untouched=untouched, lingering=lingering, clock=clock)


def opened(
    path: Path, *, write: bool = False, create: bool = False, untouched: bool = False, clock: Clock = system_clock
) -> AbstractContextManager[Store]:
    """Open a store for reading or, with `write` or `create`, bring it up to date and open it for writing."""
    if write or create:
        return connecting.opened_for_writing(path, _DERIVED, create=create, clock=clock)
    return opened_for_reading(path, untouched=untouched, clock=clock)
