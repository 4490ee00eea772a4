"""Giving a partition's last usable read to the adapter again, in a replay or after the adapter's version changes."""

import logging

from adapters.common.contract import Normalised, SourceError
from ingest.fetch.failures import finding_from_error, in_words
from ingest.pipeline.intake import Intake
from ingest.pipeline.run import OnProgress, no_progress
from ingest.pipeline.run_writer import RunWriter
from ingest.settings import Thresholds
from store import holds, partitions, reads, replies
from store.reads import StoredRead

log = logging.getLogger(__name__)


def replay_last(intake: Intake, partition: int, *, counted: bool = True) -> Normalised | None:
    """Replay the partition's last usable read, and return what the adapter made of it, or None if there is none.

    A read that failed originally and still can't be used is skipped. `counted` is as in `Intake.replay`.
    """
    store = intake.store
    with store.reading():
        every = [read for read in reads.of_partition(intake.run.timeline, partition) if read.extent != "vanished"]
    for stored in reversed(every):
        try:
            with store.reading():
                if stored.result == "failed" and replies.is_pruned(store, stored.reply_set):
                    continue
                read, only_adds = replies.load(store, stored), _would_undo_an_approval(intake, stored)
            return intake.replay(read, stored, only_adds=only_adds, counted=counted)
        except SourceError:
            if stored.result not in ("failed", "pending") or stored is every[0]:
                raise
    return None


def _would_undo_an_approval(intake: Intake, stored: StoredRead) -> bool:
    """Return whether a hold that came from other replies was approved after this read."""
    decided = holds.decided(intake.store, stored.partition_id)
    return any(
        hold.state == "approved" and (hold.closed_commit or 0) > stored.commit and hold.reply_set_id != stored.reply_set
        for hold in decided
    )


def catch_up(run: RunWriter, limits: Thresholds, progress: OnProgress = no_progress) -> None:
    """Replay the partitions that another version of the adapter understood, before the run reads anything new.

    Only the changes count towards the run. A partition whose stored replies no longer suffice becomes due instead of
    failing: reading it afresh may mend that, and reports the fault if it doesn't.
    """
    if run.installed_adapter is None:
        return
    with run.store.reading():
        stored = partitions.of_source(run.store, run.adapter.name).values()
        held_before = {hold.id: hold.changes for hold in holds.open_holds(run.store, run.adapter.name)}
    outdated = [p for p in stored if p.listed and p.reply_set_id and p.adapter_version != run.adapter.version]
    intake = Intake(run, limits)
    for done, partition in enumerate(outdated):
        progress(done, len(outdated))
        if not _understands(intake, partition):
            with run.transaction():
                partitions.finish(run.store, partition.id, whole=False, settled=False)
    intake.finish(infer=False)
    for hold, changes in held_before.items():
        run.tally.forget_hold(hold, changes)


def _understands(intake: Intake, partition: partitions.StoredPartition) -> bool:
    """Replay a partition's last usable read, and return whether the adapter could use all of it."""
    try:
        normalised = replay_last(intake, partition.id, counted=False)
    except Exception as error:
        log.info("%s: its stored replies can't be used (%s)", partition.name, in_words(finding_from_error(error)))
        return False
    return normalised is not None and normalised.whole
