"""Adapters as the commands need them."""

from adapters import registry
from adapters.contract import Adapter
from adapters.description import stand_in
from ingest.errors import UsageError, suggestion
from manifests.canonical import Json
from store import descriptions
from store.database import Store


def adapter_named(name: str) -> Adapter:
    if adapter := registry.find(name):
        return adapter
    if why := registry.outside().broken.get(name):
        raise UsageError(f"the adapter {name} failed to load ({why}): mend or uninstall it")
    known = registry.names()
    raise UsageError(f"there is no source {name!r}: {suggestion(name, known, 'choose from ' + ', '.join(known))}")


def adapter_or_stand_in(store: Store, name: str) -> Adapter:
    """What is stored means the same after its adapter has been uninstalled."""
    return registry.find(name) or stand_in(name, descriptions.get(store, name))


def describe_sources() -> Json:
    facts = ("name", "title", "base_url", "homepage", "rate", "reads_folders", "credit", "terms", "checked")
    return {
        "sources": [{fact: getattr(adapter_named(name), fact) for fact in facts} for name in registry.names()],
        "broken": [{"name": name, "error": why} for name, why in registry.outside().broken.items()],
    }
