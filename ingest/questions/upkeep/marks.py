"""Marks: values that change whenever some answers may have changed, and so show that a saved one is current."""

import hashlib
from collections.abc import Iterator
from typing import NamedTuple

import orjson

from adapters.common import registry
from adapters.common.description import describe
from ingest.questions.competitors.user import default_start
from ingest.questions.copies import withdrawn_originals
from ingest.questions.doubts import retracted_people
from ingest.questions.lookup import every_benchmark
from ingest.questions.view import View
from store import holds, inventory, ledger, partitions, retracted_users
from store.hints import command_line
from store.inventory import Part


class PartMark(NamedTuple):
    """The records that one partition has of one benchmark, and a mark of all that is said of them."""

    source: str
    keys: list[str]
    mark: str


class RunMark(NamedTuple):
    run: int
    added: int
    mark: object


def hashed(*marks: object) -> str:
    """Make one short mark of several."""
    return hashlib.sha256(orjson.dumps(marks)).hexdigest()[:20]


def mark_of_the_store(view: View) -> object:
    """Mark what every answer depends on: the adapters, the store's identity, its catalogs' ages and retracted users."""
    sources = [(describe(view.adapter(name)), bool(registry.find(name))) for name in view.sources]
    store = ledger.identity_of(view.store.connection), inventory.pruning_mark(view.store), command_line("")
    # Reinstating a user lifts doubts from results that get no new version.
    people = view.cached(mark_of_people)()[1] if retracted_users.verdicts(view.store, view.upto) else None
    return (
        sources,
        store,
        people or None,
        view.catalog_ages(view.sources, (), ()),
        sorted(retracted_people(view).values()),
    )


def mark_of_history(view: View, commit: int | None = None) -> tuple[int, str | None]:
    """Return a commit, by default the last, with a mark that tells it from its namesake in a history since undone."""
    commit = ledger.last_commit(view.store) if commit is None else commit
    return commit, ledger.mark_of_commit(view.store.connection, commit)


def marks_of_parts(view: View) -> dict[Part, PartMark]:
    """Mark each benchmark in each of its partitions. A mark covers the parts whose records rank with its own."""
    store, keys = view.store, inventory.keys_by_part(view.store)
    of_partitions, (of_records, neighbours) = (
        inventory.partition_marks(store),
        inventory.part_marks(store, view.cached(withdrawn_originals)()),
    )
    sources = {partition.id: name for name in view.sources for partition in partitions.of_source(store, name).values()}
    listed = ((partition, target.id) for target in every_benchmark(view) for partition in target.partitions)
    own = {part: hashed(of_partitions[part[0]], of_records.get(part)) for part in (*of_records, *listed)}
    return {
        part: PartMark(
            sources[part[0]], keys.get(part, []), hashed([own[each] for each in sorted(neighbours[part] | {part})])
        )
        for part in sorted(own)
    }


def _marks_of_records(view: View) -> dict[str, str]:
    found = {key: str(version) for key, version in inventory.newest_versions(view.store).items()}
    for part in view.cached(marks_of_parts)().values():
        if (adapter := view.adapter(part.source)).series or adapter.repeats:
            found |= dict.fromkeys(part.keys, part.mark)
    return found


def marks_of_records(view: View) -> dict[str, str]:
    """Mark each record's version and its doubts, which a later run or a copy's original can raise. It is by key."""
    return view.cached(_marks_of_records)()


def mark_of_searching(view: View) -> object:
    """Mark what a search can find, apart from users and single records: names, and which of them have results."""
    without_pages = (s for s in view.sources if view.scoring(s).people and not view.scoring(s).has_boards)
    submitters = sorted(inventory.authors_by_fact_set(view.store, without_pages).items())
    return inventory.mark_of_names(view.store), submitters, inventory.number_of_records(view.store)


def mark_of_moves(view: View, source: str) -> object:
    """Mark the moment that a source's users' moves are counted from, which advances with the clock."""
    return inventory.first_change_after(view.store, default_start(view, source))


def mark_of_people(view: View) -> tuple[object, list[int]]:
    """Mark what is said of the people in past changes: their names, and the doubts that a reinstatement lifts."""
    reinstated = [run.id for run in ledger.recent_runs(view.store) if run.mode == "reinstate"]
    return inventory.renaming_mark(view.store), reinstated


def marks_of_holds(view: View) -> Iterator[tuple[int, object | None]]:
    """Yield each hold's number and mark. An open hold has none, since almost anything can change what it would do."""
    people = view.cached(mark_of_people)()
    return ((hold.id, None if hold.state == "open" else (people, hold.state)) for hold in holds.every(view.store))


def marks_of_runs(view: View) -> Iterator[RunMark]:
    people, every, following = view.cached(mark_of_people)(), holds.every(view.store), None
    for run in ledger.recent_runs(view.store):
        states = [hold.state for hold in every if hold.run <= run.id <= (hold.closed_run or run.id)]
        mark = people, run.outcome, run.tally, states, following
        yield RunMark(run.id, run.tally.get("changes", {}).get("added", 0), mark)
        following = run.id
