"""Mirror GPU-kernel leaderboards into one SQLite file. Only the names in `__all__` are public."""

from importlib import import_module
from typing import TYPE_CHECKING

__version__ = "0.4.0"

if TYPE_CHECKING:
    from ingest.public import *  # noqa: F403

# ruff: noqa: F405
__all__ = [
    "Adapter", "Added", "Audit", "AuditRow", "Author", "BackedUp", "Benchmark", "BenchmarkHistory", "BenchmarkName",
    "BenchmarkRow", "Benchmarks", "Board", "BoardId", "BoardRow", "Brief", "BriefRow", "BrokenAdapter", "Bundled",
    "Case", "CaseRow", "CatalogAge", "ComparedBoard", "ComparedSweep", "CsvRow", "Demonstrated", "Diff", "Entry",
    "Envelope", "Estimate", "Evidence", "Explained", "Facts", "FailingPartition", "Fault", "FeedCursor", "FeedLine",
    "FeedManifest", "FeedRecord", "FindingGroup", "FindingRow", "Findings", "First", "Flag", "Formulas", "Found",
    "FoundResult", "FoundRow", "Gap", "Get", "GroupStanding", "HoldDetail", "HoldGroup", "HoldRow", "Holds",
    "ImplementationsCompared", "IngestError", "Instead", "JobTimes", "Jobs", "KeptBackBoard", "Known", "LastRun",
    "LeaderChange", "LeavingRow", "Listing", "Lost", "Manifest", "ManifestLine", "MeasuredAgain", "Measurement",
    "MeasurementHistory", "Metric", "MetricMeaning", "ModeChange", "ModeRatio", "Move", "Normalised", "NotFound",
    "Note", "Noted", "Notified", "OfficialStanding", "Options", "OwnStanding", "Partition", "PastLead", "Place",
    "Probed", "Probes", "Progress", "ProgressRow", "Provenance", "Pruned", "RankedRow", "Ranking", "Reader", "Rebuilt",
    "Recognised", "Record", "RecordChange", "RecordLine", "RecordVersion", "RecordsCompared", "ReferenceLine",
    "ReferenceRow", "RelativeStanding", "Replies", "Reply", "ReplyGuard", "ReplyOrigin", "Reported", "Required",
    "Rival", "RowGuard", "RunOptions", "Runs", "SavedReplies", "ScoreEstimate", "ScoredCase", "Scoring", "Shown",
    "Signature", "SourceBusy", "SourceError", "SourceMeaning", "SourceNative", "SourceRow", "SourceStatus", "Sources",
    "StandingEffect", "StandingRow", "Standings", "Status", "StoreError", "StruckResult", "Summary", "Twin",
    "Understood", "UsageError", "UserHistory", "UserLead", "UsersCompared", "Verified", "WebhookRefusal", "Wire",
    "WorkloadRow", "Workloads", "adds_by_row", "approve", "backfill", "backup", "body_of", "bundle", "cached_by_row",
    "content_of", "csv_rows", "demo", "digest_of", "file_partitions", "get_optional", "hardware", "import_", "init",
    "instant", "is_deleted", "json_of", "kebab", "kernel", "kernel_result", "lines_of", "nanoseconds", "note", "notify",
    "open_store", "parse_json", "probe", "prune", "rank_best_results", "rebuild", "reinstate", "reject", "replay",
    "report", "retract", "schedule_export", "schedule_list", "schedule_run", "select", "serve", "serving", "sources",
    "sync", "text_of", "token", "verify",
]  # fmt: skip

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        """Load the API on first use, so that a command imports only what it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'ingest' has no attribute {name!r}")
        return getattr(import_module("ingest.public"), name)

    def __dir__() -> list[str]:
        return [*__all__, "__all__", "__version__"]
