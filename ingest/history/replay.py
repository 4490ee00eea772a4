"""Giving the stored replies to the adapter again, so that a fixed adapter repairs the store."""

from adapters.common.options import Options
from ingest.config import Config
from ingest.errors import IngestError
from ingest.fetch.failures import finding_from_error, in_words
from ingest.fetch.fetcher import listing_again
from ingest.history.merge import merge
from ingest.opening import opened
from ingest.pipeline.intake import Intake
from ingest.pipeline.last_reads import replay_last
from ingest.pipeline.run import OnProgress, Request, Work
from ingest.pipeline.run_writer import Ending
from store import connecting, ledger, partitions, reads, replies
from store.hints import hint


def replay_work(config: Config, request: Request, progress: OnProgress, *, every_read: bool) -> Work:
    """Prepare a replay of each partition's last usable read, or of `every_read`."""
    adapter = config.adapter(request.source)
    options = config.options_of(adapter)
    connecting.check_is_ours(config.db)
    with opened(config.db) as store:
        if request.source not in ledger.sources(store):
            raise IngestError(f"{config.db} has no replies of {request.source}: run {hint('backfill')} first")
    return Work(adapter, lambda run: _replay(Intake(run, config.gate), options, progress, every_read))


def _replay(intake: Intake, options: Options, progress: OnProgress, every_read: bool) -> Ending:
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
                replay_last(intake, partition)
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
    return run.tally.ending(error or f"see {hint('findings')}")


def _replay_listings(intake: Intake, options: Options) -> None:
    """Give the adapter the stored listings that it did not understand, and mark those that it now does.

    A listing has no results, so the only effect is that its replies can then be pruned.
    """
    store = intake.store
    with intake.run.commit():
        for stored in {r.reply_set: r for r in reads.of_listings(intake.run.timeline, intake.source)}.values():
            if not stored.understood:
                listing = listing_again(intake.run.adapter, options, replies.load(store, stored))
                replies.mark(store, stored.reply_set, understood=listing is not None and listing.understood)
