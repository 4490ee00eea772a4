"""Questions to the store, answered as JSON. The commands, the pages and the Python API all ask these."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ingest.queries import benchmark_list as benchmark_list
    from ingest.queries import best_to_date as best_to_date
    from ingest.queries import board_rankings as board_rankings
    from ingest.queries import brief as brief
    from ingest.queries import collection_standings as collection_standings
    from ingest.queries import comparisons as comparisons
    from ingest.queries import diffs as diffs
    from ingest.queries import estimates as estimates
    from ingest.queries import exporting as exporting
    from ingest.queries import feeding as feeding
    from ingest.queries import health as health
    from ingest.queries import held_changes as held_changes
    from ingest.queries import lead_history as lead_history
    from ingest.queries import showing as showing
    from ingest.queries import spans as spans
    from ingest.queries import twins as twins
else:

    def __getattr__(name: str) -> object:
        """Import a module when it is first used, so that a command loads only the question that it asks."""
        try:
            return import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            raise AttributeError(name) from error
