"""Mirror GPU-kernel leaderboards into one SQLite file. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.1.0"

if TYPE_CHECKING:
    from ingest.public import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "Adapter",
    "Benchmark",
    "Board",
    "BoardId",
    "BoardRow",
    "Case",
    "Get",
    "IngestError",
    "Known",
    "Listing",
    "Metric",
    "Normalised",
    "NotFound",
    "Options",
    "Partition",
    "Reader",
    "Record",
    "Replies",
    "Reply",
    "RowGuard",
    "RunOptions",
    "Scoring",
    "SourceBusy",
    "SourceError",
    "SourceNative",
    "StoreError",
    "Summary",
    "UsageError",
    "Wire",
    "backfill",
    "body_of",
    "instant",
    "json_of",
    "kernel",
    "open_store",
    "select",
    "serving",
    "sync",
    "text_of",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the API on first use, so that `ingest --help` stays quick."""
        if name not in __all__:
            raise AttributeError(f"module 'ingest' has no attribute {name!r}")
        return getattr(import_module("ingest.public"), name)
