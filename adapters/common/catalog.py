"""The adapter of a catalog: a source that republishes other sources' results, in dated exports."""

from collections.abc import Callable
from dataclasses import dataclass

from adapters.common.contract import Adapter
from manifests.record import Record
from manifests.source import Reply


@dataclass(frozen=True, kw_only=True)
class Catalog(Adapter):
    """An adapter whose keys are `<catalog>/<original source>/<id>`, and whose listing says when the export was made."""

    second_hand: bool = True
    dated_path: str
    """The path of the listing's reply that has the export's date."""
    date_in: Callable[[Reply], str | None]
    """Returns the time at which the export was made, or None if that reply doesn't give it."""
    original_author: Callable[[Record], str | None]
    """Returns the name by which the original source knows a result's author, or None if the catalog doesn't keep it."""

    def origin_of(self, key: str) -> str:
        """Return the catalog's name for the source that a result came from."""
        return key.split("/", 2)[1]

    def start_of_keys(self, origin: str) -> str:
        return f"{self.name}/{origin}/"
