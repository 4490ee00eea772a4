"""What an import is given: reads from the past, grouped into the passes that made them."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from adapters.common.contract import Adapter
from manifests.source import Finding, Read


@dataclass(frozen=True)
class Pass:
    """The reads of one source that were made in one go: a run, a git commit, or one date's saved files."""

    source: str
    at: str
    reads: Callable[[], Iterator[Read | Finding]]
    """Loads the reads one by one, starting with any listing. It yields a finding for one that can't be loaded."""
    folders: Mapping[str, str] = field(default_factory=dict)
    """The folder that each partition was read from, for use where no listing says so."""
    former_names: Collection[str] = ()
    """The names under which the release with store format 2 would have imported the same files."""


@dataclass
class Input:
    """Everything that one imported path holds for one source."""

    adapter: Adapter
    passes: list[Pass]
    """The passes, oldest first. Each must be read to its end before the next is started."""
    remarks: list[Finding] = field(default_factory=list)
    """Reading the passes may add to these. The import takes them out as it reports them."""
    faults: list[Finding] = field(default_factory=list)
    """The findings that make the import's outcome `partial`. Those in `remarks` don't."""
