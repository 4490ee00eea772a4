"""Finding the passes of an import that the store lacks, and which of them need not go through the gate."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import NamedTuple

from ingest.fetch.passes import Pass
from manifests.source import COMMIT_PASS, Finding, Read
from store import ledger, partitions, replies
from store.database import Store


class NewPass(NamedTuple):
    """A pass, with those of its reads that the store doesn't have yet."""

    of: Pass
    first: Read
    rest: Iterator[Read]
    is_settled: bool = False
    """Whether to apply it as it happened, whatever it changes."""

    @property
    def reads(self) -> Iterator[Read]:
        return chain([self.first], self.rest)

    @property
    def is_commit(self) -> bool:
        return (self.first.imported_pass or "").startswith(COMMIT_PASS)


class NewPasses:
    """Goes through one source's passes, loading each only when it is reached."""

    def __init__(self, store: Store, source: str, passes: Iterable[Pass], on_pass: Callable[[], None]) -> None:
        self.store, self.source, self._on_pass = store, source, on_pass
        self.faults: list[Finding] = []
        self.names: set[str] = set()
        """The names of the passes seen so far, including those that the store already has."""
        self.is_first_import = self._is_first_import()
        self._new = self._those_that_are_new(passes)
        self.oldest = next(self._new, None)

    def _is_first_import(self) -> bool:
        """Tell whether the store has no results of the source, or only those of a git import that was killed.

        An import's runs are announced when it ends, so those of a killed one never were.
        """
        changed = (run for run in ledger.recent_runs(self.store, self.source) if run.tally.get("changes"))
        return all(run.mode == "import" and run.revision and not run.announced for run in changed)

    def _new_reads(self, each: Pass) -> Iterator[Read]:
        self.names.update(each.former_names)
        for read in each.reads():
            if isinstance(read, Finding):
                self.faults.append(read)
                continue
            self.names.add(read.imported_pass or "")
            if not replies.is_kept(self.store, read):
                yield read

    def _those_that_are_new(self, passes: Iterable[Pass]) -> Iterator[NewPass]:
        for each in passes:
            self._on_pass()
            new = self._new_reads(each)
            if first := next(new, None):
                yield NewPass(each, first, new)

    def _after(self, unapplied: NewPass) -> NewPass | None:
        """Return the next pass. A second clone of the repository has the same commit again, which is skipped."""
        for following in self._new:
            if following.first.imported_pass != unapplied.first.imported_pass:
                return following
            deque(following.rest, 0)
        return None

    def __iter__(self) -> Iterator[NewPass]:
        """Yield the new passes, oldest first. Each must be applied before the next is asked for.

        A first import has nothing to protect, so each of its git commits is settled if another follows. Only loading
        the next one tells that, so such a commit's reads are kept in memory meanwhile.
        """
        current = self.oldest
        while current:
            if self.is_first_import and current.is_commit and partitions.active_records(self.store, self.source):
                rest = list(current.rest)
                following = self._after(current)
                yield current._replace(rest=iter(rest), is_settled=bool(following and following.is_commit))
            else:
                yield current
                following = next(self._new, None)
            current = following
