"""What an adapter is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field
from datetime import timedelta
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar, cast

from adapters.common.flags import Flag
from adapters.common.scoring import Scoring
from manifests.board import Benchmark, Board, BoardId
from manifests.canonical import Json, Manifest
from manifests.record import Record
from manifests.source import Finding, Partition, Reply

if TYPE_CHECKING:
    from adapters.common.options import Options

_T = TypeVar("_T")

Replies = Mapping[str, Reply]
"""A partition's replies by path, in the order in which they were fetched."""


class SourceError(Exception):
    """A reply can't be used. If an adapter raises this, only the current partition or listing fails."""

    def __init__(self, why: str, path: str | None = None) -> None:
        super().__init__(f"{path}: {why}" if path else why)
        self.why, self.path = why, path


class Get(Protocol):
    """An adapter's only way to the source. Every reply that it returns is stored."""

    options: Any
    """An instance of the adapter's `options`."""
    revision: str | None
    """The value of `--revision`, if it was given."""
    memory: Json
    """The `memory` of the partition's last `Normalised` or, while listing, of the last `Listing`."""
    local: bool
    """Whether paths are files in a `--from` folder."""
    imported_at: str | None
    """In an import, the time at which the files were current: the commit's date, or the value of `--at`."""

    def committed_at(self) -> str | None:
        """Return the date of the commit that is being read from a local git repository, or None if there is none."""

    @property
    def shared(self) -> dict[str, Any]:
        """Return the scratch space that all of this run's fetches share, from several threads. It is not stored."""

    def __call__(
        self, path: str, *, optional: bool = False, immutable: bool = False, content_id: str | None = None
    ) -> Reply:
        """Fetch a path below the base URL. A failure comes back as a reply that is not `ok`.

        With `optional`, a 404 is not reported. With `immutable`, a stored reply to the same path is reused. With a
        `content_id`, such as a git blob's hash, a stored reply with that id is reused whatever its path. A reply that
        this run's listing fetched has the content id `sha256:` and the hex digest of its body.
        """

    def peek(self, files: Mapping[str, str | None]) -> Iterator[Reply]:
        """Fetch files that a listing must read to learn their partitions. `files` maps paths to content ids.

        The replies are not stored with the listing, and a partition that asks for one gets it with no new request. A
        filtered run fetches none from the network, so the listing must also be able to work from paths alone.
        """

    def has(self, folder: str) -> bool:
        """Tell whether a local folder exists."""

    def files(self, folder: str) -> list[str]:
        """List the files below a local folder. The paths are sorted, and quoted as in a URL."""


MOST_FINDINGS = 1000
"""How many findings of one code a read keeps."""


@dataclass(frozen=True)
class Overflow(Finding):
    """A finding that stands in for those that were over the limit and were only counted."""

    code: str = "too-many-findings"
    message: str = f"only the first {MOST_FINDINGS:,} findings of a code are kept: the raw replies have the rest"
    counts: Counter[str] = field(default_factory=Counter, compare=False)
    """The number that were left out, by code."""


@dataclass
class FindingList:
    """The problems found in some replies. It keeps MOST_FINDINGS distinct ones per code, and counts the rest."""

    findings: list[Finding] = field(default_factory=list)
    whole: bool = True
    """True if every reply arrived and could be used. Only then can a result's absence prove that it is gone."""
    understood: bool = field(default=True, kw_only=True)
    """False if something arrived but could not be used. Such replies are never pruned."""
    _kept: dict[str, set[Finding]] = field(default_factory=dict, init=False, repr=False, compare=False)
    _overflow: Overflow = field(default_factory=Overflow, init=False, repr=False, compare=False)

    def add(self, finding: Finding) -> None:
        """Keep a finding unless it is a repeat. If its code has reached the limit, only count it."""
        if isinstance(finding, Overflow):
            self._count(finding.counts)
        elif finding not in (kept := self._kept.setdefault(finding.code, set())):
            if len(kept) < MOST_FINDINGS:
                kept.add(finding)
                self.findings.append(finding)
            else:
                self._count({finding.code: 1})

    def _count(self, left_out: Mapping[str, int]) -> None:
        if not self._overflow.counts:
            self.findings.append(self._overflow)
        self._overflow.counts.update(left_out)

    def report(self, code: str, message: str, subject: str | None = None) -> None:
        """Record a finding that lost no data."""
        self.add(Finding(code, message, subject))

    def fault(self, code: str, message: str, subject: str | None = None, raw: bytes | None = None) -> None:
        """Record that something could not be used. The read is then not whole."""
        self.add(Finding(code, message, subject, raw))
        self.whole = self.understood = False

    def missing(self, reply: Reply) -> None:
        """Record that an `optional` reply was needed after all. The read is then not whole."""
        if not reply.error:  # the pipeline reports the others
            self.add(Finding("fetch-failed", f"HTTP {reply.status}", reply.path))
        self.whole = False


@dataclass
class Listing(FindingList):
    """The partitions that a source has now, as an adapter's `partitions` function returns them."""

    partitions: list[Partition] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)
    """The ids of partitions that this listing did not look for. They are not taken to have vanished."""
    complete: bool = True
    """False if the listing may leave out partitions that still exist. No partition is then taken to have vanished."""
    memory: Json | None = None
    """Data for the next listing, as `get.memory`. It may be lost, so use it only to save requests."""


@dataclass(frozen=True)
class Known:
    """What the store already holds for one partition. An adapter must not modify it."""

    records: Mapping[str, Record] = field(default_factory=dict)
    """Each record as the source last showed it, even if that change is still held for review."""
    boards: Mapping[BoardId, Board] = field(default_factory=dict)
    """Each board as of the last whole read that was applied, plus any rows from saved boards imported since."""
    memory: Json = field(default_factory=dict)
    may_be_whole: bool = True
    """False if the read is already known not to be whole, as when a reply failed. Absence then proves nothing."""
    later: Mapping[str, Record] = field(default_factory=dict)
    """The partition's records as they stand at the end of its history. Set only when that history is applied again.

    If a result's key depends on how it was first seen, and the result is among these records, reuse the key here.
    """


NOW_FAILS = "the source now says that it has no result"
"""The proof in `Normalised.gone` for a result whose row is still there, and says that the run failed."""


@dataclass
class Normalised(FindingList):
    """What one partition's replies say. A known record that is not mentioned stays as it is."""

    records: list[Record] = field(default_factory=list)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    benchmarks: list[Benchmark] = field(default_factory=list)
    """The partition's benchmarks. One that is left out is made from the records that name it."""
    boards: list[Board] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)
    """The keys of results that are proved gone by their absence, each with the proof in words, or "" for none.

    If the source itself says that a result is withdrawn, give its record in the state `removed` instead.
    """
    detail_only: set[str] = field(default_factory=set)
    """The keys of records whose digest changed only because another endpoint gave more detail."""
    authors: dict[str, str] = field(default_factory=dict)
    """Current names by author id. If this is empty, the names in the records are used."""
    ignored: Counter[str] = field(default_factory=Counter)
    """The number of valid rows that are not results, by reason."""
    in_flight: bool = False
    """True if a result is still being evaluated, so that the next sync must read the partition again."""
    memory: Json = field(default_factory=dict)

    def keep(self, manifest: Manifest) -> str:
        """Add a manifest to be stored, and return its digest."""
        self.manifests[manifest.digest] = manifest
        return manifest.digest

    def remove_the_rest(self, known: Known, proof: str = "it is no longer in the source's file") -> None:
        """Mark every known record that is not in `records` as gone. Use it if the replies list all results."""
        if self.whole and known.may_be_whole:
            self.gone |= dict.fromkeys(sorted(known.records.keys() - {record.key for record in self.records}), proof)


class Recognised(NamedTuple):
    """The partition and request that a saved file belongs to."""

    partition: str
    path: str
    """The path that the file would have been fetched from."""
    latest: str = ""
    """The latest time that the file mentions. It can't have been saved before then."""


@dataclass(frozen=True, kw_only=True)
class SavedReplies:
    """How to import replies that people saved from a live API."""

    recognise: Callable[[Reply], list[Recognised]]
    """Identifies a file. It returns [] for an unrelated one, and raises SourceError for a damaged one."""
    definition_path: Callable[[str], str]
    """Gives the path of a partition's definition: the reply without which its other replies can't be used."""
    partition: Callable[[str, Replies], Partition]


class Evidence(Protocol):
    """What an adapter's `facts` function may look up about a record. All of it outlasts `prune`."""

    def code_metadata(self) -> Json:
        """Return the metadata of the implementation's manifest, as it was first stored."""

    def workload(self) -> Json:
        """Return the spec of the workload's manifest."""

    def operation(self) -> Json:
        """Return the spec of the operation's manifest, or {} if the workload names none."""

    def paths(self) -> list[str]:
        """Return the paths of the replies that were read together with the record's."""


class _Lazy(Generic[_T]):
    """A field of `Adapter` that may be given as the string `module:name`, which is imported when the field is read.

    This lets a command that only shows stored results load an adapter without its parsers, which need pydantic.
    """

    def __init__(self, default: object = MISSING) -> None:
        self.default = default

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, adapter: object, owner: object) -> _T:
        if adapter is None:  # the dataclass is asking for the default
            return cast(_T, self.default)
        value = vars(adapter)[self.name]
        if value is None:
            value = self.default
        return cast(_T, resolve_name(value) if isinstance(value, str) else value)

    def __set__(self, adapter: object, value: _T | str) -> None:
        vars(adapter)[self.name] = value


def _fetch_files(get: Get, partition: Partition) -> None:
    for path in partition.data.get("files", ()):
        get(path)


@dataclass(frozen=True, kw_only=True)
class Adapter:
    """Everything that the tool knows about one source: its description, its limits, and how to read it."""

    name: str
    title: str
    base_url: str
    credit: str
    terms: str
    version: str = "1"
    """Change this when `normalise` would make something else of stored replies. Each store then replays them."""
    notice: str = ""
    """The text of a licence that must go with any copy of the source's data. Bundles include it."""
    checked: str = "Nothing is stated."
    """What has and hasn't been checked against real data."""
    homepage: str | None = None
    rate: float = 1
    """The default number of requests a second. It is also the most allowed, except on loopback."""
    timeout: float = 60
    """The seconds that one request may take, unless the user sets `timeout`."""
    redirect_origins: tuple[str, ...] = ()
    """Where a redirect may lead besides the base URL's origin, as `https://host` or `https://*.host`."""
    activity_lag: timedelta | None = None
    """How long a result can take to show after its partition's `activity` changes. A sync then reads it once more."""
    reads_folders: bool = False
    hold_edits: bool = True
    """False if its results are routinely measured again, so that no number of edits is a reason for a hold."""
    options: "_Lazy[type[Options]]" = _Lazy("adapters.common.options:Options")
    """The model of the source's own settings, a subclass of `Options`."""
    scoring: Scoring = field(default_factory=Scoring)
    saved: _Lazy[SavedReplies | None] = _Lazy(None)
    second_hand: bool = False
    """True if the source republishes other sources' results. The originals then take precedence.

    A record's `details` may then have the original source's `credit`, and the `licence` of its data.
    """
    fork_of: str | None = None
    """The source whose layout this one has, and whose results it may repeat."""
    declaration: Json | None = None
    """For a source that is declared in the settings, the keys that say how to read it. Its place is not among them."""
    flags: Mapping[str, Flag] = field(default_factory=dict)
    """What each of the flags on its records means."""
    page: Callable[[Record], str | None] = lambda record: None
    """Returns the address of the source's own page for a result."""
    remarks: Callable[[Record], list[str]] = lambda record: []
    """Returns sentences to show above a result, besides what its flags mean."""
    unpublished: tuple[str, ...] = ()
    """Noun phrases for what a reader may expect to learn about a result, but the source does not publish."""
    facts: Callable[[Record, Evidence], Json] | None = None
    """Returns those of a stored record's `Facts` that its manifests don't say. It must be pure."""
    settings: Callable[[Record], Json] | None = None
    """Returns all the sizes and options of a stored record's case, or {} if its axes say it all. It must be pure.

    Each value is a string or a number. Results are ranked and paired together only if their settings are equal.
    """
    series: Callable[[Record], Hashable] | None = None
    """For a source that keeps every timing, returns what the records that time the same thing have in common."""
    same_case: Callable[[Record, Evidence], Hashable] | None = None
    """For a source whose cases can move to a new key, returns what a case's records have in common, or None.

    When one read removes a record and adds the only other for which it returns the same, `history` compares the two.
    """
    facts_version: int = 1
    """Raise this when `facts` or `settings` changes, so that stores work out the facts of their records again."""

    partitions: _Lazy[Callable[[Get], Listing]] = _Lazy()
    fetch: _Lazy[Callable[[Get, Partition], None]] = _Lazy(_fetch_files)
    """Requests a partition's replies, by default the paths in `data["files"]`. Not called if it has an `excerpt`."""
    normalise: _Lazy[Callable[[Partition, Replies, Known], Normalised]] = _Lazy()
    """Turns replies into records, with no side effects. Given its own result as `Known`, it must change nothing."""

    @property
    def layout(self) -> str:
        """Return the name that a source shares with its forks."""
        return self.fork_of or self.name

    @property
    def repeats(self) -> bool:
        """Tell whether its results may be copies of another source's."""
        return self.second_hand or self.fork_of is not None

    def credit_for(self, record: Record) -> str:
        """Return the credit for a result, including its original source if it is republished."""
        original = record.details.get("credit") if self.second_hand else None
        return f"{self.credit} and {original}" if original else self.credit
