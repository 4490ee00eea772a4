"""Normalising the stored replies again, so that a mended adapter repairs the store."""

from ingest.apply.holding import Read
from ingest.apply.intake import Applier
from ingest.apply.run_writer import RunWriter
from ingest.collect.live import Progress
from ingest.config import Thresholds
from ingest.failures import finding_from_error, in_words
from store import holds, partitions, replies


def replay(run: RunWriter, limits: Thresholds, progress: Progress) -> tuple[str, str | None]:
    """Returns the run's outcome, and what went wrong if nothing could be read."""
    store, applier = run.store, Applier(run, limits)
    with store.reading():
        stored = partitions.of_source(store, run.adapter.name).values()
    last_reads = {p.id: p.reply_set_id for p in stored if p.listed and p.reply_set_id}
    run.tally.partitions["skipped"] = len(stored) - len(last_reads)
    error = None
    for done, (partition, reply_set) in enumerate(last_reads.items(), 1):
        try:
            with store.reading():
                fetched = replies.load(store, reply_set)
                # Replies that an approval did not rest on could undo it.
                overruled = any(h.reply_set_id != reply_set for h in holds.approved_since_last_read(store, partition))
            read = Read(partition, reply_set, replayed=True, may_be_whole=fetched.whole, additions_only=overruled)
            with applier.applying(read, fetched) as (_, normalised):
                partitions.unsettle(store, partition)
                run.tally.partitions["read"] += 1
                run.tally.partial |= not normalised.whole
        except Exception as cause:
            failure = finding_from_error(cause)
            error = in_words(failure)
            with run.commit(partition) as commit:
                run.report(commit, [failure])
                run.tally.partitions["failed"] += 1
                run.tally.partial = True
        progress(done, len(last_reads))
    applier.finish()
    return run.tally.ending(error)
