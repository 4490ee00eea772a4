"""Imports each name of `ingest.__all__` from the module that defines it."""

# mypy: implicit-reexport
# ruff: noqa: F401

from adapters.common.boards import RelativeStanding, rank_best_results
from adapters.common.contract import (
    Adapter,
    Evidence,
    Get,
    Known,
    Listing,
    Normalised,
    Recognised,
    Replies,
    SavedReplies,
    SourceError,
)
from adapters.common.csv_files import CsvRow, csv_rows, file_partitions
from adapters.common.flags import Flag
from adapters.common.kernels import Signature, hardware, kebab, nanoseconds, token
from adapters.common.markup import select, text_of
from adapters.common.optional_files import get_optional, is_deleted
from adapters.common.options import Options
from adapters.common.parsing import body_of, content_of, json_of, lines_of, parse_json
from adapters.common.results import kernel_result
from adapters.common.row_cache import adds_by_row, cached_by_row
from adapters.common.scoring import Estimate, Formulas, Metric, Scoring
from adapters.common.wire import ReplyGuard, Required, RowGuard, Wire
from ingest.api.demo import Demonstrated, demo
from ingest.api.history import import_, prune, rebuild, replay
from ingest.api.pages import Reported, report, serve
from ingest.api.probe import Probed, Probes, probe
from ingest.api.reader import Reader, open_store
from ingest.api.runs import RunOptions, backfill, sources, sync
from ingest.api.schedule import schedule_export, schedule_list, schedule_run
from ingest.api.upkeep import Notified, Verified, backup, bundle, init, notify, verify
from ingest.api.verdicts import Noted, approve, note, reinstate, reject, retract
from ingest.errors import IngestError, NotFound, UsageError
from ingest.history.prune import Pruned
from ingest.history.rebuild import Lost, Rebuilt
from ingest.operate.backups import BackedUp
from ingest.operate.jobs import Jobs, JobTimes
from ingest.questions.answers import (
    Author,
    BenchmarkName,
    CatalogAge,
    Explained,
    MetricMeaning,
    Place,
    Provenance,
    SourceMeaning,
)
from ingest.questions.boards.benchmarks import BenchmarkRow, Benchmarks
from ingest.questions.boards.board import RankedRow, Ranking, ReferenceRow
from ingest.questions.boards.history import BenchmarkHistory, PastLead, UserHistory, UserLead
from ingest.questions.boards.measured_again import MeasuredAgain, MeasurementHistory, ModeChange, ModeRatio
from ingest.questions.boards.workloads import CaseRow, WorkloadRow, Workloads
from ingest.questions.changes.diff import Added, Diff, HoldDetail, HoldRow, LeavingRow, Summary
from ingest.questions.changes.findings import FindingGroup, FindingRow, Findings
from ingest.questions.changes.held import HoldGroup
from ingest.questions.changes.leader_changes import LeaderChange
from ingest.questions.changes.record_changes import RecordChange
from ingest.questions.changes.review import Holds
from ingest.questions.changes.runs import Runs
from ingest.questions.competitors.compare import ComparedBoard, Entry, RecordsCompared, UsersCompared
from ingest.questions.competitors.implementations import ComparedSweep, ImplementationsCompared
from ingest.questions.competitors.moves import Move
from ingest.questions.competitors.progress import Progress, ProgressRow
from ingest.questions.competitors.score import ScoredCase, ScoreEstimate, StandingEffect
from ingest.questions.competitors.standings import StandingRow, Standings
from ingest.questions.competitors.struck import StruckResult
from ingest.questions.competitors.user import Brief, BriefRow, OwnStanding, Rival
from ingest.questions.exports.bundle import Bundled
from ingest.questions.exports.bundle_checks import Fault
from ingest.questions.exports.export import Envelope, ManifestLine, RecordLine
from ingest.questions.exports.feed import FeedCursor, FeedLine, FeedManifest, FeedRecord
from ingest.questions.records.audit import Audit, AuditRow
from ingest.questions.records.show import Note, RecordVersion, ReplyOrigin, Shown, Twin
from ingest.questions.records.standing import First, Gap, GroupStanding, OfficialStanding
from ingest.questions.search.find import Found, FoundResult, FoundRow, Instead
from ingest.questions.search.question import Understood
from ingest.questions.upkeep.sources import BrokenAdapter, SourceRow, Sources
from ingest.questions.upkeep.status import (
    FailingPartition,
    KeptBackBoard,
    LastRun,
    SourceStatus,
    Status,
    WebhookRefusal,
)
from manifests import kernel, serving
from manifests.board import Benchmark, Board, BoardId, BoardRow, Case, ReferenceLine
from manifests.canonical import Manifest, digest_of
from manifests.facts import Facts
from manifests.instants import instant
from manifests.record import Record
from manifests.source import Partition, Reply
from manifests.spec import Measurement, SourceNative
from store.errors import SourceBusy, StoreError
