"""Applying many reads in one transaction, because each of SQLite's commits rewrites many index pages."""

from contextlib import ExitStack

from ingest.fetch.worker import Ahead
from ingest.pipeline.intake import Intake
from manifests.source import Finding, Read


class Batch(ExitStack):
    """A transaction that reads share. Call `close` to commit it before waiting for anything.

    A kill loses what is in it, so a read joins it only if the worker process has already normalised it, or if it
    repeats replies that were fully applied before. No adapter's code runs while new replies are uncommitted.
    """

    def __init__(self, intake: Intake) -> None:
        super().__init__()
        self._intake = intake
        self._reads: list[Read] = []

    def apply(self, read: Read, ahead: Ahead | None, *, repeated: bool) -> Finding | None:
        """Apply a read as `Intake.apply` does. If it spoils the batch, apply each of the batch's reads by itself."""
        if ahead is None and not repeated:
            self.close()
            return self._intake.apply(read)
        if not self._intake.store.in_transaction:
            self.enter_context(self._intake.all_or_none())
            self._reads = []
        self._reads.append(read)
        try:
            return self._intake.apply(read, ahead=ahead)
        except Exception as error:
            self.__exit__(type(error), error, error.__traceback__)
        for earlier in self._reads[:-1]:
            self._intake.apply(earlier)
        return self._intake.apply(read)
