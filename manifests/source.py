"""What a source is read as: partitions, their replies, and findings about them."""

from dataclasses import dataclass, field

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
