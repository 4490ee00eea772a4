"""A backfill or a sync: one pass over a source."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial

from adapters.contract import Listing, Normalised, Options
from ingest.apply.holding import Read
from ingest.apply.intake import Applier
from ingest.apply.run_writer import RunWriter
from ingest.collect import selection
from ingest.collect.fetching import Fetcher, as_completed
from ingest.collect.folder import Folder
from ingest.collect.helper import WORTH_STARTING, Helper
from ingest.config import Thresholds
from ingest.failures import finding_from_error, in_words
from ingest.http.client import Client
from manifests.canonical import Json
from manifests.source import Finding, Partition
from store import benchmarks, holds, partitions, replies
from store.partitions import StoredPartition
from store.replies import ReplySet

log = logging.getLogger(__name__)

FAILURES_IN_A_ROW = 8

Progress = Callable[[int, int], None]
"""Called with the partitions done, and their total."""


@dataclass(frozen=True)
class Scope:
    """What to read of a source."""

    options: Options
    folder: str = ""
    revision: str | None = None
    only: Sequence[str] = ()
    tags: Sequence[str] = ()
    max_age: timedelta | None = None
    """None reads every partition, due or not."""


@dataclass(frozen=True)
class _Fetched:
    listed: Partition
    stored: StoredPartition
    fetcher: Fetcher
    at: str
    error: Exception | None = None
    ahead: Normalised | None = None
    """From the helper."""


class Pass:
    def __init__(self, run: RunWriter, transport: Client | Folder, scope: Scope, limits: Thresholds) -> None:
        self.run, self.store, self.adapter = run, run.store, run.adapter
        self.transport, self.scope = transport, scope
        self.applier = Applier(run, limits)

    def read(self, progress: Progress) -> tuple[str, str | None]:
        """Returns the run's outcome, and what went wrong if it ended early or read nothing."""
        listing, listing_set = self._list()
        if isinstance(listing, Finding):
            return "failed", f"can't read {self.scope.folder or self.transport.url('')}: {in_words(listing)}"
        due, vanished = self._choose(listing)
        progress(0, len(due))
        error, in_a_row, done = None, 0, 0
        with ExitStack() as stack:
            first_reads = sum(not stored.read_at for _, stored in due)
            helper = stack.enter_context(closing(Helper(self.adapter.name))) if first_reads >= WORTH_STARTING else None
            results = stack.enter_context(closing(as_completed(self._tasks(due, helper))))
            for done, fetched in enumerate(results, 1):
                failure = self._take(fetched)
                error = in_words(failure) if failure else error
                in_a_row = in_a_row + 1 if failure and failure.code == "fetch-failed" else 0
                progress(done, len(due))
                if in_a_row >= FAILURES_IN_A_ROW and done < len(due) and isinstance(self.transport, Client):
                    self.transport.close()
                    break
        for partition in vanished:
            with self.applier.applying(Read(partition.id, listing_set, vanished=True), None):
                partitions.mark_vanished(self.store, partition.id)
        self.applier.finish()
        self.run.tally.requests = self.transport.requests
        outcome, why = self.run.tally.ending(error)
        if done < len(due):
            stopped = f"stopped after {in_a_row} partitions failed in a row"
            with self.run.commit() as commit:
                self.run.report(commit, [Finding("source-down", stopped)])
                self.run.tally.partitions["skipped"] += len(due) - done
            return outcome, f"{stopped} ({error}): try again later"
        return outcome, why

    def _fetcher(self, last_set: int | None, memory: Json) -> Fetcher:
        return Fetcher(
            self.transport, self.scope.options, self.scope.revision, memory, replies.reusable(self.store, last_set)
        )

    def _list(self) -> tuple[Listing | Finding, int]:
        with self.store.reading():
            last = replies.last_listing(self.store, self.adapter.name)
            fetcher = self._fetcher(last, {})
        listing: Listing | Finding
        try:
            listing = self.adapter.partitions(fetcher)
            listing.partitions = list({partition.id: partition for partition in listing.partitions}.values())
            for reply in fetcher.replies.values():
                if reply.error:
                    listing.fault("fetch-failed", reply.error, reply.path)
        except Exception as error:
            listing = finding_from_error(error)
        if isinstance(listing, Listing):  # a misspelt filter is raised before anything is written
            selection.filtered(listing.partitions, self.scope.only, self.scope.tags)
        with self.run.commit() as commit:
            self.run.tally.requests = self.transport.requests
            reply_set = replies.save(
                self.store, self.adapter.name, list(fetcher.replies.values()), self.store.now(), last
            )
            if isinstance(listing, Finding):
                self.run.report(commit, [listing])
            else:
                replies.mark_whole(self.store, reply_set, listing.whole)
                self.run.report(commit, listing.findings)
                self.run.tally.partial = not listing.whole
                self._note_listed(commit, listing.partitions)
        return listing, reply_set

    def _note_listed(self, commit: int, listed: list[Partition]) -> None:
        partitions.mark_listed(self.store, self.adapter.name, self.scope.folder, listed)
        stored = partitions.of_source(self.store, self.adapter.name)
        for partition in listed:
            if partition.benchmark and stored[partition.id].read_at is None:
                benchmarks.save(self.store, commit, stored[partition.id].id, [partition.benchmark])

    def _choose(self, listing: Listing) -> tuple[list[tuple[Partition, StoredPartition]], list[StoredPartition]]:
        """The partitions to read, stalest first, and those that have vanished."""
        scope = self.scope
        with self.store.reading():
            stored = partitions.of_source(self.store, self.adapter.name)
            held = {hold.partition_id for hold in holds.open_holds(self.store, self.adapter.name)}
        chosen = [(p, stored[p.id]) for p in selection.filtered(listing.partitions, scope.only, scope.tags)]
        now = self.store.clock()
        due = [pair for pair in chosen if scope.max_age is None or selection.is_due(*pair, held, now, scope.max_age)]
        self.run.tally.partitions["skipped"] = len(chosen) - len(due)
        vanished = []
        if listing.whole and not scope.only and not scope.tags:
            present = listing.passed_over | {partition.id for partition in listing.partitions}
            vanished = [
                partition
                for partition in stored.values()
                if partition.ref not in present
                and partition.folder == scope.folder  # a folder says nothing of what was read elsewhere
                and (partition.listed or partition.active or partition.id in held)
            ]
        return sorted(due, key=lambda pair: selection.staleness(pair[1])), vanished

    def _tasks(
        self, due: list[tuple[Partition, StoredPartition]], helper: Helper | None
    ) -> Iterator[Callable[[], _Fetched]]:
        for listed, stored in due:
            with self.store.reading():
                fetcher = self._fetcher(stored.reply_set_id, partitions.memory(self.store, stored.id))
            yield partial(self._fetch, listed, stored, fetcher, None if stored.read_at else helper)

    def _fetch(self, listed: Partition, stored: StoredPartition, fetcher: Fetcher, helper: Helper | None) -> _Fetched:
        """Runs on a fetching thread, so it must not touch the store's connection."""
        try:
            self.adapter.fetch(fetcher, listed)
        except Exception as error:
            return _Fetched(listed, stored, fetcher, self.store.now(), error)
        at = self.store.now()
        return _Fetched(
            listed, stored, fetcher, at, ahead=helper.normalise(listed, fetcher.replies) if helper else None
        )

    def _take(self, fetched: _Fetched) -> Finding | None:
        """Commit a partition's replies, and then what they say. Returns the failure, if it failed."""
        self.run.tally.requests = self.transport.requests
        try:
            reply_set = self._save_replies(fetched)
            if fetched.error:
                raise fetched.error
            if reply_set is not None:
                self._apply(fetched, reply_set)
        except Exception as error:
            failure = finding_from_error(error)
            with self.run.commit(fetched.stored.id) as commit:
                self.run.report(commit, [failure])
                self._log_read(commit, fetched, "failed", in_words(failure))
            return failure
        return None

    def _save_replies(self, fetched: _Fetched) -> int | None:
        """Returns their set, or None if they are the ones that were last applied."""
        partition, last = fetched.stored.id, fetched.stored.reply_set_id
        arrived = list(fetched.fetcher.replies.values())
        with self.run.commit(partition) as commit:
            reply_set = replies.save(
                self.store, self.adapter.name, arrived, fetched.at, last, fetched.listed, partition
            )
            if reply_set == last and not fetched.error and partitions.get(self.store, partition).settled:
                self._log_read(commit, fetched, "whole", None)
                return None
            partitions.start_read(self.store, partition, reply_set)
        return reply_set

    def _apply(self, fetched: _Fetched, reply_set: int) -> None:
        arrived = ReplySet(reply_set, fetched.at, True, fetched.listed, fetched.fetcher.replies)
        with self.applier.applying(Read(fetched.stored.id, reply_set), arrived, fetched.ahead) as (commit, normalised):
            replies.mark_whole(self.store, reply_set, normalised.whole)
            if normalised.whole:
                self._log_read(commit, fetched, "whole", None)
            else:
                codes = ", ".join(dict.fromkeys(finding.code for finding in normalised.findings))
                self._log_read(commit, fetched, "partial", f"not read whole ({codes})")

    def _log_read(self, commit: int, fetched: _Fetched, result: partitions.ReadResult, error: str | None) -> None:
        partitions.log_read(self.store, fetched.stored.id, commit, result, fetched.listed.activity, error)
        self.run.tally.partitions["failed" if result == "failed" else "read"] += 1
        self.run.tally.partial |= result != "whole"
        facts = {"event": "partition-read", "run": self.run.id, "partition": fetched.listed.name, "result": result}
        log.info("%s: %s", fetched.listed.name, error or "read whole", extra=facts)
