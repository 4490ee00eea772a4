"""A backfill or a sync: the live collector's reads, given to the intake one by one."""

from contextlib import closing

from ingest.fetch.failures import in_words
from ingest.fetch.live import LiveCollector
from ingest.history.replay import Progress
from ingest.pipeline.intake import Intake
from manifests.source import Finding
from store import ledger

FAILURES_IN_A_ROW = 8


def read_source(collector: LiveCollector, intake: Intake, progress: Progress) -> tuple[str, str | None]:
    """Returns the run's outcome, and what went wrong if it ended early or read nothing."""
    run, transport = intake.run, collector.transport
    listing = collector.listing()
    run.tally.requests = transport.requests
    if failure := intake.apply(listing):
        return "failed", f"can't read {collector.scope.folder or transport.url('')}: {in_words(failure)}"
    assert listing.roster is not None
    choice = collector.choose(listing.roster)
    run.tally.partitions["skipped"], total = choice.skipped, len(choice.due)
    if choice.filtered:
        with run.transaction():
            ledger.mark_filtered(run.store, run.id)
    progress(0, total)
    error, in_a_row, done = None, 0, 0
    with closing(collector.reads(choice)) as reads:
        for done, (read, ahead) in enumerate(reads, 1):
            run.tally.requests = transport.requests
            failure = intake.apply(read, ahead=ahead)
            error = in_words(failure) if failure else error
            in_a_row = in_a_row + 1 if failure and failure.code == "fetch-failed" else 0
            progress(done, total)
            if in_a_row >= FAILURES_IN_A_ROW and done < total and not transport.local:
                transport.close()
                break
    intake.finish()
    run.tally.requests = transport.requests
    outcome, why = run.tally.ending(error)
    if done < total:
        stopped = f"stopped after {in_a_row} partitions failed in a row"
        with run.commit() as commit:
            run.report(commit, [Finding("source-down", stopped)])
            run.tally.partitions["skipped"] += total - done
        return outcome, f"{stopped} ({error}): try again later"
    return outcome, why
