"""What an adapter is given, and what it gives back."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from dataclasses import MISSING, dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, Protocol, TypeVar, cast

from adapters.common.scoring import Scoring
from manifests.board import Benchmark, Board, BoardId
from manifests.canonical import Json, Manifest
from manifests.record import Record
from manifests.source import Finding, Partition, Reply

if TYPE_CHECKING:
    from adapters.common.options import Options

_T = TypeVar("_T")

Replies = Mapping[str, Reply]
"""By path, in the order fetched."""


class SourceError(Exception):
    """A reply can't be used. Raised out of an adapter, it fails that partition, or the listing, alone."""

    def __init__(self, why: str, path: str | None = None) -> None:
        super().__init__(f"{path}: {why}" if path else why)
        self.why, self.path = why, path


class Get(Protocol):
    """An adapter's only way to the source. Every reply that it returns is stored."""

    options: Any
    """An instance of the adapter's `options`."""
    revision: str | None
    """What `--revision` asked for."""
    memory: Json
    """What the partition's last `normalise` asked to remember. For a listing, what the last listing did."""
    local: bool
    """Whether paths are files in a `--from` folder."""

    @property
    def shared(self) -> dict[str, Any]:
        """Return the scratch space that all of this run's fetches share, from several threads. It is not stored."""

    def __call__(
        self, path: str, *, optional: bool = False, immutable: bool = False, content_id: str | None = None
    ) -> Reply:
        """Fetch a path below the base URL. A failure comes back as a reply that is not `ok`.

        With `optional`, a 404 is no fault. With `immutable`, a stored reply is used without asking again.
        With a `content_id`, such as a git blob's, so is one that had the same id under any path.
        """

    def peek(self, files: Mapping[str, str | None]) -> Iterator[Reply]:
        """For a listing that must look into files to learn their partitions. Give each path with its content id.

        The replies are not stored with the listing, and a partition that asks for one gets it with no new request.
        A run that is filtered gets none from the network, so the listing must be able to go by paths alone.
        """

    def has(self, folder: str) -> bool:
        """Whether there is such a local folder."""

    def files(self, folder: str) -> list[str]:
        """The paths of the files below a local folder, sorted, and quoted as in a URL."""


MOST_FINDINGS = 1000
"""How many findings of one code a read keeps."""


@dataclass(frozen=True)
class Overflow(Finding):
    """The finding that stands for all those of a read that were only counted."""

    code: str = "too-many-findings"
    message: str = f"only the first {MOST_FINDINGS:,} findings of a code are kept: the raw replies have the rest"
    counts: Counter[str] = field(default_factory=Counter, compare=False)
    """The number that were left out, by code."""


@dataclass
class Findings:
    """Collects what is wrong with some replies. It keeps MOST_FINDINGS distinct ones of a code, and counts the rest."""

    findings: list[Finding] = field(default_factory=list)
    whole: bool = True
    understood: bool = field(default=True, kw_only=True)
    """False once something that did arrive could not be used. Such replies are never pruned."""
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
        """Note something that cost no data."""
        self.add(Finding(code, message, subject))

    def fault(self, code: str, message: str, subject: str | None = None, raw: bytes | None = None) -> None:
        """Note something that could not be used. The read is then not whole, and proves nothing gone."""
        self.add(Finding(code, message, subject, raw))
        self.whole = self.understood = False

    def missing(self, reply: Reply) -> None:
        """Note that an `optional` reply was needed after all. The read is then not whole."""
        if not reply.error:  # the pipeline reports the others
            self.add(Finding("fetch-failed", f"HTTP {reply.status}", reply.path))
        self.whole = False


@dataclass
class Listing(Findings):
    partitions: list[Partition] = field(default_factory=list)
    passed_over: set[str] = field(default_factory=set)
    """Ids that this listing says nothing about. They have not vanished."""
    complete: bool = True
    """False if the listing may leave out partitions that still exist. No partition is then taken to have vanished."""
    memory: Json | None = None
    """To be handed to the next listing. It may be lost, so it is only for saving requests."""


@dataclass(frozen=True)
class Known:
    """What the store holds of one partition. Not to be altered."""

    records: Mapping[str, Record] = field(default_factory=dict)
    """As the source last showed each, whether or not the operator has accepted that."""
    boards: Mapping[BoardId, Board] = field(default_factory=dict)
    """Each as of the last whole read whose board was applied, with any rows that saved boards have shown since."""
    memory: Json = field(default_factory=dict)
    may_be_whole: bool = True
    """False if the read is already known not to be whole, as when a reply failed. Absence then proves nothing."""
    later: Mapping[str, Record] = field(default_factory=dict)
    """The partition's records as they stand at the end of its history. Set only when that history is applied again.

    If a result's key depends on how it was first seen, and the result is among these records, reuse the key here.
    """


@dataclass
class Normalised(Findings):
    """What one partition's replies say. A known record that is not mentioned stays as it is."""

    records: list[Record] = field(default_factory=list)
    manifests: dict[str, Manifest] = field(default_factory=dict)
    benchmarks: list[Benchmark] = field(default_factory=list)
    """Optional: a benchmark that only records name is made from them."""
    boards: list[Board] = field(default_factory=list)
    gone: dict[str, str] = field(default_factory=dict)
    """The keys whose absence proves them gone, each with the proof in words. Where the source says so itself, give
    the record in the state `removed` instead."""
    detail_only: set[str] = field(default_factory=set)
    """The keys whose digest moves only because a richer endpoint gave more detail."""
    authors: dict[str, str] = field(default_factory=dict)
    """Current names by author id. Where it is empty, the records' names are taken."""
    ignored: Counter[str] = field(default_factory=Counter)
    """Rows that are rightly not results, by reason."""
    in_flight: bool = False
    """A result is still being evaluated, so the next sync must come back."""
    memory: Json = field(default_factory=dict)

    def keep(self, manifest: Manifest) -> str:
        """Have a manifest stored, and return its digest."""
        self.manifests[manifest.digest] = manifest
        return manifest.digest

    def remove_the_rest(self, known: Known, proof: str = "it is no longer in the source's file") -> None:
        """For a partition that is its own whole state: each known record that it has not given is gone."""
        if self.whole and known.may_be_whole:
            self.gone |= dict.fromkeys(sorted(known.records.keys() - {record.key for record in self.records}), proof)


class Recognised(NamedTuple):
    """What a saved file is."""

    partition: str
    path: str
    """The one that it would have been fetched from."""
    latest: str = ""
    """The latest time that it mentions. It can't have been saved before then."""


@dataclass(frozen=True, kw_only=True)
class SavedReplies:
    """How to import replies that people saved from a live API."""

    recognise: Callable[[Reply], list[Recognised]]
    """Nothing for an unrelated file. Raises SourceError for one of the source's that is damaged."""
    definition_path: Callable[[str], str]
    """Gives the path of a partition's definition: the reply without which its other replies can't be used."""
    partition: Callable[[str, Replies], Partition]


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
    name: str
    title: str
    base_url: str
    credit: str
    terms: str
    notice: str = ""
    """The text of a licence that must go with any copy of its data. Bundles have it."""
    checked: str = "Nothing is stated."
    """What has and hasn't been checked against real data."""
    homepage: str | None = None
    rate: float = 1
    """Requests a second: the default, and the most that is allowed off loopback."""
    timeout: float = 60
    """The seconds that one request may take, unless the user sets `timeout`."""
    redirect_origins: tuple[str, ...] = ()
    """Where a redirect may lead besides the base URL's origin, as `https://host` or `https://*.host`."""
    reads_folders: bool = False
    options: "_Lazy[type[Options]]" = _Lazy("adapters.common.options:Options")
    """The model of its own settings: a subclass of `Options`, or its `module:name` to put off the import."""
    scoring: Scoring = field(default_factory=Scoring)
    saved: _Lazy[SavedReplies | None] = _Lazy(None)
    second_hand: bool = False
    """It republishes other sources' results, so their own records outrank its copies."""
    page: Callable[[Record], str | None] = lambda record: None
    """The address of the source's own page for a result."""
    remarks: Callable[[Record], list[str]] = lambda record: []
    """Sentences that a reader should see above a result, such as what its flags mean."""
    unpublished: tuple[str, ...] = ()
    """What a reader may expect to learn of a result, and the source does not publish. Each is a noun phrase."""

    partitions: _Lazy[Callable[[Get], Listing]] = _Lazy()
    fetch: _Lazy[Callable[[Get, Partition], None]] = _Lazy(_fetch_files)
    """Asks for the partition's replies: by default, the paths in its `data["files"]`. An `excerpt` replaces it."""
    normalise: _Lazy[Callable[[Partition, Replies, Known], Normalised]] = _Lazy()
    """Pure. Given its own result as what is known, it must find nothing more to add or alter."""

    def credit_for(self, record: Record) -> str:
        """A second-hand result also credits its original source."""
        original = record.details.get("credit") if self.second_hand else None
        return f"{self.credit} and {original}" if original else self.credit
