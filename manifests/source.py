"""What a source is read as: partitions, their replies, findings about them, and the reads that hold all three."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from manifests.board import Benchmark
from manifests.canonical import Json


@dataclass(slots=True)
class Partition:
    """The unit that succeeds or fails alone."""

    id: str
    name: str
    tags: list[str] = field(default_factory=list)
    activity: str | None = None
    """Differs whenever there may be something new. With None, every sync reads the partition."""
    data: Json = field(default_factory=dict)
    """Whatever else `fetch` and `normalise` need. It is stored with the replies."""
    benchmark: Benchmark | None = None
    """What the listing says of the benchmark, which stands until the partition is read."""
    excerpt: "Callable[[], Reply] | None" = field(default=None, compare=False, repr=False)
    """For a source that is one large file: gives this partition's share of it, in place of `fetch`."""


@dataclass(slots=True)
class Reply:
    """One answer from a source, or the reason why there was none."""

    path: str
    """As the adapter asked for it."""
    url: str
    status: int | None = 200
    body: bytes = b""
    error: str | None = None
    etag: str | None = None
    last_modified: str | None = None
    immutable: bool = False
    content_id: str | None = None
    """The source's own name for these bytes, under which they can be used again."""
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
    """The row that was set aside."""


@dataclass(slots=True)
class Roster:
    """The partitions that a listing names."""

    partitions: list[Partition]
    folder: str = ""
    """Where they were listed, or "" for the network. A folder says nothing of what was read elsewhere."""
    passed_over: set[str] = field(default_factory=set)
    complete: bool = True
    """It was read whole and with no filter, so a partition that it lacks has vanished."""

    def present(self) -> set[str]:
        return self.passed_over | {partition.id for partition in self.partitions}


Extent = Literal["full", "cut", "saved", "vanished", "stale"]
"""What a read covers. Only a `full` read can be whole.

`full`: everything that the adapter asked for. `cut`: the replies fetched before an error. `saved`: some replies that a
person saved. `vanished`: no replies, only the partition's absence from a listing. `stale`: a cache served a reply
from before the last read, or served the listing that led to this read.
"""


COMMIT_PASS = "git "
"""How the `imported_pass` of a git commit's reads begins."""


@dataclass(slots=True, kw_only=True)
class Read:
    """A source's replies for one partition, or its listing, with the time when they were fetched."""

    source: str
    fetched_at: str
    replies: dict[str, Reply] = field(default_factory=dict)
    partition: Partition | None = None
    """None for a listing."""
    extent: Extent = "full"
    failure: Finding | None = None
    """What stopped the fetching."""

    roster: Roster | None = None
    """What a listing names, if it could be read."""
    findings: list[Finding] = field(default_factory=list)
    """What is wrong with a listing."""
    whole: bool = True
    """False for a listing that could not all be used. Of a partition's replies, the adapter is the judge."""
    memory: Json | None = None
    """What a listing asks to be handed next time."""

    placed_at: str | None = None
    """Its time in history, if it comes from elsewhere. That is `fetched_at`, unless a clock was wrong."""
    imported_pass: str | None = None
    """Set on an imported read, and shared by those that were made in one go."""

    @property
    def is_pruned(self) -> bool:
        return any(reply.pruned_hash for reply in self.replies.values())

    @property
    def at(self) -> str:
        return self.placed_at or self.fetched_at
