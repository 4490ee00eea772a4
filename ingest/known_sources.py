"""Adapters as the commands need them."""

from adapters.common import registry
from adapters.common.contract import Adapter
from adapters.common.description import stand_in
from ingest.answers.about_upkeep import SourceRow, Sources
from ingest.errors import UsageError, suggestion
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


def describe_sources() -> Sources:
    rows = [
        SourceRow(
            name=a.name,
            title=a.title,
            base_url=a.base_url,
            homepage=a.homepage,
            rate=a.rate,
            reads_folders=a.reads_folders,
            credit=a.credit,
            terms=a.terms,
            checked=a.checked,
            notice=a.notice,
        )
        for a in map(adapter_named, registry.names())
    ]
    return {"sources": rows, "broken": [{"name": n, "error": why} for n, why in registry.outside().broken.items()]}
