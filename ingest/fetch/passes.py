"""Reads from the past, grouped as they were made."""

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
    """Loads them one by one, any listing first. A finding stands for a read that can't be had."""
    folders: Mapping[str, str] = field(default_factory=dict)
    """By partition, the folder that it was read from, where no listing says."""
    former_names: Collection[str] = ()
    """The passes in which the release with store format 2 would have imported the same files."""


@dataclass
class Input:
    """What one path has of one source."""

    adapter: Adapter
    passes: list[Pass]
    """Oldest first. Each must be read before the next."""
    remarks: list[Finding] = field(default_factory=list)
    faults: list[Finding] = field(default_factory=list)
    """These make the import partial."""
