"""Questions to the store, answered as JSON. The commands, the pages and the Python API all ask these."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ingest.questions import catalogs as catalogs
    from ingest.questions.boards import benchmarks as benchmarks
    from ingest.questions.boards import board as board
    from ingest.questions.boards import history as history
    from ingest.questions.changes import diff as diff
    from ingest.questions.changes import review as review
    from ingest.questions.changes import spans as spans
    from ingest.questions.competitors import compare as compare
    from ingest.questions.competitors import progress as progress
    from ingest.questions.competitors import score as score
    from ingest.questions.competitors import standings as standings
    from ingest.questions.competitors import user as user
    from ingest.questions.exports import export as export
    from ingest.questions.exports import feed as feed
    from ingest.questions.records import show as show
    from ingest.questions.upkeep import status as status
else:

    def __getattr__(name: str) -> object:
        """Import a module when it is first used, so that a command loads only the question that it asks."""
        try:
            return import_module(f"{__name__}.{name}")
        except ModuleNotFoundError as error:
            raise AttributeError(name) from error
