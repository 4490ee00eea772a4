"""Marks: values that change whenever some answers may have changed, and so show that a saved one is current."""

from collections.abc import Iterator
from typing import NamedTuple

from adapters.common import registry
from adapters.common.description import describe
from ingest.questions.competitors.user import default_start
from ingest.questions.copies import withdrawn_originals
from ingest.questions.doubts import retracted_people
from ingest.questions.view import View
from store import holds, inventory, ledger, partitions
from store.hints import command_line


class PartitionMark(NamedTuple):
    """A partition's records, and a mark of all that is said of them."""

    source: str
    keys: list[str]
    mark: object


class RunMark(NamedTuple):
    run: int
    added: int
    mark: object


def mark_of_the_store(view: View) -> object:
    """Mark what every answer depends on: the adapters, the store's identity, its catalogs' ages and retracted users."""
    sources = [(describe(view.adapter(name)), bool(registry.find(name))) for name in view.sources]
    store = ledger.identity_of(view.store.connection), inventory.pruning_mark(view.store), command_line("")
    return sources, store, view.catalog_ages(view.sources, (), ()), sorted(retracted_people(view).values())


def mark_of_history(view: View, commit: int | None = None) -> tuple[int, str | None]:
    """Return a commit, by default the last, with a mark that tells it from its namesake in a history since undone."""
    commit = ledger.last_commit(view.store) if commit is None else commit
    return commit, ledger.mark_of_commit(view.store.connection, commit)


def marks_of_partitions(view: View) -> dict[int, PartitionMark]:
    marks = inventory.partition_marks(view.store, view.cached(withdrawn_originals)())
    keys = inventory.keys_by_partition(view.store)
    return {
        partition.id: PartitionMark(source, keys[partition.id], marks[partition.id])
        for source in view.sources
        for partition in partitions.of_source(view.store, source).values()
    }


def mark_of_moves(view: View, source: str) -> object:
    """Mark the moment that a source's users' moves are counted from, which advances with the clock."""
    return inventory.first_change_after(view.store, default_start(view, source))


def _mark_of_people(view: View) -> object:
    """Mark what is said of the people in past changes: their names, and the doubts that a reinstatement lifts."""
    reinstated = [run.id for run in ledger.recent_runs(view.store) if run.mode == "reinstate"]
    return inventory.renaming_mark(view.store), reinstated


def marks_of_holds(view: View) -> Iterator[tuple[int, object | None]]:
    """Yield each hold's number and mark. An open hold has none, since almost anything can change what it would do."""
    people = view.cached(_mark_of_people)()
    return ((hold.id, None if hold.state == "open" else (people, hold.state)) for hold in holds.every(view.store))


def marks_of_runs(view: View) -> Iterator[RunMark]:
    people, every, following = view.cached(_mark_of_people)(), holds.every(view.store), None
    for run in ledger.recent_runs(view.store):
        states = [hold.state for hold in every if hold.run <= run.id <= (hold.closed_run or run.id)]
        mark = people, run.outcome, run.tally, states, following
        yield RunMark(run.id, run.tally.get("changes", {}).get("added", 0), mark)
        following = run.id
