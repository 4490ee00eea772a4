"""Summing up the many runs of one import as one."""

from collections.abc import Sequence

from ingest.questions.changes.diff import Summary, summary_of
from store import holds, origins, partitions
from store.database import LATEST, Store
from store.ledger import Run


def summary_of_import(store: Store, entries: Sequence[Run]) -> Summary:
    """Add up an import's runs and approvals for one source, under the number of the last run that read anything."""
    runs = list(map(summary_of, entries))
    total: Summary = next(run for run in reversed(runs) if run["mode"] == "import").copy()
    total["started_at"], total["finished_at"] = runs[0]["started_at"], runs[-1]["finished_at"]
    total["runs"] = [run["run"] or 0 for run in runs]
    every = [partition.id for partition in partitions.of_source(store, total["source"]).values()]
    total["merged"] = not set(origins.imported_late(store, every, LATEST).values()).isdisjoint(total["runs"])
    for counts in ("partitions", "changes", "findings", "ignored"):
        names = dict.fromkeys(name for run in runs for name in run[counts])
        total[counts] = {name: sum(run[counts].get(name, 0) for run in runs) for name in names}
    proposed = {hold for run in runs for hold in run["holds"]}
    still_open = [hold for hold in holds.open_holds(store, total["source"]) if hold.id in proposed]
    total["holds"], total["held"] = [hold.id for hold in still_open], sum(hold.changes for hold in still_open)
    failures = (outcome for outcome in ("interrupted", "partial") if any(run["outcome"] == outcome for run in runs))
    total["outcome"] = next(failures, "held" if still_open else "ok")
    return total
