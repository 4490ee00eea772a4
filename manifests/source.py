"""The values that reading a source produces: partitions, replies, findings, and the reads that hold them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from manifests.board import Benchmark
from manifests.canonical import Json


@dataclass(slots=True)
class Partition:
    """A part of a source, such as one kernel or one file, that is read and can fail independently."""

    id: str
    name: str
    tags: list[str] = field(default_factory=list)
    activity: str | None = None
    """A string that changes whenever there may be something new. With None, every sync reads the partition."""
    data: Json = field(default_factory=dict)
    """Anything else that `fetch` and `normalise` need. It is stored with the replies."""
    benchmark: Benchmark | None = None
    """The benchmark as the listing describes it, which is used until the partition is read."""
    excerpt: "Callable[[], Reply] | None" = field(default=None, compare=False, repr=False)
    """For a source that is one large file, a function that returns this partition's part. It replaces `fetch`."""


@dataclass(slots=True)
class Reply:
    """One answer from a source, or the reason why there was none."""

    path: str
    """The path that the adapter asked for."""
    url: str
    status: int | None = 200
    body: bytes = b""
    error: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    immutable: bool = False
    content_id: str | None = None
    """The source's own id for these bytes, by which a later read can reuse them."""
    next_link: str | None = None
    """The address in its header `Link: <…>; rel="next"`. It is not stored."""
    age: int = field(default=0, compare=False)
    """How many seconds a cache had kept it, by its header `Age`."""
    pruned_hash: str | None = None
    """The hash of its body, if `prune` has dropped the body."""

    @property
    def ok(self) -> bool:
        return self.status == 200 and self.error is None


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that an operator should know. Equal messages are grouped, so particulars go in `subject`."""

    code: str
    message: str
    subject: str | None = None
    raw: bytes | None = None
    """The bytes of the row that could not be used."""


@dataclass(slots=True)
class Roster:
    """The partitions that a listing names."""

    partitions: list[Partition]
    folder: str = ""
    """The folder that was listed, or "" for the network. Partitions read elsewhere are not missed in a folder."""
    passed_over: set[str] = field(default_factory=set)
    complete: bool = True
    """True if the listing was read in full and unfiltered, so that a partition that it lacks has vanished."""

    def present(self) -> set[str]:
        return self.passed_over | {partition.id for partition in self.partitions}


Extent = Literal["full", "cut", "saved", "vanished", "stale"]
"""What a read covers. Only a `full` read can be whole.

`full`: everything that the adapter asked for. `cut`: the replies fetched before an error. `saved`: some replies that a
person saved. `vanished`: no replies, only the partition's absence from a listing. `stale`: a cache served a reply
from before the last read, or served the listing that led to this read.
"""


COMMIT_PASS = "git "
"""The prefix of `imported_pass` for reads that come from a git commit."""


@dataclass(slots=True, kw_only=True)
class Read:
    """A source's replies for one partition, or its listing, with the time when they were fetched."""

    source: str
    fetched_at: str
    replies: dict[str, Reply] = field(default_factory=dict)
    partition: Partition | None = None
    """The partition that was read, or None for a listing."""
    extent: Extent = "full"
    failure: Finding | None = None
    """The error that stopped the fetching, if any."""

    roster: Roster | None = None
    """For a listing that could be read, the partitions that it names."""
    findings: list[Finding] = field(default_factory=list)
    """For a listing, the problems found in it."""
    whole: bool = True
    """False for a listing that could not all be used. For a partition, `Normalised.whole` says this instead."""
    memory: Json | None = None
    """For a listing, the data to hand to the next one."""

    placed_at: str | None = None
    """For an imported read, its time in this store's history. That is `fetched_at`, unless a clock was wrong."""
    imported_pass: str | None = None
    """For an imported read, an id that it shares with the reads that were made together with it."""

    @property
    def is_pruned(self) -> bool:
        return any(reply.pruned_hash for reply in self.replies.values())

    @property
    def at(self) -> str:
        return self.placed_at or self.fetched_at
