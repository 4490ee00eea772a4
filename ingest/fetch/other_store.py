"""Loading the reads of another store, for `import` and `rebuild`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial

from adapters.common.contract import Adapter
from ingest.fetch.passes import Input, Pass
from ingest.opening import adapter_or_stand_in
from ingest.render.words import count
from manifests.source import Finding, Read
from store import history, ledger, partitions, reads, replies
from store.database import Store
from store.errors import Inconsistent
from store.ledger import identity_of
from store.reads import StoredRead
from store.timeline import Timeline

VERDICT_MODES = ("approve", "reject", "retract", "reinstate")


def grouped(every: Iterable[StoredRead]) -> list[list[StoredRead]]:
    """Group reads by the run or imported pass that made them, with each group's listing first."""
    groups: dict[str | int, list[StoredRead]] = defaultdict(list)
    for read in every:
        groups[read.imported_pass or read.run].append(read)
    return [sorted(group, key=lambda read: read.partition_id is not None) for group in groups.values()]


def _reads(store: Store, group: list[StoredRead]) -> Iterator[Read | Finding]:
    """Yield each read whose replies were not pruned, or a finding if they are damaged."""
    for stored in group:
        if stored.partition_id and stored.extent != "vanished" and replies.is_pruned(store, stored.reply_set):
            continue
        try:
            read = replies.load(store, stored)
        except Inconsistent:
            name = partitions.get(store, stored.partition_id or 0).name
            yield Finding("replies-gone", f"a stored reply in {store.path} is damaged", f"{name}, {stored.fetched_at}")
        else:
            yield replace(read, imported_pass=stored.imported_pass or f"{identity_of(store.connection)}/{stored.run}")


def store_input(store: Store, source: str, configured: Adapter | None = None) -> Input:
    """Offer a source's reads. `configured` is its adapter in the settings, which overrides the store's own."""
    folders = partitions.folders(store, source)
    found = Input(configured or adapter_or_stand_in(store, source), [])
    for group in grouped(reads.of_source(Timeline(store), source)):
        found.passes.append(Pass(source, min(r.placed_at for r in group), partial(_reads, store, group), folders))
    verdicts = sum(run.mode in VERDICT_MODES for run in ledger.recent_runs(store, source))
    remarks = sum(note.key.startswith(f"{source}/") for note in history.all_notes(store))
    if verdicts or remarks:
        left = f"{count(verdicts, 'verdict')} and {count(remarks, 'note')} stay behind: only reads are imported"
        found.remarks.append(Finding("left-behind", left, str(store.path)))
    if gone := replies.results_without_replies(store, source):
        lost = f"the replies of {count(gone, 'result')} are gone, so they can't be imported"
        found.faults.append(Finding("replies-gone", lost, str(store.path)))
    return found
