"""Giving the stored replies to the adapter again, so that a mended adapter repairs the store."""

from collections.abc import Callable

from adapters.common.contract import SourceError
from adapters.common.options import Options
from ingest.fetch.failures import finding_from_error, in_words
from ingest.fetch.fetcher import listing_again
from ingest.history.merge import merge
from ingest.pipeline.intake import Intake
from store import holds, partitions, reads, replies
from store.reads import StoredRead

Progress = Callable[[int, int], None]
"""Called with the partitions done, and their total."""


def replay(intake: Intake, options: Options, progress: Progress, *, every_read: bool) -> tuple[str, str | None]:
    """Returns the run's outcome, and what went wrong if nothing could be read."""
    run = intake.run
    with intake.store.reading():
        stored = partitions.of_source(intake.store, intake.source).values()
    chosen = [p.id for p in stored if every_read or (p.listed and p.reply_set_id)]
    error = None
    for done, partition in enumerate(chosen, 1):
        try:
            if every_read:
                merge(intake, partition, "adapter")
            else:
                _replay_last(intake, partition)
        except Exception as cause:
            failure = finding_from_error(cause)
            error = in_words(failure)
            with run.commit(partition) as commit:
                run.report(commit, [failure])
                run.tally.partitions["failed"] += 1
                run.tally.partial = True
        progress(done, len(chosen))
    run.tally.partitions["skipped"] = len(stored) - run.tally.partitions.total()
    if every_read:
        _replay_listings(intake, options)
    intake.finish()
    return run.tally.ending(error or "see `ingest findings`")


def _replay_last(intake: Intake, partition: int) -> None:
    """Replay the partition's last usable read. Skip a read that failed originally and still can't be used."""
    store = intake.store
    with store.reading():
        every = [read for read in reads.of_partition(intake.timeline, partition) if read.extent != "vanished"]
    for stored in reversed(every):
        try:
            with store.reading():
                if stored.result == "failed" and replies.is_pruned(store, stored.reply_set):
                    continue
                read, only_adds = replies.load(store, stored), _would_undo_an_approval(intake, stored)
            intake.replay(read, stored, only_adds=only_adds)
            return
        except SourceError:
            if stored.result not in ("failed", "pending") or stored is every[0]:
                raise


def _would_undo_an_approval(intake: Intake, stored: StoredRead) -> bool:
    """If a hold was approved after this read but rested on other replies, replaying these could undo it."""
    decided = holds.decided(intake.store, stored.partition_id)
    return any(
        hold.state == "approved" and (hold.closed_commit or 0) > stored.commit and hold.reply_set_id != stored.reply_set
        for hold in decided
    )


def _replay_listings(intake: Intake, options: Options) -> None:
    """Give the adapter the stored listings that it did not understand, and mark those that it now does.

    A listing has no results, so the only effect is that its replies can then be pruned.
    """
    store = intake.store
    with intake.run.commit():
        for stored in {r.reply_set: r for r in reads.of_listings(intake.timeline, intake.source)}.values():
            if not stored.understood:
                listing = listing_again(intake.run.adapter, options, replies.load(store, stored))
                replies.mark(store, stored.reply_set, understood=listing is not None and listing.understood)
